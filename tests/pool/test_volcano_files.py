"""What the reader of Volcano's YAML makes of a file, seen through `fanfold pool simulate`."""

import json
import math
import re
from fractions import Fraction

import pytest
import yaml
from volcano_documents import events, job, node, priority_class, queue, simulate, task

PLAIN = """\
kind: Node
metadata: {name: n1}
status: {allocatable: {cpu: 2}}
---
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata:
  name: j
  annotations: {fanfold/duration: "5"}
spec:
  minAvailable: 2
  tasks:
    - name: w
      replicas: 2
      template:
        spec:
          containers:
            - resources: {requests: {cpu: 1}}
"""
ONE = {"cpu": 1}


def tasks_with(kind, log):
    return {f"{event['job']} {event['task']}" for event in log if event["event"] == kind}


def test_quantities_are_exact(fanfold):
    """Each amount fits a node with just that much, and not a node with one unit less."""
    amounts = {
        "cpu": {"500m": 500, "0.1": 100, "1.1": 1100, ".5": 500, "2.": 2000, "+1": 1000, "1e3": 10**6, "1500u": 2},
        "memory": {
            "2Gi": 2**31,
            "1G": 10**9,
            "1E": 10**18,
            "1E3": 1000,
            "12e-1": 2,
            "129M": 129 * 10**6,
            "1500m": 2,
            "0.1Ki": 103,
            "9223372036854775": 9223372036854775,
            "1.3Pi": math.ceil(Fraction("1.3") * 2**50),
        },
        "example.com/licence": {"3": 3, "2000m": 2, "1k": 1000},
    }
    for resource, cases in amounts.items():
        unit = "m" if resource == "cpu" else ""
        documents = []
        for at, (written, amount) in enumerate(cases.items()):
            for name, offered in {f"fits{at}": amount, f"short{at}": amount - 1}.items():
                documents.append(node(name, **{"cpu": 0, resource: f"{offered}{unit}"}))
                pinned = task(1, {resource: written}, nodeSelector={"kubernetes.io/hostname": name})
                documents.append(job(name, pinned, arrival=at, duration=0.5))
        assert tasks_with("start", events(fanfold, documents)) == {f"fits{at} w-0" for at in range(len(cases))}


def test_a_pod_asks_for_its_containers_sum_with_limits_for_missing_requests(fanfold):
    containers = [
        {"resources": {"requests": {"cpu": 1}, "limits": {"cpu": 50}}},
        {"resources": {"requests": {"memory": 0}, "limits": {"cpu": 2}}},
        {"name": "asks-nothing"},
    ]
    before = [{"restartPolicy": "Always", "resources": {"limits": ONE}}, {"resources": {"requests": {"cpu": 5}}}]
    for init, fitting in [(None, 4), (before[:1], 3), (before, 2)]:
        elastic = job("j", task(9, {}, containers=containers, initContainers=init), minAvailable=1)
        assert len(events(fanfold, [node("n", 12), elastic])) == fitting


def test_minimums_of_roles(fanfold):
    workers, chief = task(4, ONE), task(1, ONE, "chief")

    def started(workers, chief, **spec):
        return tasks_with("start", events(fanfold, [node("n", 3), job("j", workers, chief, **spec)]))

    assert started(workers, chief) == set()
    assert started({**workers, "minAvailable": 2}, chief) == {"j w-0", "j w-1", "j chief-0"}
    assert started(workers, {**chief, "minAvailable": 1}, minAvailable=3) == {"j w-0", "j w-1", "j chief-0"}
    assert len(started(workers, chief, minAvailable=3)) == 3


@pytest.mark.parametrize(
    ("low", "high", "is_evicted"),
    [
        ({}, {"priorityClassName": "high"}, True),
        ({"priorityClassName": "low"}, {}, True),
        ({}, {"priorityClassName": "low"}, False),
        ({}, {"priorityClassName": "polite"}, False),
        ({"priorityClassName": "high"}, {"priorityClassName": "system-cluster-critical"}, True),
        ({"priorityClassName": "system-cluster-critical"}, {"priorityClassName": "system-node-critical"}, False),
        ({"namespace": "kube-system"}, {"priorityClassName": "high"}, False),
        ({"annotations": {"volcano.sh/preemptable": "false"}}, {"priorityClassName": "high"}, False),
    ],
)
def test_priority_classes_and_protection(fanfold, low, high, is_evicted):
    classes = [priority_class("low", -1), priority_class("usual", 5, globalDefault=True), priority_class("high", 9)]
    victim = job("l", task(1, ONE, annotations=low.get("annotations")), priorityClassName=low.get("priorityClassName"))
    victim["metadata"]["namespace"] = low.get("namespace")
    polite = priority_class("polite", 9, preemptionPolicy="Never")
    log = events(fanfold, [node("n", 1), victim, job("h", task(1, ONE), arrival=1, **high), *classes, polite])
    assert tasks_with("evict", log) == ({"l w-0"} if is_evicted else set())


