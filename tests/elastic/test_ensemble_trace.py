"""What `fanfold trace` shows of a real ensemble, one of whose runners was killed."""

import csv
import io
import json

from own_models import External, ends

MEMBERS, CYCLES, STATE_BYTES = 100, 6, 24
REGIONS = {
    "model": ["model", "weight", "log_weight", "store state", "talk to service"],
    "service": [
        *("service loop", "handle prefetch", "handle delete"),
        *("load from folder", "copy to folder", "delete state"),
    ],
    "root": ["ensemble", "cycle", "task", "resample", "checkpoint"],
}


def test_every_metric_and_region_is_shown(fanfold, start):
    external = External(fanfold, start)
    external.observe([[0.0]] * CYCLES)
    root = external.root("out.csv", MEMBERS, "--trace", "traces", "--poller-policy", "fixed")
    # The second has asked the first for a few states when that is killed, and needs the folder for the others.
    runners = []
    for _ in range(2):
        runners.append(external.runner("holds"))
        assert runners[-1].stdout.readline() == "held\n"
    runners[0].kill()
    runners[0].wait()
    ends(runners[1])
    ends(root)

    summary = fanfold("trace", "traces").stdout
    metrics = json.loads(fanfold("trace", "traces", "--json").stdout)
    queue, ensemble = metrics["runners"], metrics["ensemble"]
    assert (metrics["warnings"], metrics["stray_ends"]) == ([], 0)
    assert [each["state"] for each in metrics["processes"] if each["role"] == "runner"] == ["died", "ended"]
    assert {"model", "own step"} <= {region["name"] for each in metrics["processes"] for region in each["open"]}

    assert (queue["added"], queue["removed"]) == (2, 2)
    assert queue["handed_out_again"] >= 1
    assert set(queue["requests"]) - {"peer"} == {"job", "result", "prefetch", "delete"}
    assert queue["requests"]["result"]["count"] >= MEMBERS * CYCLES
    assert queue["request_wait"]["count"] >= MEMBERS * CYCLES
    assert [cycle["cycle"] for cycle in ensemble["cycles"]] == list(range(1, CYCLES + 1))
    assert "model threads" in metrics["bottleneck"].lower() or "uneven" in metrics["bottleneck"]
    assert 0 < ensemble["model_busy"] < 1

    states, asked, moved = ensemble["states"], ensemble["peer_requests"], ensemble["transfers"]
    assert states["local"]["count"] > 0 and states["folder"]["count"] > 0
    assert states["folder"]["count"] == moved["from_folder"]["count"]
    assert states["peer"]["count"] == asked["succeeded"]["count"] <= moved["from_peers"]["count"]
    assert sum(asked[kind]["count"] for kind in ("succeeded", "failed", "busy")) > 0
    assert moved["to_folder"]["count"] >= MEMBERS * (CYCLES - 1)
    assert all(way["bytes"] == way["count"] * STATE_BYTES for way in moved.values())

    assert len(queue["in_words"]) == 8
    assert all(f"{title:<17}{text}\n" in summary for title, text in queue["in_words"].items())
    shown = {tuple(cell.strip() for cell in line.split("  ") if cell)[:2] for line in summary.splitlines()}
    listed = {(row["name"], row["role"]): row["count"] for row in queue["regions"]}
    wanted = {(name, role) for role, names in REGIONS.items() for name in names}
    if asked["succeeded"]["count"] > 0:  # on a machine that is slow enough, every peer is too busy
        wanted |= {(name, "service") for name in ("handle peer", "prefetch from peer", "send state")}
        assert queue["requests"]["peer"]["count"] > 0
    assert wanted - set(listed) == set()
    assert "request wait" in {name for name, _ in listed}
    assert set(listed) - shown == set()
    rows = csv.DictReader(io.StringIO(fanfold("trace", "traces", "--regions", "-").stdout))
    recorded = [(row["region"], row["thread_role"]) for row in rows]
    waits = {("wait for state", "model"), ("wait for task", "model")} & set(recorded)  # a slow thread never has to
    assert listed == {kind: recorded.count(kind) for kind in {*listed, *waits}}
