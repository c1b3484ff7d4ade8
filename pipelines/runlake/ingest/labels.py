"""The label flags, and what they say about a run."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path, PurePath
from typing import NamedTuple

from runlake.errors import RunlakeError
from runlake.lake.writing import Transaction
from runlake.notices import counted, notice, some
from runlake.sources.delimited import BadTable, read_table, seed_text

Labels = dict[str, str]


class Named(NamedTuple):
    """What label rules can know of a run."""

    run_id: str
    source_run_id: str
    path: str


class LabelRules:
    """`--label`, `--label-from` and `--labels`. Each overrides the one before."""

    def __init__(
        self, fixed: Mapping[str, object] | None = None, patterns: Iterable[str] = (), file: Path | None = None
    ) -> None:
        self.fixed = {key.strip(): str(value).strip() for key, value in (fixed or {}).items()}
        for key, value in self.fixed.items():
            if not key or not value:
                raise RunlakeError(f'The label "{key}={value}" lacks a name or a value. Is a shell variable unset?')
        self._patterns = [_pattern(text) for text in patterns]
        self.file = file
        self.by_name = _read_label_file(file) if file else {}

    @property
    def names_runs(self) -> bool:
        """Whether the rules can apply to runs that are not new."""
        return bool(self._patterns or self.by_name)

    @property
    def keys(self) -> set[str]:
        """The labels that patterns or the file can give."""
        return {key for _, it in self._patterns for key in it.groupindex}.union(*self.by_name.values())

    def for_new_run(self, run: Named) -> Labels:
        return self.fixed | self.matched(run)

    def matched(self, run: Named) -> Labels:
        """The labels that `--label-from` takes from a run's id or path."""
        labels: Labels = {}
        for subject, pattern in self._patterns:
            if match := pattern.search(run.source_run_id if subject == "run_id" else PurePath(run.path).as_posix()):
                labels |= {key: value for key, value in match.groupdict().items() if value}
        return labels

    def report_unmatched(self, runs: list[Named]) -> None:
        if self._patterns and (unmatched := [run.run_id for run in runs if not self.matched(run)]):
            notice(f"--label-from matches nothing in {counted(len(unmatched), 'run')}: {some(unmatched)}.")

    def listed(self, *tiers: Iterable[Named]) -> dict[str, Labels]:
        """The label file's labels, by `run_id`.

        Where runs share an id, the first tier that has it wins; in it, a run below the file's folder, else the last.
        """
        folder = self.file.absolute().parent if self.file else None
        listed: dict[str, Labels] = {}
        unresolved = dict(self.by_name)
        for tier in tiers if unresolved else ():
            candidates = defaultdict(list)
            for run in tier:
                for name in {run.run_id, run.source_run_id} & unresolved.keys():
                    candidates[name].append(run)
            for name, runs in candidates.items():
                nearby = [run for run in runs if folder in PurePath(run.path).parents]
                listed[(nearby or runs)[-1].run_id] = unresolved.pop(name)
        if unresolved:
            notice(f"{self.file} names {counted(len(unresolved), 'run')} not in the lake: {some(list(unresolved))}.")
        return listed


def stored_labels(transaction: Transaction, run_ids: Iterable[str]) -> defaultdict[str, Labels]:
    labels: defaultdict[str, Labels] = defaultdict(dict)
    if (run_ids := list(run_ids)) and transaction.snapshot.of("labels"):
        query = "select * from raw.labels where run_id in (select unnest(?::varchar[]))"
        for run_id, key, value in transaction.session.execute(query, [run_ids]).fetchall():
            labels[run_id][key] = value
    return labels


def store_labels(transaction: Transaction, before: Mapping[str, Labels], after: Mapping[str, Labels]) -> int:
    """Write the labels of the runs whose labels differ, and count those runs."""
    changed = {run_id: labels for run_id, labels in after.items() if labels != before.get(run_id, {})}
    rows = [(run_id, key, value) for run_id, labels in changed.items() for key, value in labels.items()]
    transaction.replace_rows("labels", ["run_id"], [(run_id,) for run_id in changed if before.get(run_id)], rows)
    return len(changed)


def _pattern(text: str) -> tuple[str, re.Pattern[str]]:
    subject, _, expression = text.partition("=")
    example = r"For example: --label-from 'run_id=(?P<case_id>.+)\.s(?P<seed>\d+)'"
    if subject not in ("run_id", "path"):
        raise RunlakeError(f'--label-from must start with "run_id=" or "path=", but got "{text}". {example}')
    try:
        # JavaScript's way of naming a group, (?<name>...), is taken too.
        pattern = re.compile(re.sub(r"(?<!\\)\(\?<(?=\w)", "(?P<", expression))
    except re.error as error:
        raise RunlakeError(f'"{expression}" is not a regular expression: {error}. {example}') from None
    if not pattern.groupindex:
        raise RunlakeError(f'"{expression}" has no named group, so it sets no label. {example}')
    return subject, pattern


def _read_label_file(path: Path) -> dict[str, Labels]:
    try:
        table = read_table(path, lambda columns: "run_id" in columns and len(columns) > 1)
        if table is None:
            raise BadTable("no header names the column run_id and a label; start with one like run_id,case_id,seed")
        by_name: dict[str, Labels] = {}
        for line, cells in table.rows:
            name = cells.pop("run_id")
            labels = {key: seed_text(value) if key == "seed" else value for key, value in cells.items() if value}
            if not name:
                raise BadTable("the row has no run_id; add it or delete the row", line)
            if by_name.setdefault(name, labels) != labels:
                raise BadTable(f'run "{name}" is listed twice, with different labels; delete one row', line)
    except BadTable as error:
        raise RunlakeError(f"{path}{f', line {error.line}' if error.line else ''}: {error}.") from None
    return by_name
