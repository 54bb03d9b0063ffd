"""`fanfold pool simulate`: its report, its events and its examples."""

import json
import re
import subprocess
from pathlib import Path

from volcano_documents import events, job, node, priority_class, simulate, task

from bench import preemption

ROOT = Path(__file__).resolve().parents[2]
EXAMPLES = [ROOT / "examples/pool" / name for name in ("cluster.yaml", "policy.yaml", "workload.yaml")]
PREEMPTED = [
    node("n1", 4, memory="8Gi"),
    priority_class("high", 9),
    job("low", task(2, {"cpu": 2, "memory": "1Gi"}, "worker"), duration=70),
    job("high", task(1, {"cpu": 1}), arrival=10, duration=20, priorityClassName="high"),
]


def rows_of(report):
    return [" ".join(line.split()) for line in report.splitlines()]


def test_json_has_a_line_for_each_event_and_room_is_freed_before_it_is_used(fanfold):
    log = events(fanfold, PREEMPTED)
    assert log[0] == {"time": 0, "event": "start", "job": "low", "task": "worker-0", "node": "n1"}
    assert [event["event"][0] for event in log] == list("sseesfssff")


def test_the_report_has_waits_utilisation_and_lost_work(fanfold):
    rows = rows_of(simulate(fanfold, PREEMPTED).stdout)
    assert rows[0] == "2 jobs on 1 node, from 0 s to 100 s: 2 finished."
    assert rows[1].startswith("2 tasks evicted, 1 gang stopped whole.")
    assert "low default 0 finished 0 0 100 20 2 40 high" in rows
    assert "high default 9 finished 10 10 30 0 0 0" in rows
    assert "all 2 10 0 20 20 2 40" in rows
    assert "cpu 85.0% 340 40 CPU-s" in rows
    assert "memory 20.0% 160 20 GiB-s" in rows


def test_jobs_that_cannot_run_are_explained(fanfold):
    documents = [node("n", 2), job("endless", task(1, {"cpu": 2})), job("huge", task(1, {"cpu": 3}), duration=1)]
    documents.append(job("late", task(1, {"cpu": 1}), arrival=7, duration=1))
    report, piped = simulate(fanfold, documents), simulate(fanfold, documents, "--json")
    assert "0 finished, 1 running, 1 waiting, 1 refused." in report.stdout
    assert json.loads(piped.stdout)["job"] == "endless"
    for shown in report.stdout, piped.stderr:
        assert re.search("`huge` can never start: .*CPU", shown)
        assert re.search("`late` still waits at the end: .+", shown)


def test_missing_things(fanfold):
    assert "there is no Node" in simulate(fanfold, "", status=2).stderr
    assert simulate(fanfold, [node("n", 1)]).stdout.startswith("0 jobs on 1 node")
    assert "cannot read `none.yaml`" in fanfold("pool", "simulate", "none.yaml", status=2).stderr
    assert "cannot read `.`" in fanfold("pool", "simulate", ".", status=2).stderr


def test_a_full_disk_is_an_error(fanfold):
    with open("/dev/full", "w") as full:
        command = [fanfold.program, "pool", "simulate", *EXAMPLES, "--json"]
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True, check=False)
    assert done.returncode == 1
    assert "cannot write to standard output" in done.stderr


def test_the_manual_shows_what_the_example_prints(fanfold):
    done = fanfold("pool", "simulate", *EXAMPLES[:2], "-", input=EXAMPLES[2].read_text())
    assert done.stderr == ""
    assert f"```text\n{done.stdout}```" in (ROOT / "docs/pool-simulate.md").read_text()
    patient = fanfold("pool", "simulate", *EXAMPLES, ROOT / "examples/pool/no-preemption.yaml")
    assert "\n0 tasks evicted" in patient.stdout


def test_the_report_agrees_with_a_replay_of_the_events(fanfold):
    jobs = preemption.generate(400, seed=5)
    preemption.write(jobs, fanfold.folder / "many.yaml")
    costs = preemption.costs_of(jobs, fanfold("pool", "simulate", "many.yaml", "--json").stdout)
    assert costs.finished == len(jobs)
    assert costs.evictions > costs.stops > 0

    rows = rows_of(fanfold("pool", "simulate", "many.yaml").stdout.replace(",", ""))
    assert rows[1].startswith(f"{costs.evictions} tasks evicted {costs.stops} gang")
    used, lost = map(float, next(row for row in rows if row.startswith("cpu ")).split()[2:4])
    assert abs(lost - costs.lost_cpu_hours * 3600) < 1
    assert abs(used - lost - sum(each.tasks * each.cpus * each.duration for each in jobs.values())) < 2
