"""The JSON file through which a task reports its usage, scores and artifacts."""

import json
from pathlib import Path
from typing import Annotated, Any

import msgspec

from runlake.errors import RunlakeError

_Count = Annotated[int, msgspec.Meta(ge=0, le=10**15)]
_Dollars = Annotated[float, msgspec.Meta(ge=0, le=1e15)]


class Usage(msgspec.Struct, forbid_unknown_fields=True):
    tokens: _Count | None = None
    turns: _Count | None = None
    cost_usd: _Dollars | None = None
    costUsd: _Dollars | None = None  # as the log spells it


class Result(msgspec.Struct, forbid_unknown_fields=True):
    usage: Usage = msgspec.field(default_factory=Usage)
    scores: dict[str, bool | float] = {}
    artifacts: list[str] | dict[str, str] = []  # paths, or paths by name
    output: Any = None

    @property
    def files(self) -> dict[str, str]:
        return self.artifacts if isinstance(self.artifacts, dict) else {path: path for path in self.artifacts}


def read_result(path: Path) -> Result:
    """A task need not write one."""
    try:
        return msgspec.convert(json.loads(path.read_bytes()), Result, strict=False)
    except FileNotFoundError:
        return Result()
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise RunlakeError(f"{path}: {error}. docs/recording.md shows what goes in it.") from None
