"""Judge AI-agent runs: event logs to a Parquet lake to release gates and reports."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from runlake.api import Lake, demo, open, plan, reconcile, run
    from runlake.errors import RunlakeError
    from runlake.record import Recorder

__all__ = ["Lake", "Recorder", "RunlakeError", "demo", "open", "plan", "reconcile", "run"]

_HOMES = dict.fromkeys(__all__, "api") | {"Recorder": "record", "RunlakeError": "errors"}


def __getattr__(name: str) -> Any:
    """Import on first use, so that a program that only records runs never loads DuckDB."""
    import importlib

    if name not in _HOMES:
        raise AttributeError(f"module 'runlake' has no attribute {name!r}")
    return getattr(importlib.import_module(f"runlake.{_HOMES[name]}"), name)
