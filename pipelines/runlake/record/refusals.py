"""The refusals that a program may want to catch by name."""

from collections.abc import Sequence

import msgspec

from runlake.errors import RunlakeError
from runlake.notices import counted


class StaleLease(RunlakeError):
    """The attempt no longer holds its node."""


class SecondWriter(RunlakeError):
    """Another recorder has the run open."""


class RevisionConflict(RunlakeError):
    """The graph is not at the revision that the caller expected."""


class BudgetExceeded(RunlakeError):
    """Usage has passed a cap. It is recorded all the same."""


class Fault(msgspec.Struct, frozen=True):
    code: str
    path: str  # a JSON path, such as $.tasks[2].dependsOn[0]
    message: str


class InvalidGraph(RunlakeError):
    def __init__(self, faults: Sequence[Fault], name: str = "The graph") -> None:
        lines = "".join(f"\n  {fault.path}: {fault.message}" for fault in faults)
        super().__init__(f"{name} has {counted(len(faults), 'fault')}:{lines}")
        self.faults = list(faults)
