"""The defaults for clusters and networks that the tests do not have."""

import pytest

import fanfold

GIB = 1 << 30


def node(name, cpus, labels=None, **resources):
    resources |= {"CPU": cpus, "memory": 8 * GIB, "object_store_memory": 2 * GIB}
    return fanfold.ray._developer_api.Node(name, "127.0.0.1", resources, labels or {})


def place(nodes, ranks=None, **keywords):
    return fanfold.ray._placement.place(ranks, "ranks", keywords, nodes)


@pytest.mark.parametrize(
    ("cpus", "ranks", "count", "reserved", "spare"),
    [([1], None, 1, 0, 1), ([2], None, 1, 1, 1), ([2], 3, 3, 0, 2), ([0, 16, 64], None, 2, 8, 64), ([8], 2, 2, 2, 4)],
)
def test_ranks_leave_cpus_to_ray_data(ray, cpus, ranks, count, reserved, spare):
    placement = place([node(f"n{number}", each) for number, each in enumerate(cpus)], ranks)
    assert (placement.count, placement.bundle.get("CPU", 0), placement.spare_cpus) == (count, reserved, spare)


def test_ranks_that_reserve_no_cpu_keep_off_a_head_without_any(ray):
    assert place([node("head", 0), node("small", 1)]).selector == {"ray.io/node-id": "!in(head)"}


@pytest.mark.parametrize(("rule", "count"), [("a", 2), ("!a", 3), ("in(a, b)", 3), ("!in(b,c)", 3)])
def test_only_nodes_that_qualify_count(ray, rule, count):
    nodes = [node(str(number), 4, {"zone": zone}, ssd=1) for number, zone in enumerate("aabc")]
    nodes += [node("unlabelled", 4, ssd=1), node("no disk", 4, {"zone": "a"})]
    assert place(nodes, label_selector={"zone": rule}, resources={"ssd": 1}).count == count


def test_ranks_divide_their_node_unless_they_are_told_what_to_reserve(ray):
    big = node("big", 16)
    share = place([big]).share_of(big, actors_there=2)
    assert (share.threads, share.memory, share.pinned) == (8, 3 * GIB, GIB)
    share = place([big], num_cpus=3, resources={"memory": GIB}).share_of(big, actors_there=2)
    assert (share.threads, share.memory) == (3, GIB)


def test_the_network_is_the_device_with_the_nodes_address(ray, monkeypatch):
    network = fanfold.ray._network
    assert network.own_devices()["127.0.0.1"] == "lo"
    assert network.network_for("127.0.0.1") == ""
    monkeypatch.setattr(network, "own_devices", lambda: {"172.17.0.1": "docker0", "192.0.2.7": "ens5"})
    assert network.network_for("192.0.2.7") == "ens5"
    with pytest.raises(fanfold.InputError, match="set `network` to one of docker0, ens5"):
        network.network_for("192.0.2.8")


@pytest.mark.parametrize(
    ("gpus", "ranks", "resources", "count", "per_node"),
    [([4, 0, 1], None, {}, 5, 4), ([4, 4], 2, {}, 2, 1), ([2], None, {"GPU": 0.5}, 2, 2), ([0], 3, {}, 3, 3)],
)
def test_on_gpus_there_is_a_rank_for_each_which_reserves_it(ray, gpus, ranks, resources, count, per_node):
    nodes = [node(f"n{number}", 16, GPU=each) for number, each in enumerate(gpus)]
    placement = fanfold.ray._placement.place(ranks, "ranks", {"resources": resources}, nodes, on_gpus=True)
    assert (placement.count, placement.per_node) == (count, per_node)
    assert placement.actor_options()["num_gpus"] == resources.get("GPU", 1)


def test_a_cluster_without_gpus_is_refused_with_the_way_out(ray):
    with pytest.raises(fanfold.InputError, match='has a GPU; .* or use device="cpu"'):
        fanfold.ray._placement.place(None, "ranks", {}, [node("n", 16)], on_gpus=True)
