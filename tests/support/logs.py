"""Make GraphRun logs: good ones with the Recorder, odd ones by editing records and sealing the chain again."""

import hashlib
import json
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta

from runlake.record import Node, Recorder
from runlake.record.log import canonical_json

CANARY = "SECRET-CANARY"
START = datetime(2026, 3, 1, 2, 0, tzinfo=UTC)
DATABASE_TABLES = """
    create table cc_rollout_meta (key text primary key, value text not null);
    create table cc_rollout_events (
        thread_id text, event_seq integer, idempotency_key text, event_json text, primary key (thread_id, event_seq)
    );
    insert into cc_rollout_meta values ('schema_version', '1');
"""


class Clock:
    """It moves only when told to."""

    def __init__(self, now=START):
        self.now = now

    def __call__(self):
        return self.now

    def advance(self, ms):
        self.now += timedelta(milliseconds=ms)


def record(store, run_id, *, ok=True, start=START, case="job", tokens=100, ms=1000, retries=0, metadata=None):
    """A run of `plan` then `build`, with a message, an artifact and an effect. Returns its log's path."""
    clock = Clock(start)
    nodes = [Node("plan"), Node("build", ["plan"], retry_limit=retries, effect_class="external")]
    metadata = metadata or {"title": CANARY}
    with Recorder(store, run_id, nodes, definition_id=case, metadata=metadata, clock=clock, durable=False) as run:
        with run.attempt("plan") as attempt:
            clock.advance(100)
            attempt.artifact("spec", b"spec", consumers=["build"])
            attempt.send("builder", {"text": CANARY})
        run.receive("builder")
        for _ in range(retries):
            with run.attempt("build", "builder") as attempt:
                clock.advance(50)
                attempt.fail("flaked")
        with run.attempt("build", "builder") as attempt:
            clock.advance(ms)
            attempt.use(tokens=tokens, cost_usd=tokens / 1000)
            with attempt.effect("ext:build", {"token": CANARY}):
                pass
            if not ok:
                attempt.fail("it broke")
    return run.path


def records_of(path):
    return [json.loads(line) for line in path.read_bytes().split(b"\n") if line]


def states(records):
    """The snapshots of some records, to edit in place."""
    return [it["payload"]["state"] for it in records if isinstance(it["payload"], dict) and "state" in it["payload"]]


def seal(path, records):
    """Write records with fresh numbers and hashes, spelt as upstream spells them."""
    lines, previous = [], None
    for seq, record in enumerate(records, 1):
        record = {key: value for key, value in record.items() if key != "hash"}
        record |= {"event_seq": seq, "prev_hash": previous}
        previous = record["hash"] = "sha256:" + hashlib.sha256(canonical_json(record)).hexdigest()
        members = (canonical_json(key) + b":" + canonical_json(value) for key, value in record.items())
        lines.append(b"{" + b",".join(members) + b"}\n")
    path.write_bytes(b"".join(lines))
    return path


def unsealed(path, thread):
    """A log's records, with marks for their thread and for the hash before."""
    marks = {"thread_id": thread, "prev_hash": "PREVIOUS"}
    return [{key: value for key, value in it.items() if key != "hash"} | marks for it in records_of(path)]


def sealed(texts):
    """Lines whose hashes hold over their bytes, whatever those are."""
    previous = b"null"
    for text in texts:
        linked = text.replace(b'"PREVIOUS"', previous)
        previous = b'"sha256:%s"' % hashlib.sha256(linked).hexdigest().encode()
        yield linked[:-1] + b',"hash":' + previous + b"}"


def write_database(path, threads):
    """A SQLite store of these lines, by thread."""
    rows = ((thread, seq, line) for thread, lines in threads.items() for seq, line in enumerate(lines, 1))
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript("pragma page_size = 1024; pragma synchronous = off;" + DATABASE_TABLES)
        database.executemany("insert into cc_rollout_events values (?, ?, null, cast(? as text))", rows)
    return path


def edit(path, change):
    """Apply `change` to a log's list of records, and keep its chain valid."""
    records = records_of(path)
    change(records)
    return seal(path, records)


def keep_lines(path, count, *, torn=False):
    """Cut a log short, as if its writer were still going. Returns the whole log, to put back later."""
    whole = path.read_bytes()
    lines = whole.splitlines(keepends=True)
    path.write_bytes(b"".join(lines[:count]) + (lines[count][:200] if torn else b""))
    return whole


def corrupt(path, line=4):
    """Change a line without mending its hash. Returns the good log."""
    whole = path.read_bytes()
    lines = whole.splitlines(keepends=True)
    lines[line - 1] = lines[line - 1].replace(b'"item_id":null', b'"item_id":"x"')
    path.write_bytes(b"".join(lines))
    return whole
