"""Write DeepSeek Harness session logs, in any version of the format."""

import json

import zstandard

from support.corpus import SHARED

DSH = SHARED / "corpus/dsh"
START_MS = 1_780_000_000_000
WORKSPACE = "/home/CANARY-user/shop"

_compress = zstandard.ZstdCompressor(level=3, write_checksum=True).compress


def frames(lines):
    """Lines as DSH stores them: the header in its own frame, and a new one after a call, a turn or 200 ms."""
    yield _compress(lines[0])
    batch, began = [], 0
    for line in lines[1:]:
        row = json.loads(line)
        time = row.get("time", row.get("time0"))
        if batch and time > began + 200:
            yield _compress(b"".join(batch))
            batch = []
        began = began if batch else time
        batch.append(line)
        if row["type"] in ("tool/call", "turn/end"):
            yield _compress(b"".join(batch))
            batch = []
    if batch:
        yield _compress(b"".join(batch))


def text(words):
    return [{"type": "text", "text": words}]


def usage(uncached, output, cache_read=None, cache_write=None):
    counts = {"inputTokens": uncached, "outputTokens": output}
    cached = {"cacheReadTokens": cache_read, "cacheWriteTokens": cache_write}
    return counts | {name: count for name, count in cached.items() if count is not None}


class Session:
    """Each method appends events, and `after` is the milliseconds since the one before. All content holds `CANARY-`."""

    def __init__(self, name="s", version=4, **header):
        self.version = version
        self.header = {"type": "session", "version": version, "id": name, "createdAt": START_MS, "cwd": WORKSPACE}
        self.header |= header
        self.rows, self.seq, self.time = [], 0, self.header["createdAt"]
        self.place = {"turn": 0, "step": 0}
        self._calls = 0

    def event(self, kind, data=None, *, after=0, **envelope):
        self.time += after
        self.rows.append({"type": kind, "seq": self.seq, "time": self.time, "data": data or {}} | envelope)
        self.seq += 1
        return self

    def turn(self, prompt="CANARY-prompt", *, after=0):
        self.place = {"turn": self.place["turn"] + 1, "step": 0}
        self.event("turn/start", {"turn": self.place["turn"]}, after=after)
        return self.event("user/message", {"role": "user", "content": text(prompt), "source": {"kind": "user"}})

    def end_turn(self, reason="completed"):
        return self.event("turn/end", {"turn": self.place["turn"], "reason": {"kind": reason}})

    def step(self):
        self.place = self.place | {"step": self.place["step"] + 1}
        return self.event("step/start", self.place)

    def end_step(self):
        return self.event("step/end", self.place)

    def deltas(self, count=3):
        """Packed stream deltas, as versions 0 and 1 have them."""
        data = self.place | {"index": 0, "dt": [0] * (count - 1), "texts": ["CANARY-delta"] * count}
        self.rows.append({"type": "text-chunks", "seq0": self.seq, "time0": self.time, "data": data})
        self.seq += count
        return self

    def _stream(self, used, reason, after):
        self.time += after
        chunks = [{"type": "usage", "usage": used}] * bool(used) + [{"type": "finish", "reason": reason}]
        if self.version >= 2:
            return {"stream": [{"type": "chunk", "time": self.time, "chunk": chunk} for chunk in chunks]}
        self.deltas()
        for chunk in chunks:
            self.event("assistant/chunk", self.place | {"chunk": chunk})
        return {}

    def reply(self, used=None, *, finish="stop", after=100):
        stream = self._stream(used, {"kind": finish}, after)
        message = {"content": text("CANARY-reply"), "source": {"provider": "acme", "model": "m1"}}
        return self.event("assistant/message", self.place | {"message": message, "usage": used} | stream)

    def failed_reply(self, used=None, *, after=10):
        stream = self._stream(used, {"kind": "error", "failure": {"message": "CANARY-why", "code": "SERVER"}}, after)
        return self.event("assistant/attempt", self.place | stream) if stream else self

    def retry(self, wait=500):
        self.event("llm/retry", self.place | {"delayMs": wait + 0.5, "failure": {"message": "CANARY-why", "code": "X"}})
        return self.event("llm/retry-started", self.place, after=wait)

    def call(self, tool, arguments, *, call_id=None, after=0):
        """Start a call, and return its id."""
        self._calls += 1
        call_id = call_id or f"c{self._calls}"
        raw = arguments if isinstance(arguments, str) else json.dumps(arguments)
        self.event("tool/call", self.place | {"callId": call_id, "name": tool, "arguments": raw}, after=after)
        return call_id

    def result(self, call_id, output="CANARY-output", *, is_error=False, after=10, **envelope):
        body = {"content": text(output), "isError": is_error}
        wrapped = body if self.version >= 4 else {"content": [{"type": "tool-result"} | body]}
        message = {"source": {"kind": "tool", "callId": call_id}} | wrapped
        return self.event("tool/result", self.place | {"message": message}, after=after, **envelope)

    def use(self, tool, arguments, output="CANARY-output", **result):
        """A whole step that calls one tool."""
        self.step().reply(usage(10, 1), finish="tool-calls")
        return self.result(self.call(tool, arguments), output, **result).end_step()

    def nested(self, outer_id, tool, arguments, output="CANARY-output", *, after=10):
        self._calls += 1
        kind = "tool/ptc-dispatch" if self.version >= 3 else "tool/code-dispatch"
        data = {"parentCallId": outer_id, "subCallId": f"n{self._calls}", "name": tool, "arguments": arguments}
        self.event(f"{kind}-start", data)
        return self.event(kind, data | {"isError": False, "content": text(output)}, after=after)

    def answer(self):
        """A last step, and the end of the turn."""
        return self.step().reply(usage(10, 1)).end_step().end_turn()

    def fork(self, name, **header):
        child = Session(name, self.version, createdAt=self.time, parentSession=self.header["id"], **header)
        child.rows, child.seq, child.place = list(self.rows), self.seq, self.place
        child.header |= {"seedLength": self.seq} if self.version < 2 else {"isSeeded": True}
        return child.event("session/end-seed", {"inherited": True} if self.version >= 2 else {})

    def lines(self):
        return [json.dumps(row, separators=(",", ":")).encode() + b"\n" for row in [self.header, *self.rows]]

    def write(self, home, *, packed=False, lines=None):
        name = "session" + (f".v{self.version}" if self.version else "") + (".jsonl.zstd" if packed else ".jsonl")
        path = home / "sessions/--shop--" / self.header["id"] / name
        path.parent.mkdir(parents=True, exist_ok=True)
        lines = self.lines() if lines is None else lines
        path.write_bytes(b"".join(frames(lines) if packed else lines))
        return path


