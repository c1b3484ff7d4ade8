"""Everything that a load changes besides its new parts: replaced runs, rejects, labels, scores and the logs read."""

from collections import Counter
from typing import Any

import msgspec

from runlake.ingest.discovery import Found
from runlake.ingest.histories import RunRow, stored_runs
from runlake.ingest.labels import LabelRules, Labels, Named, store_labels, stored_labels
from runlake.ingest.rejects import Rejects
from runlake.ingest.summary import Loaded
from runlake.ingest.task import Done, Task
from runlake.lake.writing import Overtaken, Transaction
from runlake.notices import notice
from runlake.sources import score_table


class Commit:
    def __init__(self, task: Task, found: Found, done: Done, rules: LabelRules) -> None:
        self._task, self._found, self._done, self._rules = task, found, done, rules
        self._met = [
            (Named(run.run_id, run.source_run_id, it.log.path), run) for it in done.readings for run in it.runs
        ]

    def apply(self, transaction: Transaction) -> Loaded:
        self._check_not_overtaken(transaction)
        transaction.store_current_metrics()
        written = {run.run_id for run in self._done.written}
        transaction.drop_runs([run.run_id for run in self._done.stored_before if run.run_id in written])
        transaction.forget_runs(self._done.retired)
        transaction.files += self._done.files

        unchanged_ids = {run_id for log in self._found.unchanged for run_id in log.run_ids}
        stored = self._stored_runs(transaction, unchanged_ids)
        unchanged = [run for run in stored if run.run_id in unchanged_ids]
        rejects = self._refuse(transaction, stored)
        histories = {stored[run]: run.run_id for run in unchanged} | {
            run.first_hash: run.run_id for _, run in self._met
        }
        inherited = rejects.clear(self._done.readings, histories)
        rejects.store()
        self._label(transaction, unchanged, list(stored), inherited)
        self._score(transaction)
        self._remember_logs(transaction)
        if self._done.files:
            transaction.merge_small_parts()
        return self._summary(rejects, unchanged_ids)

    def _check_not_overtaken(self, transaction: Transaction) -> None:
        if transaction.snapshot.commit == self._task.snapshot.commit:
            return
        # A table's rows are placed among all stored runs, a log's only among its namesakes.
        if any(reading.log.source == score_table.NAME for reading in self._done.readings):
            raise Overtaken
        now = stored_runs(transaction.session, {run.source_run_id for _, run in self._met})
        if _wherever_stored(now) != _wherever_stored(self._done.stored_before):
            raise Overtaken

    def _stored_runs(self, transaction: Transaction, unchanged_ids: set[str]) -> dict[Named, str]:
        """The stored runs that a label rule or a reject could concern, oldest first, with their first hashes."""
        refusals = any(reading.refusal for reading in self._done.readings) or transaction.snapshot.of("rejects")
        any_run = bool(refusals or self._rules.file)
        if not transaction.snapshot.of("runs") or not (any_run or (self._rules.names_runs and unchanged_ids)):
            return {}
        query = """
            select run_id, source_run_id, path, first_hash from raw.runs
            where ? or run_id in (select unnest(?::varchar[])) order by started_at, loaded_at, run_id
        """
        rows = transaction.session.execute(query, [any_run, [] if any_run else list(unchanged_ids)]).fetchall()
        return {Named(*row[:3]): row[3] for row in rows}

    def _refuse(self, transaction: Transaction, stored: dict[Named, str]) -> Rejects:
        rejects = Rejects(transaction)
        rejects.meet_again(self._found.unchanged)
        stored_ids = {first_hash: run.run_id for run, first_hash in stored.items()}
        for reading in self._done.readings:
            if refusal := reading.refusal:
                if run_id := stored_ids.get(refusal.first_hash or ""):
                    labels = stored_labels(transaction, [run_id])[run_id]
                else:
                    name = refusal.source_run_id or ""
                    labels = refusal.labels | self._rules.for_new_run(Named(name, name, reading.log.path))
                    labels |= self._rules.by_name.get(name, {})
                    if self._may_lack_its_batch(labels):
                        refusal.started_at = None  # its date would put it in a batch of its own, and free the real one
                rejects.refuse(reading, labels, self._task.loaded_at)
        return rejects

    def _may_lack_its_batch(self, labels: Labels) -> bool:
        """Whether this load names batches in a way that did not reach a refused log."""
        if {"batch", "commit_sha"} & labels.keys():
            return False
        named = {*self._task.fields, *self._rules.keys, *(key for _, run in self._met for key in run.labels)}
        return bool({"batch", "commit_sha"} & named)

    def _label(
        self, transaction: Transaction, unchanged: list[Named], stored: list[Named], inherited: dict[str, Labels]
    ) -> None:
        """A new run gets every rule. A known one keeps its labels: rules fill gaps, and only tables override."""
        rules = self._rules
        new = {named: run for named, run in self._met if run.novelty == "new"}
        known = [(named, run.labels) for named, run in self._met if run.novelty in ("updated", "known")]
        known += [(named, {}) for named in unchanged]
        from_tables = [(run.run_id, run.labels) for _, run in self._met if run.novelty == "scored"]
        from_tables += rules.listed(new, [named for named, _ in known], stored).items()
        before = stored_labels(transaction, {named.run_id for named, _ in known} | dict(from_tables).keys())
        after = {
            named.run_id: run.labels | rules.for_new_run(named) | inherited.get(named.run_id, {})
            for named, run in new.items()
        }
        for named, own in known:
            after[named.run_id] = own | rules.matched(named) | after.get(named.run_id, before[named.run_id])
        for run_id, labels in from_tables:
            after[run_id] = after.get(run_id, before[run_id]) | labels
        if self._task.fields.get("success") == "completed":
            after = {run_id: labels | {"success": "completed"} for run_id, labels in after.items()}
        store_labels(transaction, before, after)

        rules.report_unmatched(list(new))
        for label, field in self._task.fields.items():
            if new and label not in score_table.ROLES and not any(label in run.labels for run in new.values()):
                notice(f'--map {label}={field} sets nothing: no new run has the field "{field}".')
        if rules.fixed and not new:
            notice("--label applies to new runs, and there are none. Change stored labels with: runlake label")

    def _score(self, transaction: Transaction) -> None:
        scored = [run for _, run in self._met if run.novelty != "known"]
        scores = {(run.run_id, name): value for run in scored for name, value in run.scores.items()}
        replaced = [(run.run_id, name) for run in scored if run.novelty != "new" for name in run.scores]
        transaction.replace_rows(
            "scores", ["run_id", "name"], replaced, [(*key, value) for key, value in scores.items()]
        )

    def _remember_logs(self, transaction: Transaction) -> None:
        # A refusal that names no line lies outside the file, which may load next time without having changed.
        read = [reading for reading in self._done.readings if not reading.refusal or reading.refusal.line]
        rows: list[tuple[Any, ...]] = []
        for log, runs, refusal in map(msgspec.structs.astuple, read):
            outcome = "refused" if refusal else "read" if runs else "other"
            how = log.path, log.member, log.fingerprint, self._task.options, self._task.with_content, outcome
            rows += [(*how, run.run_id) for run in runs] or [(*how, None)]
        transaction.replace_rows("logs", ["path", "member"], [(it.log.path, it.log.member) for it in read], rows)

    def _summary(self, rejects: Rejects, unchanged_ids: set[str]) -> Loaded:
        novelty = dict.fromkeys(unchanged_ids, "known")
        for rank in "known", "scored", "updated", "new":
            novelty |= {run.run_id: rank for _, run in self._met if run.novelty == rank}
        runs = Counter(novelty.values())
        others = sum(not (reading.runs or reading.refusal) for reading in self._done.readings)
        return Loaded(
            began_at=self._task.loaded_at,
            new_runs=runs["new"],
            updated_runs=runs["updated"] + runs["scored"],
            unchanged_runs=runs["known"],
            other_logs=others + sum(log.outcome == "other" for log in self._found.unchanged),
            skipped_files=self._found.unknown_files,
            torn_runs=sorted({run.run_id for _, run in self._met if run.integrity != "ok" and run.novelty != "known"}),
            refused=rejects.new,
            refused_before=rejects.repeated,
        )


def _wherever_stored(runs: list[RunRow]) -> dict[str, RunRow]:
    """A merge moves a run to another part without changing it."""
    return {run.run_id: msgspec.structs.replace(run, part="") for run in runs}