def test_queues_and_cordoned_nodes(fanfold):
    documents = [node("n", 8), {**node("off", 8), "spec": {"unschedulable": True}}]
    documents += [queue("small", capability={"cpu": 2}), {**queue("shut"), "status": {"state": "Closed"}}]
    documents += [job(name, task(9, ONE), queue=name, minAvailable=1) for name in ("small", "shut", "default")]
    log = events(fanfold, documents)
    assert sorted((event["job"], event["node"]) for event in log) == [("default", "n")] * 6 + [("small", "n")] * 2


def test_a_conf_counts_bare_or_in_a_config_map(fanfold):
    urgent = job("h", task(1, ONE), arrival=1, priorityClassName="system-node-critical")
    documents = [node("n", 1), job("l", task(1, ONE)), urgent]
    plugins = [{"name": name} for name in ("priority", "gang", "overcommit", "nodeorder", "tdm")]
    for actions, evicted in {"enqueue, allocate, backfill": set(), "allocate,preempt": {"l w-0"}}.items():
        conf = {"actions": actions, "tiers": [{"plugins": plugins}]}
        for given in conf, {"kind": "ConfigMap", "data": {"volcano-scheduler.conf": yaml.safe_dump(conf)}}:
            assert tasks_with("evict", events(fanfold, [*documents, given])) == evicted


def test_preemption_within_jobs_can_be_switched_off(fanfold):
    late = task(1, {"cpu": 1, "key": 1}, "late", annotations={"volcano.sh/task-priority": "5"})
    holder = job("holder", task(1, {"key": 1}), duration=5)
    documents = [node("n", 2, key=1), holder, job("j", task(2, ONE), late, arrival=1, minAvailable=1)]
    for allowed in True, False:
        settings = [{"name": "preempt", "arguments": {"preemptWithinJobs": allowed}}]
        conf = {"actions": "allocate, preempt", "configurations": settings}
        assert ("j late-0" in tasks_with("start", events(fanfold, [*documents, conf]))) == allowed


def test_other_spellings_mean_the_same(fanfold):
    expected = simulate(fanfold, PLAIN, "--json").stdout
    assert expected.count("\n") == 4
    machine, gang = yaml.safe_load_all(PLAIN)
    merged = PLAIN.replace("{cpu: 1}", "{<<: [*one, {cpu: 7}]}").replace("  name: j", "  name: j\n  x: &one {cpu: 1}")
    spellings = [
        json.dumps({"kind": "List", "items": [machine, gang]}, indent="\t"),
        json.dumps([gang, {"kind": "NodeList", "items": [{**machine, "kind": None}]}], separators=(",", ":")),
        f"---\n# nothing\n---\n{PLAIN}...\n---\n",
        merged,
        merged.replace("{<<: [*one, {cpu: 7}]}", "{cpu: 1, <<: {cpu: 7}}"),
        "\ufeff" + PLAIN.replace("\n", "\r\n"),
        PLAIN.rstrip(),
    ]
    for spelling in spellings:
        assert simulate(fanfold, spelling, "--json").stdout == expected, spelling
    (fanfold.folder / "wide.yaml").write_text(PLAIN, encoding="utf-16")
    assert fanfold("pool", "simulate", "wide.yaml", "--json").stdout == expected


def test_namespaces_tell_jobs_of_one_name_apart(fanfold):
    other = job("j", task(1, ONE))
    other["metadata"]["namespace"] = "team"
    log = events(fanfold, [node("n", 2), job("j", task(1, ONE)), other])
    assert [event["job"] for event in log] == ["default/j", "team/j"]


