"""The writing side: record a program's work as a GraphRun log, or run a file of tasks. Analysis never imports it."""

from runlake.record.attempt import Attempt, Handoff
from runlake.record.effects import Effect
from runlake.record.graph import Budget, Loop, Node
from runlake.record.humans import HumanTask
from runlake.record.recorder import Recorder, Run
from runlake.record.refusals import BudgetExceeded, InvalidGraph, RevisionConflict, SecondWriter, StaleLease

__all__ = [
    "Attempt",
    "Budget",
    "BudgetExceeded",
    "Effect",
    "Handoff",
    "HumanTask",
    "InvalidGraph",
    "Loop",
    "Node",
    "Recorder",
    "RevisionConflict",
    "Run",
    "SecondWriter",
    "StaleLease",
]
