"""Damaged bundles beside a sound one. Each loads or is refused, and every `graph` command answers or says why not."""

import base64
import gzip
import hashlib
import json
import re
from itertools import cycle

import pytest
import zstandard

from support.bundles import sample, write_bundle, write_team_bundle
from support.corpus import needs_corpus
from support.mutations import ROUNDS, chance, check_answers, load_mutants, mutated_bytes, mutated_json
from support.soak import SOAK

COUNT = 150 if SOAK else 40
COMMANDS = [
    "verify", "lens --detail raw", "explain --file calculator.py", "trajectories", "trace", "log", "objects",
    "lens --lens process", "explain --tool-call tool-08f23abd62bf", "materialize -o objects",
]  # fmt: skip


def opened(path):
    """A bundle with a mark in place of each payload and each blob, and those as documents of their own."""
    bundle, inner = json.loads(path.read_text()), []
    for row in bundle["events"]:
        inner.append(json.loads(row["payload"]))
        row["payload"] = f"<payload {len(inner)}>"
    for row in bundle["object_blobs"] or []:
        inner.append(json.loads(base64.b64decode(row["content_b64"])))
        row["content_b64"] = f"<blob {len(inner)}>"
    text = json.dumps(bundle).replace(f'"{bundle["run_id"]}"', '"<run>"')
    for row in bundle["object_blobs"] or []:
        text = text.replace(row["hash"], row["content_b64"].replace("blob", "hash"))
    return [json.loads(text), *inner]


def closed(texts, run_id):
    """The marks filled in, so that object hashes hold whatever the objects have become."""
    spellings = {
        b"payload": lambda text: json.dumps(text.decode())[1:-1].encode(),
        b"blob": base64.b64encode,
        b"hash": lambda text: b"sha256:" + hashlib.sha256(text).hexdigest().encode(),
    }
    bundle = texts[0].replace(b"<run>", run_id.encode())
    return re.sub(rb"<(payload|blob|hash) (\d+)>", lambda mark: spellings[mark[1]](texts[int(mark[2])]), bundle)


@needs_corpus
@pytest.mark.parametrize("number", ROUNDS)
def test_a_mutant_loads_or_is_refused(lake, store, number):
    rng = chance("bundles", number)
    paths = [write_team_bundle(store), *map(sample, ["bugfix", "fanout", "falco", "oddfiles"])]
    originals = list(map(opened, paths))
    for mutant in range(COUNT):
        data = closed(mutated_json(rng.choice(originals), rng), f"mutant-{mutant}")
        if mutant % 5 == 0:
            data = mutated_bytes(rng.choice([bytes, gzip.compress, zstandard.compress])(data), rng)
        (store / f"{mutant}.forensics.json").write_bytes(data)
    assert 0 < len(load_mutants(lake, store, "--include-content")) < COUNT
    check_answers(lake)

    loaded, commands = lake.column("select run_id from runs where run_id like 'mutant-%'"), cycle(COMMANDS)
    for run_id in loaded if SOAK else loaded[: len(COMMANDS)]:
        for _ in range(3 if SOAK else 1):
            result = lake("graph", *next(commands).split(), "--run", run_id, "--include-content", expect=None)
            assert result.code == 0 or re.search("verify failed|has no rollouts", result.stderr), result.stderr


def test_limits_refuse_a_bundle_by_name(lake, store, monkeypatch):
    monkeypatch.setattr("runlake.sources.limits.MOST_DECOMPRESSED_BYTES", 2**20)
    sound = write_bundle(store).read_bytes()
    large = sound + b" " * 2**20
    bundles = {
        "deep": sound.replace(b'"rollouts": null', b'"rollouts": ' + b"[" * 10**6),
        "gzip": gzip.compress(large),
        "plain": large,
        "zstd": zstandard.compress(large),
    }
    for name, data in bundles.items():
        (store / f"{name}.forensics.json").write_bytes(data)
    lake("ingest", store, expect=1)
    reasons = lake.column("select reason from rejects order by path")
    assert [re.search("nested deeper|unpacks to more", it)[0] for it in reasons] == [
        "nested deeper",
        *["unpacks to more"] * 3,
    ]
    assert lake.column("select run_id from runs") == ["run-1"]
