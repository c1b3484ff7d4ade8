"""Whether two write scopes, which are paths or glob patterns, can name the same file."""

import posixpath
import re
from fnmatch import fnmatchcase

_WILDCARD = re.compile(r"[*?\[\]{}]")


def overlap(left: str, right: str) -> bool:
    """A scope covers all that is below it. Where two patterns cannot be told apart, they overlap."""
    for one, other in zip(_segments(left), _segments(right), strict=False):
        if "**" in one or "**" in other:
            return True
        if not _may_match(one, other):
            return False
    return True


def _segments(scope: str) -> list[str]:
    return [part for part in posixpath.normpath(scope.replace("\\", "/")).split("/") if part != "."]


def _may_match(one: str, other: str) -> bool:
    ones, others = _WILDCARD.split(one), _WILDCARD.split(other)
    if "{" not in one + other and 1 in (len(ones), len(others)):
        return one == other or fnmatchcase(one, other) or fnmatchcase(other, one)
    starts, ends = sorted([ones[0], others[0]], key=len), sorted([ones[-1], others[-1]], key=len)
    return starts[1].startswith(starts[0]) and ends[1].endswith(ends[0])
