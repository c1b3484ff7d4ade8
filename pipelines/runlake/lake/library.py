"""The objects defined in `sql/`, and what each one reads.

Two conventions go beyond what DuckDB itself does with those files:

- A view whose body ends in `where false` only declares a shape. Each source's staging view of that name is appended,
  or else the view `<name>_of_<source>`, or else `<name>_of_others`.
- The comment above an object, and the comment after a column, become their `COMMENT`.
"""

import hashlib
import re
from collections.abc import Callable, Iterable
from functools import cache, cached_property

from runlake.assets import asset_folder

_STATEMENT = re.compile(r"^create (view|macro|table) ([\w.]+)(.*?);$", re.MULTILINE | re.DOTALL)
_COMMENT = re.compile(r"-- .*")
_COLUMN_COMMENT = re.compile(r"^.*?(\w+),?  -- (.+)$", re.MULTILINE)
_TABLE_COLUMN = re.compile(r"^    (\w+) [\w\[\]]+,?(?:  -- (.+))?$", re.MULTILINE)
_STRING = re.compile(r"'[^']*'")
_RELATION = re.compile(r"\b(?:from|join)\s+([\w.]+)")
_CALL = re.compile(r"\b([\w.]+)\(")


class Definition:
    """One `create` statement."""

    def __init__(self, kind: str, name: str, text: str, file_text: str, offset: int) -> None:
        self.kind = kind
        self.name = name
        self._text = text
        self._above = file_text, offset

    @cached_property
    def body(self) -> str:
        """A view's query; for a macro or a table, all that follows its name."""
        code = _COMMENT.sub("", self._text).strip()
        return code.removeprefix("as").strip() if self.kind == "view" else code

    @property
    def signature(self) -> str:
        """The name, and a macro's parameters."""
        return self.name + (self.body[: self.body.index(")") + 1] if self.kind == "macro" else "")

    @property
    def comment(self) -> str:
        file_text, offset = self._above
        return " ".join(line.removeprefix("-- ") for line in file_text[:offset].rpartition("\n\n")[2].splitlines())

    @property
    def column_comments(self) -> dict[str, str]:
        pattern = _TABLE_COLUMN if self.kind == "table" else _COLUMN_COMMENT
        return {column: comment for column, comment in pattern.findall(self._text) if comment}

    def query(self, sources: Iterable[str]) -> str:
        """The body, with these sources' staging views appended if it only declares a shape."""
        if not self.body.endswith("\nwhere false"):
            return self.body
        staged = dict.fromkeys(filter(None, map(self._staged_by, sorted(sources))))
        return self.body + "".join(f"\nunion all by name select * from {name}" for name in staged)

    def _staged_by(self, source: str) -> str | None:
        names = f"{source}.{self.name.rpartition('.')[2]}", f"{self.name}_of_{source}", f"{self.name}_of_others"
        return next((name for name in names if name in definitions()), None)


@cache
def definitions() -> dict[str, Definition]:
    found = {}
    for path in sorted(asset_folder("sql").rglob("*.sql")):
        text = path.read_text(encoding="utf-8")
        for match in _STATEMENT.finditer(text):
            found[match[2]] = Definition(match[1], match[2], match[3], text, match.start())
    return found


@cache
def all_sources() -> list[str]:
    return sorted(folder.name for folder in (asset_folder("sql") / "staging").iterdir() if folder.is_dir())


@cache
def references(query: str) -> list[str]:
    """The objects that one of our own queries reads or calls, once for each time it does."""
    known = definitions()
    query = _STRING.sub("''", query)
    relations = (name for name in _RELATION.findall(query) if name in known and known[name].kind != "macro")
    calls = (name for name in _CALL.findall(query) if name in known and known[name].kind == "macro")
    return [*relations, *calls]


def mentions(query: str) -> list[str]:
    """Every object that a user's query might mean, however it is laid out or quoted."""
    words = re.findall(r"[\w.]+", query.lower().replace('"', ""))
    names = {name for word in words for name in (word, word.rpartition(".")[2], word.rpartition(".")[0])}
    return sorted(names & definitions().keys())


def in_dependency_order(names: Iterable[str], reads: Callable[[str], Iterable[str]]) -> list[str]:
    """These objects and all that they read, each after what it reads."""
    ordered: dict[str, None] = {}

    def visit(name: str) -> None:
        if name not in ordered:
            for other in reads(name):
                visit(other)
            ordered[name] = None

    for name in names:
        visit(name)
    return list(ordered)


@cache
def metrics_version(source: str) -> str:
    """Changes whenever the SQL behind a source's stored metrics does."""
    known = definitions()
    behind = in_dependency_order(["internal.measured"], lambda name: references(known[name].query([source])))
    code = " ".join(known[name].query([source]) for name in behind if known[name].kind != "table")
    return hashlib.sha256(" ".join(code.split()).encode()).hexdigest()[:16]
