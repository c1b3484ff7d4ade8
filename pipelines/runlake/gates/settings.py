"""What a gate is asked to hold a batch to."""

import re
from datetime import date, timedelta

import msgspec

from runlake.errors import RunlakeError
from runlake.gates.thresholds import Threshold

_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
_CONTROL_MODES = {"control", "single_agent_control"}  # as in the view `trials`
_MOST_PLANNED_RUNS = 1_000_000


class Plan(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True):
    """The runs that a batch should have. Without cases, every case that it or its baseline has."""

    cases: list[str | int] = []
    seeds: int | list[str | int] | None = None  # how many for each case, or which
    modes: list[str] = []  # the arms of each case and seed

    def rows(self) -> list[tuple[str | None, str | None, int, int | None]]:
        """The rows of `internal.plan`, without their batch."""
        cases: list[str | None] = [*dict.fromkeys(map(str, self.cases))] or [None]
        count = len(self.seeds) if isinstance(self.seeds, list) else self.seeds
        if count is not None and not 1 <= count * len(cases) <= _MOST_PLANNED_RUNS:
            raise RunlakeError(
                f"A plan needs at least one seed, and at most {_MOST_PLANNED_RUNS:,} runs. Check its seeds."
            )
        arms = len(set(self.modes) - _CONTROL_MODES)
        if self.modes and not arms:
            raise RunlakeError("A plan needs a mode that is not a control, or there is nothing to judge. Add one.")
        arms = arms or 1
        if isinstance(self.seeds, list):
            return [(case, seed, arms, arms) for case in cases for seed in dict.fromkeys(map(str, self.seeds))]
        return (
            [(case, None, arms * (count or 1), count and arms * count) for case in cases] if self.cases or count else []
        )


class Waiver(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True):
    """Excuses one run or one case from one check, up to and including a day (UTC)."""

    check: str
    reason: str
    expires: date
    run: str | None = None
    case: str | int | None = None

    def __post_init__(self) -> None:
        if (self.run is None) == (self.case is None):
            raise ValueError("a waiver names either a run or a case")
        if not self.reason.strip():
            raise ValueError("a waiver needs a reason")


class Rules(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True):
    """The `[gate]` table of runlake.toml."""

    baseline: str | None = None  # a batch, or `previous`
    alpha: float = 0.05
    margin: float | None = None
    max_age: str | None = None
    expect_commit: str | None = None
    check_skills: bool = False


class Settings(Rules, omit_defaults=True):
    suite: str | None = None
    batch: str | None = None
    thresholds: dict[str, Threshold] = {}
    plan: Plan = msgspec.field(default_factory=Plan)
    waivers: list[Waiver] = []

    def __post_init__(self) -> None:
        if not 0 < self.alpha <= 0.5:
            raise RunlakeError(f"alpha is the chance of a false alarm, such as 0.05; {self.alpha} cannot be one.")
        if self.margin is not None and not 0 < self.margin < 1:
            raise RunlakeError(f"The margin is a share, such as 0.1 for 10 points; {self.margin} cannot be one.")
        if self.margin is not None and self.baseline is None:
            raise RunlakeError("A margin is measured from a baseline. Name one with --baseline.")
        if self.max_age:
            duration(self.max_age)


def duration(text: str) -> timedelta | None:
    """`26h`, `90m`, `2d` or `1w`; a bare number is hours, and `off` is no limit."""
    match = re.fullmatch(r"\s*(\d{1,6}(?:\.\d+)?)\s*([smhdw]?)\s*", text.lower())
    if not match and text.strip().lower() != "off":
        raise RunlakeError(f'"{text}" is not an age. Write it like 26h, 90m or 2d, or as off.')
    return timedelta(**{_UNITS[match[2] or "h"]: float(match[1])}) if match else None


def period(given: timedelta | str, flag: str) -> timedelta:
    """An age on which deleting depends, so that it must name its unit."""
    if isinstance(given, str) and not re.fullmatch(r"0|[\d.]+\s*[smhdw]", given.strip().lower()):
        raise RunlakeError(f'{flag} takes an age with its unit, such as 90m, 24h, 30d or 2w, not "{given}".')
    age = duration(given) if isinstance(given, str) else given
    if age is None or not timedelta(0) <= age < timedelta(days=365_000):
        raise RunlakeError(f"{flag} takes an age from 0 to 1,000 years, not {given}.")
    return age
