"""How many actors a job gets, and what each one reserves and uses."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypedDict

import ray

from .. import _options
from .._errors import InputError
from ._developer_api import Node, live_nodes

MOST_ACTORS = 1 << 16
NODE_ID_LABEL = "ray.io/node-id"
LEAST_MEMORY = 256 << 20
TOKEN_MEMORY = 1 << 20  # Ray refuses a reservation of nothing


class PlacementKeywords(TypedDict, total=False):
    num_cpus: float | None
    resources: Mapping[str, float] | None
    label_selector: Mapping[str, str] | None
    network: str | None
    setup_timeout: float
    max_restarts: int


def connect() -> None:
    if not ray.is_initialized():
        ray.init()


def seconds(value: float, keyword: str) -> float:
    if not 0.1 <= (number := _options.real(value, keyword)) <= 1e9:
        raise InputError(f"{keyword} takes 0.1 seconds or more, but was given {value}")
    return number


def _amount(value: object, keyword: str) -> float:
    if not 0 <= (number := _options.real(value, keyword)) < math.inf:
        raise InputError(f"{keyword} takes a finite number of 0 or more, but was given {value}")
    return number


def matches(labels: Mapping[str, str], selector: Mapping[str, str]) -> bool:
    """Ray's four forms: `a`, `!a`, `in(a,b)` and `!in(a,b)`."""

    def holds(label: str | None, rule: str) -> bool:
        if rule.startswith("!"):
            return not holds(label, rule[1:])
        return label in ([value.strip() for value in rule[3:-1].split(",")] if rule.startswith("in(") else [rule])

    return all(holds(labels.get(key), rule) for key, rule in selector.items())


@dataclass(frozen=True)
class Share:
    """What an actor may use of its node."""

    threads: int
    memory: int
    pinned: int  # of the object store


@dataclass(frozen=True)
class Placement:
    count: int
    bundle: dict[str, float]  # what each actor reserves
    selector: dict[str, str]
    own_cpus_only: bool  # or else it divides its node's with the job's other actors there
    per_node: int  # as far as can be foreseen
    spare_cpus: float  # that the cluster has left for Ray Data
    request: tuple[int | None, str, dict[str, Any], bool]  # what `place` was given

    def renewed(self) -> "Placement":
        """For the nodes that there are now."""
        count, noun, keywords, on_gpus = self.request
        return place(count, noun, dict(keywords), on_gpus=on_gpus)

    def actor_options(self) -> dict[str, object]:
        others = dict(self.bundle)
        named = {"num_cpus": others.pop("CPU", 0), "num_gpus": others.pop("GPU", 0), "memory": others.pop("memory", 0)}
        return {**named, "resources": others}

    def share_of(self, node: Node, actors_there: int) -> Share:
        cpus = self.bundle.get("CPU", 0) if self.own_cpus_only else node.cpus // actors_there
        reserved = self.bundle.get("memory", 0)
        # The rest is for Ray's own workers, and for results on their way to the object store.
        memory = reserved if reserved > TOKEN_MEMORY else node.resources.get("memory", 0) * 0.75 / actors_there
        store = node.resources.get("object_store_memory", 0) / actors_there
        return Share(max(1, math.ceil(cpus)), max(LEAST_MEMORY, int(memory)), max(LEAST_MEMORY, int(store)))

    def describe(self) -> str:
        needs = {name: amount for name, amount in self.bundle.items() if (name, amount) != ("memory", TOKEN_MEMORY)}
        return f"{needs or 'a place'} on a node" + (f" with the labels {self.selector}" if self.selector else "")


def _count_on_gpus(count: int | None, bundle: Mapping[str, float], usable: Sequence[Node]) -> tuple[int, int]:
    """The actors, and the most that one node will have."""
    needs = {name: amount for name, amount in bundle.items() if amount}
    # A share of a GPU lets more actors be asked for, but does not make more the default.
    needs["GPU"] = needs["GPU"] if count else max(1, needs["GPU"])
    rooms = [int(min(node.resources[name] // amount for name, amount in needs.items())) for node in usable]
    if not (count := count or sum(rooms)):
        raise InputError(
            "no node of the Ray cluster that qualifies has a GPU; add one, give ranks= to wait for the autoscaler, "
            'or use device="cpu"'
        )
    per_node = math.ceil(count / max(1, len(usable)))
    while per_node < max(rooms, default=0) and sum(min(room, per_node) for room in rooms) < count:
        per_node += 1
    return count, per_node


def place(
    count: int | None, noun: str, given: dict[str, Any], nodes: Sequence[Node] | None = None, *, on_gpus: bool = False
) -> Placement:
    """Takes its keywords out of `given`.

    By default there is an actor for each node that qualifies, which reserves half of the smallest one's CPUs. With
    `on_gpus` there is one for each GPU, which reserves it.
    """
    keywords = {key: given.pop(key, None) for key in ("num_cpus", "resources", "label_selector")}
    request = count, noun, keywords, on_gpus
    num_cpus, resources, label_selector = keywords.values()
    for keyword, value in {"resources": resources, "label_selector": label_selector}.items():
        if not isinstance(value, Mapping | None):
            raise _options.wrong_type(keyword, "a dict", value)
    selector = {key: _options.text(rule, "label_selector") for key, rule in (label_selector or {}).items()}
    bundle = {name: _amount(amount, f"resources[{name!r}]") for name, amount in (resources or {}).items()}
    if num_cpus is not None:
        if "CPU" in bundle:
            raise InputError("num_cpus excludes resources['CPU']")
        bundle["CPU"] = _amount(num_cpus, "num_cpus")
    if on_gpus and not bundle.setdefault("GPU", 1):
        raise InputError("a job on GPUs needs resources['GPU'] above 0")
    if count is not None:
        count = _options.whole(count, noun, 1, MOST_ACTORS)
    if nodes is None:
        connect()
        nodes = list(live_nodes().values())

    def qualifies(node: Node) -> bool:
        has_room = all(node.resources.get(name, 0) >= amount for name, amount in bundle.items())
        return node.cpus > 0 and has_room and matches(node.labels, selector)

    usable = list(filter(qualifies, nodes))
    if on_gpus:
        count, per_node = _count_on_gpus(count, bundle, usable)
    else:
        count = count or max(1, len(usable))
        per_node = math.ceil(count / max(1, len(usable)))
    own_cpus_only = bundle.get("CPU", 0) > 0
    # With no node yet, a CPU is what makes the autoscaler start one.
    bundle.setdefault("CPU", min((node.cpus // (2 * per_node) for node in usable), default=1))
    # A head node has no CPUs so that no work goes there.
    if not bundle["CPU"] and (closed := [node.id for node in nodes if not node.cpus]):
        selector.setdefault(NODE_ID_LABEL, f"!in({','.join(closed)})")
    spare_cpus = sum(node.cpus for node in nodes) - count * bundle["CPU"]
    bundle = {name: amount for name, amount in bundle.items() if amount} or {"memory": TOKEN_MEMORY}
    return Placement(count, bundle, selector, own_cpus_only, per_node, spare_cpus, request)
