"""Read expectation suites: Great Expectations' own JSON, with the view to check in each expectation's `meta`."""

import json
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from runlake.errors import RunlakeError, suggestion

os.environ["GX_ANALYTICS_ENABLED"] = "false"  # it would report its use to its makers, from the import on

from great_expectations.expectations.expectation_configuration import ExpectationConfiguration
from great_expectations.expectations.registry import list_registered_expectation_implementations

BUILT_IN = Path(__file__).with_name("suite.json")


class Wanted(NamedTuple):
    name: str
    table: str
    description: str
    blocking: bool
    expectation: Any

    @property
    def columns(self) -> list[str]:
        """Those that it reads; none if it is about the table as a whole."""
        named = [getattr(self.expectation, name, None) for name in ("column", "column_A", "column_B")]
        return [*filter(None, named), *(getattr(self.expectation, "column_list", None) or ())]


def read_suites(files: Sequence[Path], warn_only: Sequence[str]) -> list[Wanted]:
    wanted = [expectation for file in (BUILT_IN, *files) for expectation in _read_suite(file)]
    names = [it.name for it in wanted]
    for name in warn_only:
        if name not in names:
            raise RunlakeError(f'warn_only names "{name}", which is no expectation.{suggestion(name, names)}')
    return [it._replace(blocking=False) if it.name in warn_only else it for it in wanted]


def _read_suite(file: Path) -> Iterator[Wanted]:
    try:
        suite = json.loads(file.read_bytes())
        entries, shared = suite["expectations"], suite.get("meta") or {}
        if not entries:
            raise KeyError
    except ValueError as error:
        raise RunlakeError(f"{file} is not valid JSON ({error}). Mend it.") from None
    except (KeyError, TypeError):
        raise RunlakeError(f'{file} lists no "expectations". docs/nightly.md has an example of a suite.') from None
    for number, entry in enumerate(entries, 1):
        try:
            yield _wanted(entry, shared)
        except (AttributeError, KeyError, TypeError, ValueError, RunlakeError) as error:
            reason = f'it lacks "{error.args[0]}"' if isinstance(error, KeyError) else " ".join(str(error).split())
            raise RunlakeError(f"{file}, expectation {number}: {reason.rstrip('.')}. See docs/nightly.md.") from None


def _wanted(entry: dict[str, Any], shared: dict[str, Any]) -> Wanted:
    kind, arguments, meta = entry["type"], entry.get("kwargs", {}), shared | (entry.get("meta") or {})
    known = list_registered_expectation_implementations()
    if kind not in known:
        raise RunlakeError(f'there is no expectation "{kind}".{suggestion(kind, known)}')
    blocking = meta.get("blocking", entry.get("severity", "critical") == "critical")
    if not isinstance(blocking, bool):
        raise RunlakeError('"blocking" must be true or false')
    expectation = ExpectationConfiguration(type=kind, kwargs=arguments).to_domain_obj()
    settings = ", ".join(f"{key}={value}" for key, value in arguments.items())
    description = entry.get("description") or f"{kind}({settings})"
    return Wanted(meta.get("name", kind), meta.get("table", "run_metrics"), description, blocking, expectation)
