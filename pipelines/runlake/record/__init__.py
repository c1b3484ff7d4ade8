"""The writing side: record a program's work as a GraphRun log. Analysis never imports it."""

from runlake.record.attempt import Attempt, Effect
from runlake.record.graph import Node
from runlake.record.recorder import Recorder

__all__ = ["Attempt", "Effect", "Node", "Recorder"]
