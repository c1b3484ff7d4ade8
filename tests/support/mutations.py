"""Damage inputs at random, from a seed, and check that a lake which was given them still answers.

`SOAK=1` makes many more mutants. `SOAK_SEED=n` makes others.
"""

import json
import os
import random
import re
from collections import defaultdict

from support.corpus import ROOT
from support.soak import SOAK

ROUNDS = range(8 if SOAK else 1)  # each is one load of many mutants, since a load costs far more than a mutant

# As JSON text, since some are no Python value's spelling.
ODD_VALUES = [
    *["null", "true", "false", "0", "-1", "1", "2", "0.5", "-0.0", "1e308", "-1e308", "1e400", "5e-324", "NaN"],
    *[str(number) for number in (2**31 - 1, 2**31, -(2**31), 2**40, 2**53 + 1, 2**63 - 1, -(2**63), 2**64, 10**40)],
    "9" * 5000,
    *['""', '" "', '"x"', '"12"', '"-1"', '"1e999"', '"nan"', '"infinity"', '"-infinity"', '"9223372036854775807"'],
    *['"0001-01-01T00:00:00.000Z"', '"9999-12-31T23:59:59.999-23:00"', '"290000-01-01"', '"290000-01-01 (BC)"'],
    *[r'"\u0000"', r'"\ud83d"', '"\ufdd0"', '"\ufdd0zzzz"', r'"a\nb\"\\"', '"\'; --%*[~#"', f'"{"x" * 70_000}"'],
    *["[]", "[null]", "[[]]", "[1,1]", '["x","x"]', '[["x",1]]', "[{}]", "[1e400]", "[4294967296]", "[1e308,1e308]"],
    *["{}", '{"":null}', '{"id":{}}', '{"a":1,"a":2}', r'{"\ud83d":1}', '{"9":1,"1":2}'],
    *["[" * depth + "]" * depth for depth in (230, 600, 900, 5000)],
    '{"a":' * 230 + "1" + "}" * 230,
    '{"a":' * 700 + "1" + "}" * 700,
]
_ODD_BYTES = [b"\0", b"\xff", b"\n", b"\r", b'"', b"\\", b",", b"{", b"}", b"[", b"]", b"-", b"e999", b"\xef\xbb\xbf"]
_MARK = "the place of an odd value"


def chance(*name):
    """A source of randomness that is the same for the same name."""
    return random.Random(f"{os.environ.get('SOAK_SEED', '')}{name}")


def mutated_bytes(data, rng):
    """The data with a bit flipped, a stretch lost, repeated or overwritten, something put in, or its end cut off."""
    if not data:
        return data
    start = rng.randrange(len(data))
    if rng.random() < 0.3:  # where formats keep their headers and directories
        start = rng.choice([start % 200, -1 - start % 200]) % len(data)
    end = start + rng.choice([1, 2, 4, 8, 64, 1000])
    before, stretch, after = data[:start], data[start:end], data[end:]
    return rng.choice([
        before + bytes([stretch[0] ^ 1 << rng.randrange(8)]) + stretch[1:] + after,
        before + after,
        before + stretch * 2 + after,
        before + rng.choice([bytes(len(stretch)), b"\xff" * len(stretch), rng.randbytes(len(stretch))]) + after,
        before + rng.choice(_ODD_BYTES) + stretch + after,
        before,
    ])  # fmt: skip


def mutated_json(documents, rng):
    """The documents as compact JSON with sorted keys, in which one field is lost, repeated or given an odd value.

    Every field is as likely as any other, however often it occurs. It changes in one place or in all.
    """
    documents = json.loads(json.dumps(documents))
    places = defaultdict(list)
    _collect(documents, (), places)
    chosen = places[rng.choice(list(places))]
    others = [holder[key] for holder, key in chosen]
    how = rng.choices(["odd", "lose", "repeat", "swap"], [14, 2, 1, 3])[0]
    for holder, key in reversed(chosen if rng.random() < 0.6 else [rng.choice(chosen)]):
        if how == "lose":
            del holder[key]
        elif how == "repeat" and isinstance(holder, list):
            holder.insert(key, holder[key])
        else:  # another place's value makes ids collide and links go round
            holder[key] = rng.choice(others) if how == "swap" else _MARK
    odd = rng.choice(ODD_VALUES)
    texts = (json.dumps(it, separators=(",", ":"), sort_keys=True, ensure_ascii=False) for it in documents)
    return [text.replace(f'"{_MARK}"', odd).encode(errors="backslashreplace") for text in texts]


def _collect(holder, field, places):
    """Note each member's place under its field: the keys that lead to it, and the kinds of record on the way."""
    is_object = isinstance(holder, dict)
    kind = is_object and next((holder[key] for key in ("type", "event", "key") if type(holder.get(key)) is str), "")
    for key, value in holder.items() if is_object else enumerate(holder):
        inner = (*field, kind if key != "state" else "", key if is_object else type(value))
        places[inner].append((holder, key))
        if isinstance(value, dict | list):
            _collect(value, inner, places)


def load_mutants(lake, folder, *flags):
    """Load a folder into one batch. Whatever is refused is refused by name, and nothing of it is quoted."""
    result = lake("ingest", folder, "--label", "suite=mutants", "--label", "batch=all", *flags, expect=None)
    reasons = lake.column("select reason from rejects")
    assert result.code == bool(reasons) and "Loaded " in result.stderr, result.stderr[-2000:]
    assert all(len(reason) > 15 and "CANARY" not in reason for reason in reasons), reasons
    return reasons


def check_answers(lake):
    """Every column of every core view can be computed, and the commands that judge a batch come to a verdict."""
    core = "".join(path.read_text() for path in sorted((ROOT / "sql/core").glob("*.sql")))
    views = re.findall(r"^create view (\w+) as", core, re.MULTILINE)
    hashes = " union all ".join(f"select '{view}' as name, max(hash(it)) as hash from {view} as it" for view in views)
    assert len(lake.rows(hashes)) == len(views) > 20
    assert len(lake("runs", "--format", "json").json) > 0
    assert len(lake.rows("from run_metrics")) == lake.value("select count(*) from raw.runs")
    assert "verdict" in lake("gate", "--suite", "mutants", expect=None).json
    audit = lake("audit", expect=None)
    assert audit.code != 1, audit.stderr
    for command in [("eval", "--all"), ("report", "--suite", "mutants", "-o", "report.html")] * SOAK:
        result = lake(*command, expect=None)
        assert result.code != 1, result.stderr
