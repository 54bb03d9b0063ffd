"""What `fanfold trace` says, checked against the raw events."""

import csv
import io
import json
from collections import defaultdict

import numpy as np
import pytest
from report_support import MIXTURE, nanoseconds, record, rows_of, start

ODD_NAME = 'a,"b"\n\x1b[2J\x9b\u202e\\é'


def events_of(folder, file):
    meanings = {
        code[kind]: (code, kind)
        for code in rows_of(folder / "event-codes.csv")
        for kind in ("begin", "end", "point", "counter")
    }
    for row in rows_of(folder / file):
        yield nanoseconds(row["time first event (ms)"]), *meanings[row["event"]], int(row["parameter"]), row["thread"]


def replay(events):
    """The finished regions, the begins left open, and the threads' time by the state that they were in."""
    regions, opened, last_time, spent = [], [], {}, defaultdict(int)
    for time, code, kind, parameter, thread in events:
        own = [other for _, other, _, its in opened if its == thread and other["matched"] == "0"]
        state = "untraced" if not own else "idle" if own[-1]["waiting"] == "1" else "busy"
        spent[state] += time - last_time.get(thread, time)
        last_time[thread] = time
        if kind == "begin":
            opened.append((time, code, parameter, thread))
        elif kind == "end":
            place, value = (2, parameter) if code["matched"] == "1" else (3, thread)
            began = next(other for other in reversed(opened) if other[1] is code and other[place] == value)
            opened.remove(began)
            regions.append((began[0], time, code["name"], began[2], parameter, began[3]))
    return regions, opened, spent


def test_regions_and_metrics_agree_with_the_raw_events(fanfold, tmp_path):
    for rank in range(2):
        record(fanfold, tmp_path / "t", MIXTURE, rank=rank)
    done = fanfold("trace", "t", "--events", "csv", "--regions", "csv", "--json")
    assert done.stderr == ""
    metrics = json.loads(done.stdout)
    finished, unfinished, amounts, values = (defaultdict(list) for _ in range(4))
    for rank, process in enumerate(metrics["processes"]):
        events = list(events_of(tmp_path / "csv", f"timing-events.rank.{rank}.csv"))
        assert [event[0] for event in events] == sorted(event[0] for event in events)
        regions, opened, spent = replay(events)
        rows = rows_of(tmp_path / f"csv/trace.rank.{rank}.csv")
        assert {row["rank"] for row in rows} == {str(rank)}
        written = [
            (nanoseconds(start), nanoseconds(end), name, int(opening), int(closing), thread)
            for _, start, end, name, opening, closing, flag, thread, _ in map(dict.values, rows)
            if flag == "0"
        ]
        assert sorted(written) == sorted(regions)
        assert len(rows) - len(written) == len(opened) == len(process["open"]) > 0
        for state, time in spent.items():
            assert process[state] == pytest.approx(time / sum(spent.values()))

        role = defaultdict(lambda: "helper", {str(process["pid"]): "rank"})
        for began, ended, name, _, closing, thread in regions:
            finished[name, role[thread]].append((ended - began) / 1e9)
            amounts[name, role[thread]].append(closing)
        for began, code, _, thread in opened:
            unfinished[code["name"], role[thread]].append(process["last_seen"] - began / 1e9)
        for _, code, kind, parameter, thread in events:
            if kind in ("point", "counter"):
                values[code["name"], role[thread] if kind == "point" else "rank"].append(parameter)

    assert [len(metrics[kind]) for kind in ("regions", "points", "counters")] == [8, 2, 1]
    for row in metrics["regions"]:
        key = row["name"], row["role"]
        assert (row["count"], row["unfinished"]) == (len(finished[key] + unfinished[key]), len(unfinished[key]))
        assert row["total"] == pytest.approx(np.sum(finished[key] + unfinished[key]))
        assert [row["p50"], row["p99"]] == pytest.approx(np.percentile(finished[key], [50, 99]))
        assert row["amount"] == (sum(amounts[key]) if row["name"] == "load" else None)
    for row in metrics["points"]:
        given = values[row["name"], row["role"]]
        assert row["per_second"] == pytest.approx(len(given) / metrics["seconds"])
        assert row["amount_per_second"] == pytest.approx(sum(given) / metrics["seconds"])
    for row in metrics["counters"]:
        given = values[row["name"], row["role"]]
        assert (row["least"], row["most"], row["last"]) == (min(given), max(given), given[-1])