def test_ignored_fields_are_named(fanfold):
    written = PLAIN.replace("minAvailable", "minAvailble") + "              image: busybox\n---\nkind: Service\n"
    assert simulate(fanfold, written).stderr.replace("fanfold: warning: ", "").splitlines() == [
        "in.yaml:11:3: Job j: `spec.minAvailble` is ignored; did you mean `minAvailable`?",
        "in.yaml:19:15: Job j: `spec.tasks[0].template.spec.containers[0].image` is ignored",
        "in.yaml:21:1: Service is ignored",
    ]
    assert simulate(fanfold, written, "--quiet").stderr == simulate(fanfold, PLAIN + "status:").stderr == ""
    many = [node("n", 9), *(job(f"j{at}", task(1, ONE), minSuccess=1) for at in range(3))]
    assert re.fullmatch(
        r".*`spec.minSuccess` is ignored \(and in 2 other documents\)\n", simulate(fanfold, many).stderr
    )


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{at}: &a{at} [*a{at - 1}, *a{at - 1}]\n" for at in range(1, 60))
CONF_MAP = "kind: ConfigMap\ndata:\n  volcano-scheduler.conf: |\n    tiers: []\n    actions: allocate, prempt\n---\n"
MISTAKES = [
    ("cpu: 1", "cpu: -1", "18:43: .*containers.0..resources.requests.cpu`: `-1` is negative"),
    ("cpu: 1", "cpu: 1e16", "18:43: .*too large"),
    ("cpu: 1", "cpu: 1e99999999999", "18:43: .*too large"),
    ("cpu: 1", "memory: 8Ei", "18:46: .*too large"),
    ("cpu: 1", "memory: 2GB", "18:46: .*`2GB` is not a quantity; write it like 512Mi"),
    ("cpu: 1", "nvidia.com/gpu: 0.5", "18:54: .*not a whole number"),
    ("cpu: 1", "cpus: 1", "18:44: .*did you mean `cpu`"),
    ("cpu: 1", "cpu: 1, cpu: 2", "18:46: `cpu` is given twice; the first is at in.yaml:18:38"),
    ("{cpu: 1}", "{cpu: 2}, limits: {cpu: 1}", "18:61: .*less than the request, 2"),
    ("{cpu: 1}", "[1]", "18:27: .*must be a mapping, not a list"),
    ("replicas: 2", "replicas: 2000000000", "14:17: .*from 0 to 100000"),
    ("replicas: 2", "replicas: 2.5", "14:17: .*whole number"),
    ("replicas: 2", "replicas: 010", "14:17: .*octal"),
    ("replicas: 2", "replicas: 0", "12:3: .*nothing to run"),
    ("replicas: 2", "replicas: 1", "11:17: `spec.minAvailable`: is more than the job's 1 replica"),
    ("minAvailable: 2", "queue: defualt", "11:10: there is no Queue `defualt`; did you mean `default`"),
    ("minAvailable: 2", "priorityClassName: high", "11:22: there is no PriorityClass `high`"),
    ("  tasks", "  task", "10:1: `spec.tasks`: is missing; is `task` meant"),
    ("kind: Job", "kind: job", "6:7: .*did you mean `Job`"),
    ("batch.volcano.sh/v1alpha1", "batch/v1", "5:13: .*Kubernetes's own Job"),
    ('"5"', "5m", "9:35: .*must be a plain number"),
    ('"5"', "nan", "9:35: .*must be from 0"),
    ('"5"', "-1", "9:35: .*must be from 0"),
    ("name: j", 'name: "a\\"b"', "8:9: .*a name is"),
    ("name: w", 'name: "w', r"\d+:\d+: .*quote before here is never closed"),
    ("  tasks", "\ttasks", r"12:\d+: .*indented with a tab"),
    ("---", "---\n" + PLAIN.split("---")[0] + "---", "5:1: a second Node `n1`; the first is at in.yaml:1:1"),
    ("kind: Node", CONF_MAP + "kind: Node", "5:14: `actions`: there is no action `prempt`; did you mean `preempt`"),
    (PLAIN, "tiers: [plugins: [name: gnag]]", "1:25: .*did you mean `gang`"),
    (PLAIN, "words", "1:1: .*must be a mapping"),
    (PLAIN, ",", "1:1: this is not YAML"),
    (PLAIN, "a: &a [*a]", "1:8: this alias is inside"),
    (PLAIN, BOMB, r"\d+:\d+: the aliases stand for too much"),
    (PLAIN, "[" * 50_000, r"1:\d+: values are nested more than 100 deep"),
]


@pytest.mark.parametrize(("old", "new", "message"), MISTAKES, ids=[new[:30] for _, new, _ in MISTAKES])
def test_a_mistake_is_placed(fanfold, old, new, message):
    done = simulate(fanfold, PLAIN.replace(old, new, 1), "--json", status=2)
    assert re.search(f"error: in.yaml:{message}", done.stderr)
    assert done.stdout == ""
