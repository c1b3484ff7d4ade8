"""A run's state and its log, kept in step: each change to the one is a record in the other."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime

from msgspec import Raw

from runlake.canonical import encode_sorted
from runlake.errors import RunlakeError
from runlake.record import rules, scores
from runlake.record.budgets import overspent
from runlake.record.expiry import overdue
from runlake.record.log import LogWriter, canonical_json
from runlake.record.state import Entity, State

Clock = Callable[[], datetime]


class Journal:
    def __init__(self, log: LogWriter, state: State, clock: Clock) -> None:
        self.log, self.state, self.clock = log, state, clock
        self.lock, self._is_in_step = threading.RLock(), False

    @contextmanager
    def step(self, *, expire: bool = True) -> Iterator[State]:
        """Hold the run at one moment, so that no lease ends between a check and its event. One sync covers it all."""
        with self.lock:
            if self._is_in_step:
                yield self.state
                return
            try:
                self._is_in_step = True
                self.state.set_time(self.clock())
                if expire and not (self.state.is_final or self.log.is_closed) and (changes := overdue(self.state)):
                    with self.event("run.ticked", {}):
                        for change in changes:
                            change()
                yield self.state
            finally:
                self._is_in_step = False
                self.log.sync()

    @contextmanager
    def event(
        self, event_type: str, details: Entity, key: str | None = None, *, spread: bool = True, reopens: bool = False
    ) -> Iterator[State]:
        """Change the state in the block; it is then written as one record. An exception undoes the change."""
        with self.step() as state:
            if state.is_final and not reopens:
                raise RunlakeError(
                    f'Run "{state.run_id}" has ended ({state.fields["status"]}), so nothing more can be recorded.'
                )
            if self.log.is_closed:
                raise RunlakeError(f'The recorder of "{state.run_id}" is closed. Open another with resume=True.')
            tail = self.log.tail
            try:
                yield state
                if spread:
                    rules.spread_outcomes(state)
                rules.update_status(state)
                self._write(event_type, details, key)
            finally:
                if self.log.tail is tail:
                    state.undo_changes()
                state.keep_changes()

    def _write(self, event_type: str, details: Entity, key: str | None) -> None:
        state, fields = self.state, self.state.fields
        # Before the record, or a crash could leave a run that succeeded without the score that says it did not.
        if state.is_final and (given := scores.run_scores(state)):
            scores.write_table(scores.table_path(self.log.path), [{"run_id": state.run_id, **given}])
        fields["progressEpoch"] += 1
        fields["authority"] = fields["authority"] | {"eventHead": self.log.tail.head}
        # Usage is known only once it is spent. Owning up to it is what tells a run that stopped from one that went on.
        overrun = {"overBudget": resources} if (resources := overspent(state)) else {}
        payload = {
            "schema": "chainlesschain.graph-event/v1",
            "type": event_type,
            "details": Raw(canonical_json(details | overrun)),
            "authority": fields.encoded["authority"],
            "state": state.encoded(),
        }
        self.log.append(f"graph.{event_type}", state.now, encode_sorted(payload), key)
