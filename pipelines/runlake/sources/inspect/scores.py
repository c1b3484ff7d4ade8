"""A sample's scores as numbers, and which of them is its success."""

from typing import Any

from runlake.sources.fields import score_value, success_of
from runlake.sources.inspect.shapes import Header, Sample

_GRADES = {"C": 1.0, "P": 0.5, "I": 0.0, "N": 0.0}


def number(value: Any) -> float | None:
    """As Inspect converts it, except that what it cannot convert is null, not 0."""
    return _GRADES[value] if isinstance(value, str) and value in _GRADES else score_value(value)


def scorers(header: Header) -> list[str]:
    """Their names as samples spell them, in the task's order."""
    declared = [it.name for it in header.eval.scorers or ()]
    reported = [it.scorer or it.name for it in header.results.scores] if header.results else []
    return [name.rpartition("/")[2] for name in declared + reported]


def graded(sample: Sample, declared: list[str]) -> dict[str, float | None]:
    """Each scorer's value under its name, and each value of a dictionary under `<scorer>.<key>`."""
    values: dict[str, float | None] = {}
    only = {declared[0] if declared else "score": sample.score} if sample.score else {}
    for scorer, score in (sample.scores or only).items():
        if isinstance(score.value, dict):
            values |= {f"{scorer}.{key}": number(value) for key, value in score.value.items()}
        else:
            values["success.value" if scorer == "success" else scorer] = number(score.value)
    return values


def success(sample: Sample, values: dict[str, float | None], declared: list[str]) -> float | None:
    """By the first scorer. If that left the sample unscored, the second does not step in."""
    names = list(sample.scores or values)
    first = declared[0] if declared and (declared[0] in names or names[0] in declared) else names[0]
    return success_of(values.get("success.value" if first == "success" else first))
