"""The files that `fanfold trace` writes, and those that it refuses to."""

import json
from collections import Counter, defaultdict
from decimal import Decimal

import jsonschema
import pytest
from report_support import MIXTURE, nanoseconds, record, rows_of

ONE_REGION = "begin(define('x'), 1), end(define('x'), 2)"


def phase(letters, **fields):
    return {"properties": {"ph": {"enum": list(letters)}, **fields}, "required": list(fields)}


CHROME_EVENT = {
    "type": "object",
    "required": ["name", "ph", "ts", "pid", "tid"],
    "properties": {
        "name": {"type": "string"},
        "ts": {"type": "number", "minimum": 0},
        "pid": {"type": "integer"},
        "tid": {"type": "integer"},
        "args": {"type": "object"},
    },
    "anyOf": [
        phase("X", dur={"type": "number", "minimum": 0}),
        phase("be", cat={"type": "string"}, id={"type": "string"}),
        phase("i", s={"enum": ["t", "p", "g"]}),
        phase("C", args={"minProperties": 1, "additionalProperties": {"type": "number"}}),
        phase("M", name={"enum": ["process_name", "thread_name"]}, args={"required": ["name"]}),
    ],
}


@pytest.mark.parametrize("settings", [{}, {"zero": 1_000_000_000}, {"zero": 3_999_999_999}])
def test_perfetto_json_is_valid_nests_and_holds_every_region(fanfold, tmp_path, settings):
    record(fanfold, tmp_path / "t", MIXTURE, **settings)
    text = fanfold("trace", "t", "--perfetto", "-", "--regions", "csv").stdout
    whole = json.loads(text, parse_float=Decimal)
    events = whole["traceEvents"]
    jsonschema.validate(events, {"type": "array", "items": CHROME_EVENT})
    assert {event["ph"] for event in events} == set("XbeiCM")
    assert {event["tid"] for event in events} == {event["tid"] for event in events if event["ph"] == "M"}

    spans, enclosing, begun = [], defaultdict(list), {}
    for event in events:
        if event["ph"] == "X":
            start, end = event["ts"], event["ts"] + event["dur"]
            ends = enclosing[event["tid"]] = [other for other in enclosing[event["tid"]] if other > start]
            assert all(end <= other for other in ends)
            assert event["name"] != "job"
            ends.append(end)
            spans.append((event["name"], start, end))
        elif event["ph"] == "b":
            assert begun.setdefault(event["id"], event) is event
        elif event["ph"] == "e":
            spans.append((event["name"], begun.pop(event["id"])["ts"], event["ts"]))
    assert not begun
    origin = int(whole["otherData"]["origin_ns"])
    assert (origin != 0) == bool(settings) or origin < 0
    assert Counter((name, start * 1000 + origin, end * 1000 + origin) for name, start, end in spans) == Counter(
        (row["region"], nanoseconds(row["start_time"]), nanoseconds(row["end_time"]))
        for row in rows_of(tmp_path / "csv/trace.rank.0.csv")
    )


def test_each_restart_has_its_own_files_with_melissas_columns(fanfold, tmp_path):
    for _ in range(2):
        record(fanfold, tmp_path / "t", ONE_REGION, rank=3, role="runner")
    assert fanfold("trace", "t", "--events", "a/b", "--regions", "a/b").stdout == ""
    headers = {file.name: file.read_text().splitlines()[0] for file in (tmp_path / "a/b").iterdir()}
    assert len(headers) == 5
    for name in "runner.3.csv", "runner-restart1.3.csv":
        assert headers[f"trace.{name}"].startswith("rank,start_time,end_time,region,parameter_open,parameter_close,")
        assert headers[f"timing-events.{name}"].startswith("time first event (ms),event,parameter,")


def test_nothing_is_written_if_an_output_is_in_the_way(fanfold, tmp_path):
    record(fanfold, tmp_path / "t", ONE_REGION)
    (tmp_path / "csv").mkdir()
    for name in "trace.rank.0.csv", "trace.rank.9.csv":
        (tmp_path / "csv" / name).write_text("old")
    words = "trace", "t", "--perfetto", "p.json", "--regions", "csv"
    assert "`csv/trace.rank.0.csv` already exists" in fanfold(*words, status=2).stderr
    assert not (tmp_path / "p.json").exists()

    assert "also holds 1 file not of this trace, such as `trace.rank.9.csv`" in fanfold(*words, "--overwrite").stderr
    assert len(rows_of(tmp_path / "csv/trace.rank.0.csv")) == 1
    assert (tmp_path / "csv/trace.rank.9.csv").read_text() == "old"


def test_bad_usage_names_its_cause(fanfold, tmp_path):
    record(fanfold, tmp_path / "t", ONE_REGION)
    (own,) = (tmp_path / "t").glob("*.fftrace")
    (tmp_path / "empty").mkdir()
    (tmp_path / "file").touch()
    for words, cause in [
        (["missing"], "`missing`"),
        (["empty"], "`empty` holds no trace"),
        (["t", "--json", "--perfetto", "-"], "--perfetto and --json cannot share standard output"),
        (["t", "--events", "-"], "needs a folder"),
        (["t", "--regions", "file"], "cannot make the folder `file`"),
        (["t", "--perfetto", "missing/p.json"], "`missing/p.json`"),
        (["t", "--perfetto", ""], "--perfetto"),
        (["t", "--perfetto", own, "--overwrite"], "the trace itself and --perfetto cannot share"),
    ]:
        assert cause in fanfold("trace", *words, status=2).stderr
    assert "cannot write" in fanfold("trace", "t", "--perfetto", "/dev/full", status=1).stderr
