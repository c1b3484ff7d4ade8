"""How a task file is to be executed."""

from typing import Any

import msgspec

from runlake.errors import RunlakeError


class Options(msgspec.Struct, kw_only=True):
    """The flags of `runlake run`. A resumed run keeps the limits that are not given again."""

    teammates: int = 2
    worktree: bool = False
    timeout: float | None = None
    max_tasks: int | None = None
    max_tokens: int | None = None
    max_usd: float | None = None
    max_wall: float | None = None

    def __post_init__(self) -> None:
        for name in "teammates", "timeout", "max_tasks", "max_tokens", "max_usd", "max_wall":
            most = 1e6 if name == "timeout" else 1e15
            if (value := getattr(self, name)) is not None and not 0 < value <= most:
                raise RunlakeError(f"--{name.replace('_', '-')} must be above 0 and at most {most:g}, not {value}.")

    @property
    def caps(self) -> dict[str, Any]:
        return _given(tokens=self.max_tokens, costUsd=self.max_usd)

    @property
    def limits(self) -> dict[str, Any]:
        return _given(maxTasks=self.max_tasks, maxWall=self.max_wall, timeout=self.timeout)


def _given(**values: object) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}
