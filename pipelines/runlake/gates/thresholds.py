"""Read thresholds strictly: one that is malformed must never pass for one that holds."""

import json
import math
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

import msgspec

from runlake.canonical import number_text
from runlake.errors import RunlakeError, suggestion

ThresholdsInput = str | Mapping[str, Any]

_EXAMPLE = """For example: '{"retries": {"max": 2}}'"""


class Bounds(msgspec.Struct, omit_defaults=True):
    """Inclusive limits on one metric."""

    min: float | None = None
    max: float | None = None

    def broken_by(self, value: float) -> list[str]:
        """Each limit that the value breaks, as upstream words it."""
        too_low = [f">= {number_text(self.min)}"] if self.min is not None and not value >= self.min else []
        too_high = [f"<= {number_text(self.max)}"] if self.max is not None and not value <= self.max else []
        return too_low + too_high


class Threshold(Bounds, omit_defaults=True):
    """What a gate can ask of one metric."""

    floor: Literal["observed", "not_shown_below", "shown_above"] = "observed"  # how `min` on a pass rate is judged
    worse: Literal["higher", "lower"] | None = None  # compare with the baseline; this direction is a regression
    tolerance: float | None = None  # the worsening that the comparison allows
    compare: bool | None = None  # false turns a default comparison off

    def __post_init__(self) -> None:
        if self.tolerance is not None and self.tolerance < 0:
            raise ValueError("a tolerance cannot be negative")

    @property
    def has_limit(self) -> bool:
        return self.min is not None or self.max is not None

    @property
    def is_about_baseline(self) -> bool:
        return (self.worse, self.tolerance, self.compare) != (None, None, None)


def read_bounds(given: ThresholdsInput) -> dict[str, Bounds]:
    return {metric: _entry(metric, entry, Bounds) for metric, entry in _entries(given).items()}


def read_thresholds(given: ThresholdsInput) -> dict[str, Threshold]:
    thresholds = {metric: _entry(metric, entry, Threshold) for metric, entry in _entries(given).items()}
    for metric, threshold in thresholds.items():
        if not (threshold.has_limit or threshold.is_about_baseline):
            raise RunlakeError(f'The threshold for "{metric}" sets no limit. Give it "min" or "max", or remove it.')
    return thresholds


def _entries(given: ThresholdsInput) -> Mapping[str, Any]:
    if not isinstance(given, str):
        return given
    try:
        text = Path(given[1:]).expanduser().read_bytes() if given.startswith("@") else given
        if not text.strip():
            raise RunlakeError(f"The thresholds are empty. Is a shell variable unset? {_EXAMPLE}")
        entries = json.loads(text, object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError) as error:
        hint = " To read that file, put @ before its name." if given.endswith(".json") and given[0] != "@" else ""
        raise RunlakeError(f"The thresholds are not valid JSON ({error}).{hint} {_EXAMPLE}") from None
    if not isinstance(entries, dict):
        raise RunlakeError(f"The thresholds must be a JSON object of metrics. {_EXAMPLE}")
    return entries


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    for key, times in Counter(key for key, _ in pairs).items():
        if times > 1:
            raise RunlakeError(f'The thresholds have "{key}" twice in one object, so one would be ignored. Merge them.')
    return dict(pairs)


def _entry(metric: str, entry: Any, kind: type[Bounds]) -> Any:
    if not isinstance(entry, Mapping):
        raise RunlakeError(f'The threshold for "{metric}" must be an object with "min" or "max". {_EXAMPLE}')
    known = kind.__struct_fields__
    for key, value in entry.items():
        if key not in known:
            hint = suggestion(key, known) or f" It may have: {', '.join(known)}."
            raise RunlakeError(f'The threshold for "{metric}" has an unknown key, "{key}".{hint}')
        is_number = isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < math.inf
        if key in ("min", "max", "tolerance") and value is not None and not is_number:
            raise RunlakeError(f'"{key}" for "{metric}" must be a number, without quotes. {_EXAMPLE}')
    try:
        return msgspec.convert(dict(entry), kind)
    except msgspec.ValidationError as error:
        raise RunlakeError(f'The threshold for "{metric}" is not valid: {error}. See docs/gates.md.') from None
