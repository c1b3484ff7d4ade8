"""The three verdicts, and their exit codes."""

from collections.abc import Iterable
from typing import Literal

Verdict = Literal["pass", "fail", "inconclusive"]

EXIT_CODES: dict[str, int] = {"pass": 0, "fail": 2, "inconclusive": 3}


def worst(statuses: Iterable[str]) -> Verdict:
    """A failure stands whatever else is unknown; a pass needs everything else to be known."""
    seen = set(statuses)
    return "fail" if "fail" in seen else "inconclusive" if "inconclusive" in seen else "pass"
