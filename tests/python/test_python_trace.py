"""fanfold.trace: recording from Python, and reading traces as tables."""

import asyncio
import concurrent.futures
import json
import sys

import numpy as np
import pyarrow as pa
import pytest

import fanfold as ff
from fanfold import trace

pytestmark = pytest.mark.usefixtures("in_own_folder")


def rows(table, *columns):
    return [tuple(row[column] for column in columns) for row in pa.table(table).to_pylist()]


def test_regions_points_and_counters(tmp_path, fanfold):
    @trace.region("decorated", 5, waiting=True)
    def double(x):
        """Doubles."""
        return 2 * x

    assert not trace.enabled() and double(1) == 2 and double.__doc__ == "Doubles."
    with trace.recording(tmp_path / "t", role="driver", rank=3):
        with trace.region("outer", np.int32(1), unit="rows") as outer:
            assert double(2) == 4
            trace.point("hit", 7, unit="bytes")
            trace.counter("depth", -2)
            outer.close_with(100)
        with pytest.raises(ZeroDivisionError), trace.region("failing"):
            _ = 1 / 0
        trace.sync()
    trace.point("too late")

    read = trace.read(tmp_path / "t")
    assert rows(read.events, "kind", "name", "parameter") == [
        ("begin", "outer", 1),
        ("begin", "decorated", 5),
        ("end", "decorated", 5),
        ("point", "hit", 7),
        ("counter", "depth", -2),
        ("end", "outer", 100),
        ("begin", "failing", 0),
        ("end", "failing", 0),
    ]
    times = [time for (time,) in rows(read.events, "time")]
    assert rows(read.regions, "name", "start", "end", "parameter_close", "role", "rank") == [
        ("outer", times[0], times[5], 100, "driver", 3),
        ("decorated", times[1], times[2], 5, "driver", 3),
        ("failing", times[6], times[7], 0, "driver", 3),
    ]
    assert sorted(rows(read.region_summary, "name", "unit", "amount", "waiting")) == [
        ("decorated", None, None, True),
        ("failing", None, None, False),
        ("outer", "rows", 100, False),
    ]
    assert rows(read.point_summary, "name", "amount") == [("hit", 7)]
    assert rows(read.counter_summary, "name", "last") == [("depth", -2)]
    assert rows(read.processes, "state", "exit_status") == [("ended", 0)]
    assert read.metrics == json.loads(fanfold("trace", tmp_path / "t", "--json").stdout)
    assert str(read) == fanfold("trace", "t").stdout and read.warnings == []

    read.write_html(tmp_path / "page.html")
    assert (tmp_path / "page.html").read_text() == read.html() == fanfold("trace", tmp_path / "t", "--html", "-").stdout
    with pytest.raises(ff.InputError, match="exists"):
        read.write_perfetto(tmp_path / "page.html")
    read.write_perfetto(tmp_path / "page.html", overwrite=True)
    assert "outer" in {event["name"] for event in json.loads((tmp_path / "page.html").read_text())["traceEvents"]}
    with pytest.raises(ff.InputError, match="the trace itself"):
        read.write_html(read.metrics["processes"][0]["file"], overwrite=True)


def test_one_file_covers_threads_jobs_and_calls(tmp_path):
    total = ff.compile("total = function(Matrix[Double] X) return (Double s) { s = sum(X * X) }")
    table = pa.table({"key": [1, 1, 2], "x": [1.0, 2, 3]})

    def work(number):
        trace.thread_role("helper")
        with trace.recording(tmp_path), trace.region("work", number):
            assert total(np.ones((20_000, 2))) == 40_000
            assert sum(map(len, ff.shuffle(table, by="key", partitions=2))) == 3

    with trace.recording(tmp_path), concurrent.futures.ThreadPoolExecutor(3) as pool:
        list(pool.map(work, range(3)))
    read = trace.read(tmp_path)
    regions = rows(read.regions, "name", "thread_role", "parameter_open", "unfinished")
    assert sorted(each for each in regions if each[0] == "work") == [("work", "helper", i, False) for i in range(3)]
    names = [name for name, *_ in regions]
    assert (names.count("call total"), names.count("shuffle"), len(read.processes)) == (3, 3, 1)


def test_coroutines_and_generators_overlap(tmp_path):
    @trace.region("awaited")
    async def wait(event):
        await event.wait()

    @trace.region("yielded")
    def numbers():
        yield from (1, 2)

    async def main():
        events = [asyncio.Event(), asyncio.Event()]
        tasks = [asyncio.create_task(wait(event)) for event in events]
        await asyncio.sleep(0)
        for event, task in zip(events, tasks, strict=True):
            event.set()
            await task

    with trace.recording(tmp_path):
        asyncio.run(main())
        assert list(numbers()) == [1, 2]
    first, second, third = rows(trace.read(tmp_path).regions, "name", "start", "end")
    assert first[1] <= second[1] <= first[2] <= second[2] and third[0] == "yielded"


def test_regions_that_reach_beyond_a_recording(tmp_path):
    early, late = trace.region("early").__enter__(), trace.region("late")
    with pytest.raises(KeyError), trace.recording(tmp_path / "a"):
        early.__exit__()
        late.__enter__()
        assert rows(trace.read(tmp_path / "a").processes, "state") == [("running",)]
        raise KeyError
    with trace.recording(tmp_path / "b"):
        late.__exit__()
    read = trace.read(tmp_path / "a")
    assert rows(read.regions, "name", "unfinished", "parameter_close") == [("late", True, None)]
    assert rows(read.processes, "exit_status") == [(1,)]
    empty = trace.read(tmp_path / "b")
    assert pa.table(empty.events).shape == (0, 9) and len(empty.region_summary) == 0


def test_a_killed_process_keeps_its_events(start, tmp_path):
    script = """
import os
from fanfold import trace
with trace.recording(), trace.region("doomed"):
    for number in range(70_000):
        trace.point("step", number)
    os.kill(os.getpid(), 9)
"""
    assert start(sys.executable, "-c", script, variables={"FANFOLD_TRACE": "t"}).wait(60) == -9
    read = trace.read(tmp_path / "t")
    assert pa.table(read.events)["parameter"].to_pylist() == [0, *range(70_000)]
    assert rows(read.processes, "state", "exit_status") == [("died", None)]


def test_mistakes(tmp_path):
    with trace.recording():
        assert not trace.enabled()
    with trace.recording(tmp_path / "a"):
        with pytest.raises(ff.InputError, match="one trace at a time"), trace.recording(tmp_path / "b"):
            pass
        with pytest.raises(TypeError):
            trace.counter("loss", 0.5)
        with pytest.raises(ff.InputError, match="64 bits"):
            trace.point("large", 2**63)
        assert trace.enabled()
    with pytest.raises(TypeError, match="takes a name"):
        trace.region(print)
    with pytest.raises(ff.InputError, match="missing"):
        trace.read(tmp_path / "missing")
    (tmp_path / "file").touch()
    with pytest.raises(ff.InputError, match="file"), trace.recording(tmp_path / "file"):
        pass
