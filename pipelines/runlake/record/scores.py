"""Scores have no place in a snapshot's schema, so a run's go beside its log as a score table, for `ingest`."""

import math
import re
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from statistics import fmean
from typing import SupportsFloat

import msgspec

from runlake.errors import RunlakeError
from runlake.record.state import State

# A score table gives these columns other meanings.
_TAKEN = {"run_id", "started_at", "errored", "suite", "batch", "case_id", "seed", "mode", "fault", "commit_sha"}


def checked(scores: Mapping[str, float]) -> dict[str, float]:
    for name, value in scores.items():
        if name in _TAKEN or not re.fullmatch(r"[A-Za-z][A-Za-z0-9_.]{0,99}", name):
            raise RunlakeError(f'"{name}" cannot name a score. Use letters, digits, _ and ., and no label\'s name.')
        if not isinstance(value, SupportsFloat) or not math.isfinite(value):
            raise RunlakeError(f'The score "{name}" must be a finite number.')
        if name == "success" and value not in (0, 1):
            raise RunlakeError('The score "success" is 0 or 1. Give a graded score another name.')
    return {name: float(value) for name, value in scores.items()}


def run_scores(state: State) -> dict[str, float]:
    """Each score's mean over the nodes' last attempts. `success` needs every one of them, and the run's own."""
    given = defaultdict(list)
    for node in state["nodeStates"].values():
        if node["attemptIds"]:
            for name, value in state["attempts"][node["attemptIds"][-1]].get("scores", {}).items():
                given[name].append(value)
    scores = {name: fmean(values) for name, values in given.items()}
    if "success" in scores:
        scores["success"] = float(scores["success"] == 1 and state.fields["status"] == "succeeded")
    return scores


def table_path(log: Path) -> Path:
    return log.with_suffix(".scores.json")


def write_table(path: Path, rows: list[dict[str, object]]) -> None:
    """A table that would stay the same is left alone, so that no load reads it again."""
    text = msgspec.json.encode(rows, order="sorted")
    if not path.exists() or path.read_bytes() != text:
        draft = path.with_suffix(".draft")
        draft.write_bytes(text)
        draft.replace(path)
