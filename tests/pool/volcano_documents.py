"""Builds the documents that `fanfold pool simulate` reads, and runs it."""

import json

import yaml


def node(name, cpu, **resources):
    allocatable = {"cpu": cpu, **resources}
    return {"apiVersion": "v1", "kind": "Node", "metadata": {"name": name}, "status": {"allocatable": allocatable}}


def queue(name, **spec):
    return {"apiVersion": "scheduling.volcano.sh/v1beta1", "kind": "Queue", "metadata": {"name": name}, "spec": spec}


def priority_class(name, value, **fields):
    head = {"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": {"name": name}}
    return {**head, "value": value, **fields}


def task(replicas, requests, name="w", annotations=None, **pod):
    spec = {"containers": [{"name": "main", "resources": {"requests": requests}}], **pod}
    return {"name": name, "replicas": replicas, "template": {"metadata": {"annotations": annotations}, "spec": spec}}


def job(name, *tasks, arrival=None, duration=None, **spec):
    times = {"fanfold/arrival": arrival, "fanfold/duration": duration}
    metadata = {"name": name, "annotations": {key: str(time) for key, time in times.items() if time is not None}}
    head = {"apiVersion": "batch.volcano.sh/v1alpha1", "kind": "Job", "metadata": metadata}
    return {**head, "spec": {"tasks": list(tasks), **spec}}


def simulate(fanfold, documents, *flags, status=0):
    """`documents` is a list, or YAML already."""
    written = documents if isinstance(documents, str) else yaml.safe_dump_all(documents, sort_keys=False)
    (fanfold.folder / "in.yaml").write_text(written)
    return fanfold("pool", "simulate", "in.yaml", *flags, status=status)


def events(fanfold, documents):
    return [json.loads(line) for line in simulate(fanfold, documents, "--json").stdout.splitlines()]
