"""`--map LABEL=FIELD` over nested records."""

from collections.abc import Mapping
from typing import Any

from runlake.canonical import number_text


def field_value(record: Any, field: str) -> Any:
    """The value at a dotted path, or None. A key that itself holds dots is found too."""
    if not isinstance(record, dict):
        return None
    if field in record:
        return record[field]
    prefixes = (key for key in record if field.startswith(key + "."))
    values = (field_value(record[key], field[len(key) + 1 :]) for key in prefixes)
    return next((value for value in values if value is not None), None)


def label_text(value: Any) -> str | None:
    """A scalar as a label, so that the seeds 3, 3.0 and "3" agree. Anything else is no label."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return number_text(value) if value - value == 0 else None
    return (str(value).strip() or None) if isinstance(value, str | int) else None


def mapped_labels(fields: Mapping[str, str], record: Any) -> dict[str, str]:
    return {label: text for label, field in fields.items() if (text := label_text(field_value(record, field)))}


_WORDS = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}


def score_value(value: Any) -> float | None:
    """A number, a boolean, or either as text. Anything else is no score."""
    if isinstance(value, str) and (word := _WORDS.get(value.strip().lower())) is not None:
        return word
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        return None
    return number if number - number == 0 else None


def success_of(score: float | None) -> float | None:
    """Full credit succeeds and partial credit does not. A score on some other scale decides nothing."""
    return float(score == 1) if score is not None and 0 <= score <= 1 else None
