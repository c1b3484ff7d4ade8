"""What a load did, and what of it needs the user's attention."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from pathlib import Path

import msgspec

from runlake.ingest.rejects import Reject
from runlake.notices import counted, notice, some
from runlake.sources import score_table


class Loaded(msgspec.Struct):
    """What a load did."""

    began_at: datetime
    commit: int = 0
    new_runs: int = 0
    updated_runs: int = 0  # they grew, or gained content or scores
    unchanged_runs: int = 0
    other_logs: int = 0  # sound logs that are not runs
    skipped_files: list[str] = []  # in no known format
    torn_runs: list[str] = []
    refused: list[Reject] = []  # by this load
    refused_before: list[Reject] = []  # and met again, unchanged

    def __repr__(self) -> str:
        others = {
            "updated": self.updated_runs,
            "unchanged": self.unchanged_runs,
            "refused": len(self.refused),
            "skipped (not runs)": self.other_logs,
        }
        rest = "".join(f", {number:,} {name}" for name, number in others.items() if number)
        return f"Loaded {counted(self.new_runs, 'new run')}{rest}. The lake is at commit {self.commit}."


def hints_about(skipped_files: list[str], fields: Mapping[str, str]) -> list[str]:
    """Why the first few files that look like tables were not taken for score tables."""
    hints = []
    for path in map(Path, skipped_files[:5]):
        with suppress(OSError):
            if path.stat().st_size < 2**25:  # a hint is not worth a long wait
                hints.append(score_table.why_not_claimed(path, fields))
    return [hint for hint in hints if hint]


def report_load(loaded: Loaded, fields: Mapping[str, str]) -> None:
    if loaded.skipped_files:
        notice(
            f"Skipped {counted(len(loaded.skipped_files), 'file')} in no known format: {some(loaded.skipped_files)}."
        )
    for hint in hints_about(loaded.skipped_files, fields):
        notice(hint)
    if loaded.torn_runs:
        notice(
            f"Torn last line, so loaded up to the last whole record: {some(loaded.torn_runs)}. "
            "Ingest again when the writer has finished."
        )
    for reject in loaded.refused:
        notice(f"Refused {reject}.")
    for reject in loaded.refused_before:
        notice(f"Still refused: {reject}.")
    if loaded.refused or loaded.refused_before:
        notice(
            "A refused log keeps its batch's gate from passing. Mend it and ingest again, "
            "or give it up with: runlake forget --rejects"
        )