def test_says_what_a_rank_is_doing_and_then_what_it_died_in(fanfold, tmp_path):
    program = """
    begin(define("cycle"), 3), begin(define("job", MATCHED), 41), begin(define("solve"), 7)
    on_thread("head", lambda: point(define("hit"), 5))
    wait_for_test()
    """
    with start(fanfold, tmp_path / "t", program, rank=2, role="runner") as process:
        assert process.stdout.readline() == b"ready\n"
        running = fanfold("trace", "t").stdout
        process.kill()
    dead = fanfold("trace", "t").stdout
    assert f"runner 2 is running (pid {process.pid} " in running
    assert f"runner 2 died (pid {process.pid} " in dead
    for summary in running, dead:
        assert f"thread {process.pid}: in `cycle` (3) for " in summary
        assert "s > `solve` (7) " in summary
        assert "in flight: `job` (41) for " in summary
        assert "(head): in no region; its last event was the point `hit` (5), " in summary

    rows = list(csv.DictReader(io.StringIO(fanfold("trace", "t", "--regions", "-").stdout)))
    assert [(row["region"], row["parameter_close"], row["unfinished"], row["role"]) for row in rows] == [
        (name, "", "1", "runner") for name in ("cycle", "job", "solve")
    ]


def test_exit_statuses_and_ends_without_a_begin(fanfold, tmp_path):
    record(fanfold, tmp_path / "t", "end(define('x')), end(define('x')), sys.exit(7)", status=7)
    done = fanfold("trace", "t")
    assert "rank 0 ended with exit status 7." in done.stdout
    assert done.stderr == "fanfold: warning: `x` has 2 ends with no begin, first on rank 0\n"
    assert fanfold("trace", "t", "--quiet").stderr == ""


def test_dropped_events_are_counted_and_make_no_false_pairs(fanfold, tmp_path):
    program = "step = define('step')\nfor i in range(20000): begin(step, i), end(step, i)"
    record(fanfold, tmp_path / "t", program, max_size="128KiB")
    metrics = json.loads(fanfold("trace", "t", "--json", "--regions", "csv", "--events", "csv").stdout)
    assert metrics["dropped"] > 0
    assert metrics["events"] + metrics["dropped"] == 40000
    assert f"{metrics['dropped']:,} dropped events" in fanfold("trace", "t").stdout
    assert "0" in {row["event"] for row in rows_of(tmp_path / "csv/timing-events.rank.0.csv")}
    finished = [row for row in rows_of(tmp_path / "csv/trace.rank.0.csv") if row["unfinished"] == "0"]
    assert finished
    assert all(row["parameter_open"] == row["parameter_close"] for row in finished)


def test_users_text_stays_text(fanfold, tmp_path):
    program = f"name = define({ODD_NAME!r}, 0, {ODD_NAME!r}); end(name), begin(name), end(name), point(name)"
    record(fanfold, tmp_path / "t", program, role="../r\x1b.")
    done = fanfold("trace", "t")
    assert r'a,"b"\x0a\x1b[2J\u009b\u202e\é' in done.stdout
    assert (done.stdout + done.stderr).replace("\n", "").isprintable()

    done = fanfold("trace", "t", "--json", "--regions", "csv", "--events", "csv", "--perfetto", "p.json")
    assert json.loads(done.stdout)["regions"][0]["name"] == ODD_NAME
    assert ODD_NAME in {event["name"] for event in json.loads((tmp_path / "p.json").read_text())["traceEvents"]}
    (regions,) = (tmp_path / "csv").glob("trace.*")
    assert regions.name == "trace.___r__.0.csv"
    assert [row["region"] for row in rows_of(regions)] == [ODD_NAME]
    assert [(row["name"], row["unit"]) for row in rows_of(tmp_path / "csv/event-codes.csv")] == [(ODD_NAME, ODD_NAME)]


def test_names_on_a_terminal(fanfold, tmp_path, on_terminal):
    record(fanfold, tmp_path / "t", f"name = define({ODD_NAME!r}); begin(name), end(name)")
    for flags in (["--regions", "-"], ["--json"], ["--perfetto", "-"]):
        shown = on_terminal("stdout", "trace", "t", *flags)
        assert r"[2J\u009b\u202e" in shown
        assert all(line.isprintable() and not line.startswith(r"\x1b") for line in shown.split("\n"))


def test_names_in_a_spreadsheet(fanfold, tmp_path):
    record(fanfold, tmp_path / "t", "name = define('=1;=2', 0, '@u'); begin(name, -1), end(name)", role="-r")
    table = fanfold("trace", "t", "--regions", "-", "--events", "csv", "--spreadsheet-safe").stdout
    assert """,\"'=1;=2",-1,""" in table and table.endswith(",'-r,0\n")
    assert [(row["name"], row["unit"]) for row in rows_of(tmp_path / "csv/event-codes.csv")] == [("'=1;=2", "'@u")]
    assert "only --regions and --events" in fanfold("trace", "t", "--json", "--spreadsheet-safe", status=2).stderr


def test_a_process_without_events(fanfold, tmp_path):
    record(fanfold, tmp_path / "t", "")
    assert fanfold("trace", "t").stdout.startswith("0 events in ")
    assert json.loads(fanfold("trace", "t", "--json").stdout)["regions"] == []
