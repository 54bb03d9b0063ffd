"""One cluster for all of these tests. None may import Ray before it has started, so they get `ray` as a fixture."""

import importlib
from pathlib import Path

import pytest
from rank_processes import wait_until
from ray_cluster import local_cluster
from ray_support import leftovers


def pytest_itemcollected(item):
    if item.path.parent == Path(__file__).parent:
        item.add_marker(pytest.mark.xdist_group("ray"))


@pytest.fixture(scope="session")
def connected_ray(kernel_cache, measures_memory):
    """The nodes have 2 CPUs each, and another working folder than any test."""
    if not measures_memory:
        pytest.skip("the Python package is not built with sanitizers")
    with local_cluster(cpus=[2, 2]) as cluster, cluster.connected():
        importlib.import_module("fanfold.ray")
        context = importlib.import_module("ray.data").DataContext.get_current()
        context.enable_progress_bars = False
        yield importlib.import_module("ray")


@pytest.fixture
def ray(connected_ray, tmp_path, monkeypatch):
    """Every test must leave no actor and no placement group behind, however its jobs end."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("fanfold.ray._driver.PATIENCE_SECONDS", 1000)  # or a slow machine would take another path
    yield connected_ray
    wait_until(lambda: not leftovers(connected_ray))
