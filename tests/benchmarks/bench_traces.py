"""Large OTLP and Inspect inputs, made by repeating the corpus's traces and samples under new ids."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

from benchmarks.harness import in_turn, run, runlake, show, show_within
from support.corpus import SHARED
from support.evals import members, write_zip

# Only decompress and parse, in one process.
PARSE_LINES = "import json, sys\nfor line in open(sys.argv[1], 'rb'): json.loads(line)"
EACH_MEMBER = """
import json, struct, sys, zipfile, zstandard
def each_member(path):
    file, unpack = open(path, "rb"), zstandard.ZstdDecompressor().decompress
    for member in zipfile.ZipFile(path).infolist():
        file.seek(member.header_offset + 26)
        file.seek(sum(struct.unpack("<HH", file.read(4))), 1)
        yield member.filename, json.loads(unpack(file.read(member.compress_size), member.file_size))
"""
PARSE_MEMBERS = EACH_MEMBER + "for _ in each_member(sys.argv[1]): pass"


def write_traces(path, copies=600):
    text = b"".join(it.read_bytes() for it in sorted((SHARED / "corpus/otlp").glob("*/traces.jsonl")))
    between_ids = re.split(rb'(?<="traceId":")[^"]{8}', text)
    with path.open("wb") as file:
        for copy in range(copies):
            file.write(f"{copy:08x}".encode().join(between_ids))


def _baseline():
    exec(EACH_MEMBER, namespace := {})
    log = dict(namespace["each_member"](SHARED / "corpus/evals/inspect-mock/baseline.eval"))
    return log["header.json"], [it for name, it in log.items() if name.startswith("samples/")]


def write_samples(path, cases=2000, epochs=10):
    header, samples = _baseline()
    header["eval"]["dataset"]["sample_ids"], header["eval"]["config"]["epochs"] = list(range(cases)), epochs
    copies = (
        samples[number % len(samples)] | {"id": number // epochs, "epoch": number % epochs + 1}
        for number in range(cases * epochs)
    )
    write_zip(path, members(header, copies))


def write_long_sample(path, events=40_000):
    header, samples = _baseline()
    header["eval"]["dataset"]["sample_ids"], header["eval"]["config"]["epochs"] = [1], 1
    own = max((it["events"] for it in samples), key=len)
    first = next(place for place, event in enumerate(own) if event["event"] == "model")
    turn = json.dumps(own[first : first + 4])  # a model call, and a tool call in its span
    turns = [it for _ in range((events - len(own)) // 4 + 1) for it in json.loads(turn)]
    long = samples[0] | {"id": 1, "epoch": 1, "events": own[:first] + turns + own[first:]}
    write_zip(path, members(header, [long]))


def _timed(folder, name, write, parse):
    path, lake = folder / name, folder / "lake"
    # In a process of its own, or this one's memory would count as that of every child.
    subprocess.run([sys.executable, "-m", __name__, write.__name__, path], check=True)

    def cold():
        shutil.rmtree(lake, ignore_errors=True)
        return run(runlake("ingest", path, "--lake", lake))

    timed = in_turn(parse=lambda: run([sys.executable, "-c", parse, path]), cold=cold)
    path.unlink()
    return timed


def measure(folder):
    timed = _timed(folder, "traces.jsonl", write_traces, PARSE_LINES)
    show_within("OTLP, 9,000 traces in one file: `ingest`", timed["cold"], "parse", timed["parse"], times=3)
    timed = _timed(folder, "samples.eval", write_samples, PARSE_MEMBERS)
    show_within("Inspect, 20,000 samples: `ingest`", timed["cold"], "parse", timed["parse"], times=3)
    timed = _timed(folder, "long.eval", write_long_sample, PARSE_MEMBERS)
    cold, parse = timed["cold"], timed["parse"]
    show(
        "Inspect, one sample of 40,000 events: `ingest`",
        f"{cold.seconds:.2f} s, {cold.peak_mb:.0f} MB",
        f"parse {parse.seconds:.2f} s",
        f"{cold.seconds / parse.seconds:.1f} ×",
        "500 MB",
        met=cold.peak_mb < 500,
    )


if __name__ == "__main__":
    globals()[sys.argv[1]](Path(sys.argv[2]))
