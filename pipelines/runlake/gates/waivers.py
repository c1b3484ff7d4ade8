"""Apply waivers to the runs and cases that a check finds at fault."""

from collections.abc import Iterable, Sequence
from datetime import date
from typing import Literal, NamedTuple

from runlake.errors import RunlakeError, suggestion
from runlake.gates.model import AppliedWaiver, Check, Kind, Status
from runlake.gates.settings import Waiver
from runlake.notices import some


class Fault(NamedTuple):
    run_id: str | None
    case_id: str | None


class Waivers:
    def __init__(self, waivers: Sequence[Waiver], today: date, waivable: Iterable[str]) -> None:
        names = sorted(set(waivable))
        for waiver in waivers:
            if waiver.check not in names:
                hint = suggestion(waiver.check, names) or f" These can be: {', '.join(names)}."
                raise RunlakeError(f'There is no check "{waiver.check}" that a run or case can be waived from.{hint}')
        self._waivers = waivers
        self._states: list[Literal["applied", "unused", "expired"]] = [
            "expired" if waiver.expires < today else "unused" for waiver in waivers
        ]

    def excuses(self, check: str, fault: Fault) -> bool:
        for index, waiver in enumerate(self._waivers):
            names_it = waiver.run == fault.run_id if waiver.run else str(waiver.case) == fault.case_id
            if waiver.check == check and names_it and self._states[index] != "expired":
                self._states[index] = "applied"
                return True
        return False

    def check(self, name: str, kind: Kind, faults: Iterable[Fault], status: Status, *, bad: str, good: str) -> Check:
        """A check that no run or case is at fault. In `bad`, {n} stands for how many are and {names} for the first."""
        found = list(faults)
        standing = [fault for fault in found if not self.excuses(name, fault)]
        if not found:
            return Check(name, kind, "pass", good)
        shown = standing or found
        runs = sorted({fault.run_id for fault in shown if fault.run_id})
        cases = sorted({fault.case_id for fault in shown if fault.case_id})
        before, _, after = bad.rpartition("{names}")
        count = f"{len(shown):,}"
        message = (
            before.replace("{n}", count, 1).replace("{s}", "" if count == "1" else "s") + some(runs or cases, 3) + after
        )
        return Check(name, kind, status if standing else "waived", message, runs=runs, cases=cases)

    def applied(self) -> list[AppliedWaiver]:
        return [AppliedWaiver(waiver, state) for waiver, state in zip(self._waivers, self._states, strict=True)]
