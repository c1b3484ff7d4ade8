"""The command line: it parses, calls the API and prints."""

import gc
import logging
import sys
from collections.abc import Sequence

import typer

from runlake.cli import answers, auditing, gating, graph, loading, querying, trust, viewing
from runlake.errors import RunlakeError
from runlake.notices import LOGGER

app = typer.Typer(
    help="Judge AI-agent runs: event logs to a Parquet lake to release gates and reports. Start with: runlake demo",
    epilog="Exit codes: 0 passed, 2 gate failed, 3 inconclusive, 1 anything else.",
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for commands in (
    loading,
    querying,
    answers,
    gating,
    auditing,
    viewing,
    graph,
    trust,
):
    app.add_typer(commands.app)


class _Stderr(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        _say(record.getMessage())


def run(arguments: Sequence[str]) -> int:
    """Run one command and return its exit code."""
    handler = _Stderr()
    LOGGER.addHandler(handler)
    try:
        "".join(arguments).encode()  # DuckDB would choke later on bytes that are not UTF-8
        code = app(list(arguments), prog_name="runlake", standalone_mode=False)
        sys.stdout.flush()
        return code if isinstance(code, int) else 0
    except typer.TyperException as error:
        # Typer would exit 2, which CI reads as a failed gate.
        context = getattr(error, "ctx", None)
        hint = f" See: {context.command_path} --help" if context else ""
        _say(f"error: {error.format_message()}{hint}" if arguments else error.format_message())
    except RunlakeError as error:
        _say(f"error: {error}")
    except OSError as error:
        _say(f"error: {error.filename or 'a file'}: {error.strerror}. Check the path, its permissions and the disk.")
    except UnicodeError:
        _say("error: an argument or a file name is not valid UTF-8. Retype or rename it.")
    except Exception as error:
        import duckdb

        if not isinstance(error, duckdb.IOException | duckdb.OutOfMemoryException):
            raise
        _say(f"error: {error}")
    finally:
        LOGGER.removeHandler(handler)
    return 1


def main() -> None:
    gc.disable()  # a command is short and makes few cycles; collecting would only slow its imports
    code = run(sys.argv[1:])
    gc.freeze()  # or the interpreter would walk every object once more on its way out
    sys.exit(code)


def _say(message: str) -> None:
    from runlake.render.tables import harmless

    print(*map(harmless, message.expandtabs(4).split("\n")), sep="\n", file=sys.stderr)
