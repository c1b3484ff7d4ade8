"""Errors that a user can act on. The CLI prints them without a traceback."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class RunlakeError(Exception):
    """Names the cause and the next step."""


class Unavailable(RunlakeError):
    """Something cannot be reached or read from here, though it may be sound."""


@contextmanager
def needs_extra(extra: str, purpose: str) -> Iterator[None]:
    """Around the imports of an optional dependency."""
    try:
        yield
    except ImportError as error:
        raise Unavailable(
            f"{purpose} needs the package {error.name}. In runlake's folder, run: pip install '.[{extra}]'"
        ) from None


def suggestion(word: str, known: Iterable[str]) -> str:
    """Return ' Did you mean "x"?' for the nearest known word, or nothing."""
    import difflib

    by_folded = {name.casefold(): name for name in known}
    nearest = difflib.get_close_matches(word.casefold(), by_folded, n=1, cutoff=0.5)
    return f' Did you mean "{by_folded[nearest[0]]}"?' if nearest else ""
