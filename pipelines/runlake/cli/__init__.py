"""The command line: it parses, calls the API and prints."""

import errno
import gc
import logging
import os
import sys
from collections.abc import Sequence

import typer

from runlake.cli import answers, auditing, gating, graph, keeping, loading, querying, recording, trust, viewing
from runlake.errors import RunlakeError
from runlake.notices import LOGGER

_GROUPS = [
    module.app for module in (loading, gating, querying, answers, auditing, viewing, recording, keeping, graph, trust)
]


def _app_of(groups: list[typer.Typer]) -> typer.Typer:
    whole = typer.Typer(
        help="Judge AI-agent runs: event logs to a Parquet lake to release gates and reports. Start with: runlake demo",
        epilog="Exit codes: 0 passed, 2 gate failed, 3 inconclusive, 1 anything else.",
        no_args_is_help=True,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for group in groups:
        whole.add_typer(group)
    return whole


app = _app_of(_GROUPS)


def _app_for(arguments: Sequence[str]) -> typer.Typer:
    """Typer sets up every command before it runs one, so it is shown only the group that has this one."""
    for group in _GROUPS:
        names = (it.name or getattr(it.callback, "__name__", "") for it in group.registered_commands)
        if arguments and arguments[0] in (*names, *(it.name for it in group.registered_groups)):
            return _app_of([group])
    return app


class _Stderr(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        _say(record.getMessage())


def run(arguments: Sequence[str]) -> int:
    """Run one command and return its exit code."""
    handler = _Stderr()
    LOGGER.addHandler(handler)
    try:
        "".join(arguments).encode()  # DuckDB would choke later on bytes that are not UTF-8
        code = _app_for(arguments)(list(arguments), prog_name="runlake", standalone_mode=False)
        sys.stdout.flush()
        return code if isinstance(code, int) else 0
    except typer.TyperException as error:
        # Typer would exit 2, which CI reads as a failed gate.
        context = getattr(error, "ctx", None)
        hint = f" See: {context.command_path} --help" if context else ""
        message = error.format_message()
        _say(f"error: {message}{'' if message.endswith(('.', '?')) else '.'}{hint}" if arguments else message)
    except RunlakeError as error:
        _say(f"error: {error}")
    except OSError as error:
        is_full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        step = "Make room on the disk" if is_full else "Check the path, its permissions and the room on the disk"
        _say(f"error: {f'{error.filename}: ' if error.filename else ''}{error.strerror or error}. {step}.")
    except UnicodeError:
        _say("error: an argument or a file name is not valid UTF-8. Retype or rename it.")
    except Exception as error:
        import duckdb

        if not isinstance(error, duckdb.IOException | duckdb.OutOfMemoryException):
            raise
        _say(f"error: {error}\nCheck the disk and the memory, or narrow the command with --suite or --batch.")
    finally:
        LOGGER.removeHandler(handler)
    return 1


def main() -> None:
    gc.disable()  # a command is short and makes few cycles; collecting would only slow its imports
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")  # under Typer, it would scan every package for some
    code = run(sys.argv[1:])
    gc.freeze()  # or the interpreter would walk every object once more on its way out
    sys.exit(code)


def _say(message: str) -> None:
    from runlake.render.tables import harmless

    print(*map(harmless, message.expandtabs(4).split("\n")), sep="\n", file=sys.stderr)
