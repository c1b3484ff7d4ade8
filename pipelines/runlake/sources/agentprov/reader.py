"""Check one bundle on its original bytes, and turn it into a run.

The bundle's events are the run's events. Its other rows are changes, of a kind named after their table.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import msgspec

from runlake import canonical
from runlake.errors import RunlakeError
from runlake.sources import limits
from runlake.sources.agentprov import objects, tables
from runlake.sources.agentprov.files import BadBundle, Bundle, Checks, unpacked
from runlake.sources.agentprov.objects import Fact, sha256
from runlake.sources.agentprov.payloads import facts_of
from runlake.sources.agentprov.signature import NotWhatWasSigned, signature_steps
from runlake.sources.agentprov.tables import WITHHELD, Row, Sections, as_json, json_object, member, rows_of
from runlake.sources.model import Change, Content, Event, Log, Refusal, Run

_SCHEMA = "agentprovenance.forensics_bundle/v1"
_BATCH_SCHEMA = "agentprovenance.batch_forensics_bundle/"
_SINCE_V0_4 = {"rollouts", "tool_calls", "fork_attempts", "execution_context_bindings", "object_blobs"}
_AFTER_V0_4 = {"agents", "agent_context_entries", "intent_diffs", "telemetry_batch_records"}
_ORPHAN_DECISION = "orphan_lifecycle_decision"
_COLUMN_AT_FAULT = re.compile(r"\.([a-z_]+)`$")


def read(log: Log, fields: Mapping[str, str]) -> Run | Refusal:
    checks = log.checks if isinstance(log, Bundle) else Checks()
    run_id = None
    try:
        data = unpacked(Path(log.path))
        with ThreadPoolExecutor(1) as other_core:
            hashing = other_core.submit(canonical.digest, data)
            sections = _sections(data)
        run_id = _run_id(sections)
        digest = hashing.result()
        steps = signature_steps(Path(log.path), digest, checks)
        run = Run(run_id, log_bytes=log.size)
        _Filler(run, sections, digest, with_content=checks.with_content).fill(steps)
        run.labels = {label: value for label, field in fields.items() if (value := _text(sections, field))}
    except NotWhatWasSigned as error:
        return Refusal(str(error), source_run_id=run_id, first_hash=error.signed_digest)
    except RunlakeError as error:
        return Refusal(str(error), source_run_id=run_id)
    except RecursionError:
        return Refusal(str(limits.TooDeep()), source_run_id=run_id)
    except ValueError as error:
        column = _COLUMN_AT_FAULT.search(str(error))
        what = f"a row's {column[1]} has the wrong type" if column else "one of its tables is not a list of rows"
        return Refusal(f"{what}; export the bundle again", source_run_id=run_id)
    return run


def _sections(data: bytes) -> Sections:
    decode = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode
    try:
        try:
            return decode(data)
        except msgspec.DecodeError as error:
            if "surrogate" not in str(error) and "escape" not in str(error):
                raise
            return decode(tables.without_lone_surrogates(data))
    except ValueError as error:
        cause = "truncated: its JSON ends early" if "truncated" in str(error) else "not a valid JSON object"
        raise BadBundle(f"the bundle is {cause}; copy or export it again") from None


def _text(sections: Sections, key: str) -> str:
    value = msgspec.json.decode(sections[key]) if key in sections else None
    return value if isinstance(value, str) else ""


def _run_id(sections: Sections) -> str:
    schema = _text(sections, "schema_version")
    if schema.startswith(_BATCH_SCHEMA):
        raise BadBundle("it is a batch bundle, which only points to run bundles; ingest those files instead")
    if schema != _SCHEMA:
        raise BadBundle(f"its schema_version is not {_SCHEMA}; check that it is a run's bundle")
    if not (run_id := _text(sections, "run_id").strip()):
        raise BadBundle("the bundle has no run_id; export it again")
    return run_id


class _Filler:
    def __init__(self, run: Run, sections: Sections, digest: str, *, with_content: bool) -> None:
        self._run, self._sections, self._digest, self._with_content = run, sections, digest, with_content
        self._rows = tables.Tables(sections)

    def fill(self, signature: list[str]) -> None:
        run, rows = self._run, self._rows
        blob_rows = rows_of(self._sections, "object_blobs")
        blobs = objects.checked_blobs(blob_rows)
        self._add(objects.object_facts(run.source_run_id, rows, blobs))
        self._add(objects.snapshot_files(rows_of(self._sections, "snapshot_files")))
        self._add(self._plain_rows())
        self._add_events()
        if self._with_content:
            run.content += [Content(1, "blob", row["hash"], as_json(row["content_b64"])) for row in blob_rows]
            evidence = enumerate(rows["evidence_events"])
            run.content += [Content(1, "evidence", str(place), as_json(row["payload"])) for place, row in evidence]

        exported_at = _text(self._sections, "exported_at") or None
        starts = (row["created_at"] for table in ("rollouts", "sessions", "events") for row in rows[table])
        run.started_at = min(filter(None, starts), default=exported_at)
        rows.clear()  # to make room for the longest tables
        header = {table: self._add_packs(table) for table in ("graph_edges", "evidence_events")}
        age = {"is_early": _SINCE_V0_4.isdisjoint(self._sections), "is_later": bool(_AFTER_V0_4 & set(self._sections))}
        envelope = as_json(header | age)
        run.events.append(Event(len(run.events) + 1, "bundle.exported", exported_at, self._digest, None, envelope))
        for step in signature:
            step_hash = canonical.digest(f"{self._digest} {step}".encode())
            run.events.append(Event(len(run.events) + 1, step, None, step_hash, None, "{}"))

    def _add_packs(self, table: str) -> int:
        """Returns how many rows the table has."""
        places = range(0)
        for places, pack in tables.packs_of(self._sections, table):
            self._run.changes.append(Change(1, table, f"{places.start:09}", places.start, pack))
        return places.stop

    def _add(self, facts: Iterable[Fact]) -> None:
        for kind, body, whole in facts:
            position = len(self._run.changes)  # ids repeat in a damaged bundle, and some rows have none
            self._run.changes.append(Change(1, kind, f"{position:09}", position, as_json(body)))
            if self._with_content and whole and whole != body:
                self._run.content.append(Content(1, kind, f"{position:09}", as_json(whole)))

    def _plain_rows(self) -> Iterator[Fact]:
        results = {row["artifact_result"] for row in self._rows["fork_attempts"]}
        for table in tables.PLAIN_TABLES:
            for row in self._rows[table]:
                kept: Row = {}
                if table == "fork_attempts":
                    kept["workspace_digest"] = sha256(row["workspace_path"].encode())
                elif table == "tool_calls" and row["result_ref"] in results:
                    kept["result_ref"] = row["result_ref"]  # the name of a node; any other may be an error's text
                yield Fact(table, tables.withheld(table, row) | kept, row | kept)
        for row in self._rows["telemetry_batch_records"]:
            listed = member(json_object(f'{{"ids":{row["event_ids_json"]}}}'), "ids", list)
            yield Fact("batch_events", {"id": row["id"], "event_ids": list(map(str, listed))})
        has_orphans = re.search(_ORPHAN_DECISION.encode(), self._sections.get("evidence_events", b""))
        for row in self._rows["evidence_events"] if has_orphans else []:
            if row["event_type"] == _ORPHAN_DECISION:
                payload = json_object(row["payload"])
                said = {"pid": member(payload, "pid", int), "decision_id": member(payload, "policy_decision_id", str)}
                yield Fact("orphan_decisions", {"evidence_id": row["id"]} | said)

    def _add_events(self) -> None:
        attempt_ids = sorted({row["id"] for row in self._rows["fork_attempts"]} - {""}, key=len, reverse=True)
        attempts_in = re.compile("|".join(map(re.escape, attempt_ids)) or "$^.").findall
        for seq, row in enumerate(self._rows["events"], 1):
            facts, command = facts_of(row)
            payload = row["payload"]
            details = row | facts
            details["payload"] = WITHHELD if payload else ""
            details["attempt_ids"] = attempts_in(payload)
            event_type, created_at = details.pop("event_type"), details.pop("created_at")
            kept = as_json({name: value for name, value in details.items() if value})
            self._run.events.append(Event(seq, event_type, created_at, self._digest, kept, "{}"))
            if self._with_content:
                self._run.content.append(Content(seq, "event", "", as_json({"payload": payload, "command": command})))