def busy_session(name="s", version=4):
    """Two turns with a model retry, a test that fails and then passes, parallel calls and a program."""
    log = Session(name, version).turn()
    log.event("session/title", {"title": "CANARY-title", "source": {"kind": "user"}})
    log.step().failed_reply(usage(5, 0)).retry().reply(usage(100, 20, 1000, 7), finish="tool-calls")
    first, second = log.call("read", {"file_path": "a.py"}), log.call("grep", {"pattern": "CANARY-pattern"})
    log.result(first, after=20).result(second, after=30).end_step()
    log.use("bash", {"command": "pytest -k CANARY-test", "description": "one"}, "CANARY-log\n[exit code: 1]")
    log.use("edit", {"file_path": f"{WORKSPACE}/src/../src/a.py", "new_string": "CANARY-body"})
    log.answer().turn(after=60_000)
    log.use("bash", {"description": "two", "command": "pytest -k CANARY-test"})
    log.step().reply(usage(10, 1), finish="tool-calls")
    program = log.call("run_code", {"code": "CANARY-code"})
    log.nested(program, "write", {"file_path": "./src/a.py", "content": "CANARY-body"}, after=30)
    log.nested(program, "write", {"file_path": "/etc/CANARY-outside"}, after=30)
    log.event("todo/write", {"todos": [{"content": "CANARY-todo", "status": "pending"}]})
    log.event("plugin/note", {"status": "CANARY-status", "kind": "CANARY-kind"}, extra="CANARY-envelope")
    return log.result(program, after=5).end_step().answer()
