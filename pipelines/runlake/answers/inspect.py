"""A run's projection at a seq, and the difference between two of them."""

import math
import re
from typing import Any

import msgspec

from runlake.answers.causes import explain
from runlake.answers.subject import Subject
from runlake.canonical import canonicalise
from runlake.errors import RunlakeError
from runlake.lake.projections import projection_digest
from runlake.lake.scopes import LAST_SEQ, Cut
from runlake.notices import notice

Seq = int | float | str
Answer = dict[str, Any]

_DECIMAL = re.compile(r"[+-]?(\d+\.?\d*([eE][+-]?\d+)?|\.\d+([eE][+-]?\d+)?|Infinity)")
_PREFIXED = re.compile(r"0([xX][0-9a-fA-F]+|[oO][0-7]+|[bB][01]+)")


def inspect(subject: Subject, at_seq: Seq | None, blocked_root: str | None, *, include_content: bool) -> Answer:
    cut = cut_at(subject, at_seq)
    (projection,) = _projections(subject, [cut], include_content=include_content)
    signature = _signature(subject)
    if not blocked_root:
        return projection | {"runlake": signature} if signature else projection
    found = subject.session.rows("from cc.blocked_root(?, ?)", [cut.run_id, blocked_root])
    causes = explain(subject, cut, blocked_root)
    return {"projection": projection, "blockedRoot": found[0] if found else None, "runlake": causes | signature}


def diff(subject: Subject, from_seq: Seq, to_seq: Seq) -> Answer:
    cuts = [Cut(subject.run.run_id, _whole_seq(seq), alias) for alias, seq in [("from", from_seq), ("to", to_seq)]]
    answer: Answer = {"schema": "chainlesschain.graph-trace-diff/v1"}
    for side, projection in zip(["from", "to"], _projections(subject, cuts, include_content=False), strict=True):
        answer[side] = {key: projection[key] for key in ("runId", "throughSeq", "projectionDigest")}
    answer |= {"nodes": [], "artifacts": []}
    for row in subject.session.rows("from cc.diff('from', 'to')"):
        answer[row["section"]].append({"id": row["id"], **_sides(row)})
    return answer | {"runlake": _changes(subject, *cuts) | _signature(subject)}


def cut_at(subject: Subject, seq: Seq | None, alias: str | None = None) -> Cut:
    """The run up to a seq; all of it if none is given."""
    return Cut(subject.run.run_id, LAST_SEQ if seq is None or seq == "" else _whole_seq(seq), alias)


def _signature(subject: Subject) -> Answer:
    """Nothing, for a source whose logs are never signed."""
    session, run = subject
    (state,) = session.column("select internal.signature_of(?, ?, ?)", [run.source, run.first_hash, run.head_hash])
    return {"signature": state} if state else {}


def _changes(subject: Subject, start: Cut, end: Cut) -> Answer:
    """The full diff. The later of the two cuts holds the whole history between them."""
    later = max(start, end, key=lambda cut: cut.seq)
    rows = subject.session.rows("from run_diff(?, ?, ?)", [later.alias, start.seq, end.seq])
    return {"changes": [row | _sides(row) for row in rows]}


def _sides(row: Answer) -> Answer:
    return {side: _decoded(row[side] or "null") for side in ("before", "after")}


def _decoded(text: str) -> Any:
    try:
        canonicalise(text)  # which also meets an integer that Python holds and a double does not
        return msgspec.json.decode(text)
    except ValueError:
        raise RunlakeError("The run holds a number that is too large for a double. Read it with: runlake sql") from None


def _projections(subject: Subject, cuts: list[Cut], *, include_content: bool) -> list[Answer]:
    session, run = subject
    session.narrow(cuts)
    session.tabulate("cc.parts")
    query = "select run_id, projection from cc.projections(?)"
    shown = dict(session.execute(query, ["whole" if include_content else "kept"]).fetchall())
    projections = []
    for cut in cuts:
        name = cut.alias or cut.run_id
        if name not in shown:
            where = (
                "yet" if cut.seq >= run.head_seq else f"at or before seq {cut.seq}; try one from 2 to {run.head_seq}"
            )
            raise RunlakeError(f'Run "{run.run_id}" has no snapshot {where}.')
        projection = _decoded(shown[name])
        has_content = projection["throughSeq"] <= run.content_seq
        reload = f"runlake ingest --include-content {run.path}"
        if include_content and not has_content:
            raise RunlakeError(f'The lake holds no content for run "{run.run_id}". Add it with: {reload}')
        # Upstream hashes the decisions and nonces that we withhold; all else is the same.
        if include_content or not projection["humanTasks"]:
            digest = projection_digest(shown[name])
        elif has_content:
            digest = projection_digest(dict(session.execute(query, ["redacted"]).fetchall())[name])
        elif _is_head(subject, cut):
            digest = run.projection_digest or ""
        else:
            notice(
                f"projectionDigest is null: it covers decisions and nonces that were not stored. To get it: {reload}"
            )
            digest = ""
        projections.append(projection | {"projectionDigest": digest or None})
    return projections


def _is_head(subject: Subject, cut: Cut) -> bool:
    """Whether only records that no projection shows come after the cut."""
    if cut.seq >= subject.run.head_seq:
        return True
    return not subject.session.column("from cc.later_records(?, ?) limit 1", [cut.run_id, cut.seq])


def _whole_seq(seq: Seq) -> int:
    """Upstream reads a seq as JavaScript reads a number: `2.9`, `0x3`, `1e9` and `Infinity` all work."""
    text = str(seq).strip().replace("inf", "Infinity") if not isinstance(seq, str) else seq.strip()
    if not (_DECIMAL.fullmatch(text) or _PREFIXED.fullmatch(text)):
        raise RunlakeError(f'"{seq}" is not a sequence number. Give a whole number from 2 up.')
    number = int(text, 0) if _PREFIXED.fullmatch(text) else float(text)
    return math.floor(max(0, min(number, LAST_SEQ)))
