"""Drive the Recorder through a seeded random order of operations, refused ones among them."""

import random
from contextlib import suppress
from pathlib import Path

from runlake import Recorder, RunlakeError
from runlake.record import Budget, Loop, Node
from support.logs import CANARY, Clock

AGENTS = ("lead", "Coder-2", "team/qa:1")
PEOPLE = ("user:1", "user:2", "user:3")
# Errors and reasons are kept by default, so only content carries the canary.
TEXTS = ("plain", 'a "quote" \\ \t\n', "编译失败 👍", "cut \ud83d", "\u2028\x85\ufdd0\x00", "</script><b>", "=1+1'; --")
VALUES = (None, 1e21, 1e-7, -0.5, 2**53, [], {}, {"10": 1, "9": 2, "": 3, "\uffff": 4, "😀": 5, "\udc00": 6})


def record_random_run(state_dir: Path, seed: int) -> Path:
    """Record run `random-<seed>`, and return its log's path. Its child runs, if any, have logs beside it."""
    return _Driver(Path(state_dir), seed).record()


class _Driver:
    def __init__(self, state_dir, seed):
        self.chance, self.clock, self.serial = random.Random(seed), Clock(), 0
        self.place = state_dir, f"random-{seed}"
        self.names, self.loops, self.waiting, self.calls = [], [], [], set()
        self.forget_handles()

    def forget_handles(self):
        self.attempts, self.effects, self.offers, self.inboxes, self.sent, self.children = [], [], [], [], [], []

    def record(self):
        chance = self.chance
        self.run = Recorder(
            *self.place,
            self.parts(chance.randint(3, 6)),
            definition_id=f"graph-{chance.randint(1, 3)}",
            budget=chance.choice([None, None, Budget(tokens=chance.randint(300, 3000), cost_usd=1)]),
            metadata={"title": self.content()},
            sealed=chance.random() < 0.6,
            clock=self.clock,
            durable=False,
        )
        weights = {
            self.start: 14, self.finish: 9, self.use: 4, self.artifact: 3, self.send: 3, self.read: 3, self.effect: 4,
            self.end_effect: 5, self.offer: 3, self.answer_offer: 6, self.ask: 1.5, self.decide: 5, self.repeat: 4,
            self.wait: 1, self.append: 1.5, self.reconcile: 4, self.renew: 1, self.end_child: 3, self.crash: 0.7,
            self.cancel: 0.2, self.idle: 1,
        }  # fmt: skip
        for _ in range(chance.randint(20, 140)):
            self.clock.advance(chance.randint(0, 900))
            with suppress(RunlakeError, IndexError):  # out of order, or with nothing to choose from
                chance.choices(list(weights), list(weights.values()))[0]()
        if chance.random() < 0.7:
            self.wind_up()
        (self.run.end if chance.random() < 0.85 else self.run.close)()
        return self.run.path

    def parts(self, count):
        chance, parts = self.chance, []
        for _ in range(count):
            name = chance.choice(["n", "Step.", "9"]) + str(self.next())
            parents = chance.sample(self.names, min(len(self.names), chance.randint(0, 2)))
            options = {"retry_limit": chance.randint(0, 2), "join": chance.choice(["all", "all", "any"])}
            if parents and chance.random() < 0.2:
                options["when"] = {parents.pop(): chance.choice(["failure", "always", "timeout", "cancel"])}
            if (kind := chance.random()) < 0.12:
                options["child"] = ["inner", Node("last", ["inner"])]
                self.calls.add(name)
            elif kind < 0.3:
                self.loops.append(f"loop-{name}")
                parts.append(Loop(self.loops[-1], [name], chance.randint(1, 3), self.text()))
            parts.append(Node(name, parents, human=kind > 0.9, **options))
            self.names.append(name)
        return parts

    def next(self):
        self.serial += 1
        return self.serial

    def text(self):
        return self.chance.choice(TEXTS)

    def content(self):
        return {"text": f"{CANARY} {self.text()}", "value": self.chance.choice(VALUES)}

    def recent(self, handles):
        """Mostly a new one, and now and then one that is long stale."""
        return self.chance.choice(handles[-2:] if self.chance.random() < 0.85 else handles)

    def take(self, handles):
        handles.remove(handle := self.recent(handles))
        return handle

    def start(self):
        node = self.chance.choice(self.run.ready() if self.chance.random() < 0.9 else self.names)
        if node in self.calls:
            self.children.append(self.run.child(node))
        else:
            lease = self.chance.choice([3, 60, 600, 600])
            self.attempts.append(self.run.attempt(node, self.chance.choice(AGENTS), lease=lease))

    def finish(self):
        attempt = self.take(self.attempts) if self.chance.random() < 0.8 else self.recent(self.attempts)
        if self.chance.random() < 0.25:
            attempt.fail(self.text(), self.chance.choice(["failed", "failed", "timed_out", "cancelled", "unknown"]))
        attempt.output(self.content())
        attempt.end()

    def use(self):
        self.recent(self.attempts).use(tokens=self.chance.randint(0, 700), cost_usd=self.chance.random() / 10, turns=1)

    def artifact(self):
        consumers = [self.chance.choice(self.names)]
        self.recent(self.attempts).artifact(f"out/{self.next()}", self.chance.randbytes(4), consumers=consumers)

    def send(self):
        to, reply_to = self.chance.choice(AGENTS), self.chance.choice([None, *self.sent])
        self.sent.append(self.recent(self.attempts).send(to, self.content(), reply_to=reply_to))

    def read(self):
        if (roll := self.chance.random()) < 0.5:
            self.inboxes.append(self.run.inbox(self.chance.choice(AGENTS)))
        elif roll < 0.85:
            self.take(self.inboxes).end(self.chance.choice([None, None, ValueError()]))
        else:
            self.run.dead_letter(self.recent(self.sent), self.text())

    def effect(self):
        self.effects.append(self.recent(self.attempts).effect(f"ext:{self.chance.randint(1, 4)}", self.content()))

    def end_effect(self):
        effect = self.take(self.effects)
        effect.receipt(self.content())
        if (roll := self.chance.random()) < 0.2:
            effect.fail()
        effect.end(OSError() if roll > 0.8 else None)

    def offer(self):
        to, within = self.chance.choice(AGENTS), self.chance.choice([2, 600])
        self.offers.append(self.recent(self.attempts).offer(to, preconditions={"note": self.text()}, within=within))
        if self.chance.random() < 0.5:
            self.offers[-1].accept()

    def answer_offer(self):
        offer = self.recent(self.offers)
        commit, reject = lambda: self.attempts.append(offer.commit()), lambda: offer.reject(self.text())
        self.chance.choice([offer.accept, commit, commit, commit, reject, offer.revoke])()

    def ask(self):
        quorum, within = self.chance.randint(1, 2), self.chance.choice([10, 9000])
        self.recent(self.attempts).ask(self.content(), quorum=quorum, within=within)

    def decide(self):
        task, person = self.chance.choice(self.run.human_tasks()), self.chance.choice(PEOPLE)
        if (roll := self.chance.random()) < 0.15:
            task.claim(person, lease=2)
        elif roll < 0.2:
            task.cancel(self.text())
        else:
            answer = self.chance.choice(["acceptOnce"] * 5 + ["acceptForSession", "decline", "cancel"])
            task.decide(person, answer, reason=f"{CANARY} {self.text()}")

    def repeat(self):
        self.run.repeat(self.chance.choice(self.loops), self.chance.random() < 0.6, evidence=self.content())

    def wait(self):
        one, other = self.chance.sample(self.names, 2)
        self.waiting += [one, other]
        self.run.wait(one, self.chance.choice([None, "lock:a"]), held_by=other)
        if self.chance.random() < 0.3:
            self.run.wait(other, "lock:b", held_by=one)

    def take_waiting(self):
        waiting, self.waiting = self.waiting, []
        return waiting

    def append(self):
        before = list(self.names), list(self.loops)
        try:
            self.run.append(self.parts(1), expected_revision=self.run.revision - (self.chance.random() < 0.2))
        except RunlakeError:
            self.names, self.loops = before

    def unknown_nodes(self):
        return [node for node, status in self.run.nodes().items() if status == "reconciliation_required"]

    def reconcile(self):
        decision = self.chance.choice(["retry", "accept"] * 5 + ["cancel"])
        self.run.reconcile(self.chance.choice(self.unknown_nodes()), decision, self.text())

    def renew(self):
        self.recent(self.attempts).renew()

    def end_child(self):
        with self.take(self.children) as child:
            while child.ready() and self.chance.random() < 0.9:
                with child.attempt(child.ready()[0]) as attempt:
                    attempt.use(tokens=self.chance.randint(0, 300))
                    if self.chance.random() < 0.1:
                        attempt.fail(self.text())

    def crash(self):
        self.run.close()
        self.run = Recorder(*self.place, resume=True, clock=self.clock, durable=False)
        self.forget_handles()

    def cancel(self):
        self.run.cancel(self.text(), wait=self.chance.random() < 0.5)

    def idle(self):
        self.clock.advance(70_000)

    def wind_up(self):
        """Do what is left in good order, so that many runs reach an end of their own."""
        run = self.run
        for _ in range(12):
            self.clock.advance(self.chance.randint(0, 900))
            steps = [
                *(it.end for it in self.effects + self.inboxes + self.attempts),
                *[self.end_child] * len(self.children),
                *(lambda it=it: run.reconcile(it, "retry", "checked") for it in self.unknown_nodes()),
                *(lambda it=it, who=who: it.decide(who) for it in run.human_tasks() for who in PEOPLE),
                *(lambda it=it: run.repeat(it, False) for it in self.loops),
                *(lambda it=it: run.receive(it) for it in AGENTS),
                *(lambda it=it: run.wait(it, None) for it in self.take_waiting()),
                run.seal,
            ]
            self.effects, self.inboxes, self.attempts = [], [], []
            for step in steps + [self.start] * 2:
                with suppress(RunlakeError, IndexError):
                    step()
