"""Runs scenarios/*.test through `fanfold pool simulate --json`.

    scenario TITLE
    node n1 4 key=1                     4 CPUs, and one of the resource `key`
    queue qa weight=3
    job H(9, min 2): 3x4 at=10 for=20   priority 9, minimum 2, three tasks (w-0, ...) of 4 CPUs
    job J(1): a 1x1, b 2x1 priority=5   two roles
    ----
    10 start H w-0@n1 w-1@* *@n2        every event; `*` is any task or node, and the order within a time is free

A job takes `at`, `for` and `queue`. A role takes `on` (a node), `grace`, `priority`, and other resources.
"""

import re
from collections import defaultdict
from fnmatch import fnmatchcase
from pathlib import Path

import pytest
from volcano_documents import events, job, node, priority_class, queue, task

SCENARIOS = {
    f"{path.stem}: {block.splitlines()[0]}": [line for line in block.splitlines()[1:] if line and line[0] != "#"]
    for path in sorted(Path(__file__).with_name("scenarios").glob("*.test"))
    for block in re.split(r"^scenario ", path.read_text(), flags=re.MULTILINE)[1:]
}


def settings_in(text):
    return dict(re.findall(r"(\w+)=([^\s,]+)", text))


def role_of(text):
    name, replicas, cpus = re.match(r"(?:([a-z]+) )?(\d+)x(\d+)", text).groups()
    settings = {key: value for key, value in settings_in(text).items() if key not in {"at", "for", "queue"}}
    pod = {
        "annotations": {"volcano.sh/task-priority": settings.pop("priority", None)},
        "nodeSelector": {"kubernetes.io/hostname": settings.pop("on")} if "on" in settings else None,
        "terminationGracePeriodSeconds": settings.pop("grace", None),
    }
    return task(int(replicas), {"cpu": cpus, **settings}, name or "w", **pod)


def documents_of(line):
    kind, name, *words = line.split()
    settings = settings_in(line)
    if kind == "node":
        return [node(name, words[0], **settings)]
    if kind == "queue":
        return [queue(name, **settings)]
    name, priority, least, roles = re.fullmatch(r"job (\w+)\((\d+)(?:, min (\d+))?\): (.*)", line).groups()
    times = {"arrival": settings.get("at"), "duration": settings.get("for")}
    spec = {"priorityClassName": name, "minAvailable": least, "queue": settings.get("queue")}
    return [priority_class(name, int(priority)), job(name, *map(role_of, roles.split(", ")), **times, **spec)]


def match_up(patterns, happened):
    if not patterns or not happened:
        return not patterns and not happened
    return any(
        fnmatchcase(each, patterns[0]) and match_up(patterns[1:], happened[:at] + happened[at + 1 :])
        for at, each in enumerate(happened)
    )


@pytest.mark.parametrize("title", SCENARIOS)
def test_scenario(fanfold, title):
    lines = SCENARIOS[title]
    divide = lines.index("----")
    documents = [document for line in lines[:divide] for document in documents_of(line)]
    expected = {(float(time), event, name): tasks for time, event, name, *tasks in map(str.split, lines[divide + 1 :])}

    log = events(fanfold, documents)
    happened = defaultdict(list)
    for event in log:
        happened[event["time"], event["event"], event["job"]].append(f"{event['task']}@{event['node']}")
    assert sorted(happened) == sorted(expected)
    for key, patterns in expected.items():
        assert match_up(patterns, happened[key]), (key, happened[key])
    assert events(fanfold, documents[::-1]) == log
