"""The part of `fanfold trace` on runners and ensembles, with events that the test chooses."""

import json

import pytest
from report_support import ENSEMBLE, ENSEMBLE_REGIONS, record, rows_of


def reports(fanfold, program):
    record(fanfold, fanfold.folder / "traces", program)
    return fanfold("trace", "traces").stdout, json.loads(fanfold("trace", "traces", "--json").stdout)


def test_counts_shares_and_bytes(fanfold):
    summary, metrics = reports(fanfold, ENSEMBLE)
    for line in [
        "runners          2 added, 1 removed; 0 tasks handed out again",
        "states needed    10: 5 local (50%), 3 peer (30%), 2 folder (20%)",
        "state transfers  3 from peers (600 bytes), 2 from folder (4.00k bytes)",
        "peer requests    6: 3 succeeded (50%), 2 failed (33%), 1 busy (17%)",
    ]:
        assert line in summary.splitlines()
    assert metrics["runners"]["requests"] == {
        "job": {"count": 18, "share": 0.75, "per_second": pytest.approx(18 / metrics["seconds"])},
        "peer": {"count": 6, "share": 0.25, "per_second": pytest.approx(6 / metrics["seconds"])},
    }
    assert metrics["ensemble"]["transfers"]["from_folder"] == {"count": 2, "bytes": 4000}
    assert [cycle["cycle"] for cycle in metrics["ensemble"]["cycles"]] == [1, 2]


def test_costlier_regions_hide_none_of_the_ensembles(fanfold):
    summary, metrics = reports(fanfold, ENSEMBLE)
    assert [(row["name"], row["role"]) for row in metrics["runners"]["regions"]] == ENSEMBLE_REGIONS
    cells = [[cell.strip() for cell in line.split("  ") if cell] for line in summary.splitlines()]
    assert [tuple(row[:2]) for row in cells if tuple(row[:2]) in ENSEMBLE_REGIONS] == ENSEMBLE_REGIONS
    assert "… and 4 more" in summary


def test_times_agree_with_the_regions(fanfold):
    ensemble = reports(fanfold, ENSEMBLE)[1]["ensemble"]
    fanfold("trace", "traces", "--regions", "regions")
    rows = [row for row in rows_of(fanfold.folder / "regions/trace.rank.0.csv") if row["unfinished"] == "0"]

    def lengths(*names):
        return [(float(row["end_time"]) - float(row["start_time"])) / 1000 for row in rows if row["region"] in names]

    assert [cycle["seconds"] for cycle in ensemble["cycles"]] == pytest.approx(lengths("cycle"), abs=1e-9)
    assert ensemble["cycle_length"]["longest"] == pytest.approx(max(lengths("cycle")), abs=1e-9)
    slot = [row for row in rows if row["thread_role"] == "model"]
    span = (float(slot[-1]["end_time"]) - float(slot[0]["start_time"])) / 1000
    assert ensemble["model_busy"] == pytest.approx(sum(lengths("model", "weight")) / span)


def test_tasks_alone_make_no_ensemble(fanfold):
    summary, metrics = reports(fanfold, 'point(define("request: job"))')
    assert "request wait     none finished" in summary
    assert "cycle length" not in summary
    assert metrics["ensemble"] is None


def test_another_programs_cycles_make_no_section(fanfold):
    summary, metrics = reports(fanfold, 'for name in map(define, ("cycle", "model")): begin(name); end(name)')
    assert "cycle length" not in summary
    assert (metrics["runners"], metrics["ensemble"]) == (None, None)


def test_a_runner_that_did_more_or_waited_long_is_no_straggler(fanfold):
    polls = """
        import time
        wait, model = define("request wait", MATCHED), define("model")
        for poll in range(9): begin(wait, poll); end(wait, poll)
        begin(wait, 9); begin(model); time.sleep(0.2 * int(os.environ["FANFOLD_TRACE_RANK"])); end(model); end(wait, 9)
    """
    record(fanfold, fanfold.folder / "traces", polls, rank=1)
    assert reports(fanfold, polls)[1]["stragglers"] == []
