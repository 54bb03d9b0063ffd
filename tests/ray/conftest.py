"""One cluster for all of these tests. None may import Ray before it has started, so they get `ray` as a fixture."""

import contextlib
import importlib
import logging
from pathlib import Path
from unittest import mock

import pytest
from rank_processes import wait_until
from ray_cluster import local_cluster
from ray_support import leftovers

CLUSTER = contextlib.ExitStack()


def is_here(item):
    return item.path.parent == Path(__file__).parent


def pytest_itemcollected(item):
    if is_here(item):
        item.add_marker(pytest.mark.xdist_group("ray"))


@pytest.hookimpl(trylast=True)
def pytest_runtest_teardown(item):
    """Other folders' tests must not meet Ray's threads, variables and signal handlers."""
    if item is next(filter(is_here, reversed(item.session.items))):
        CLUSTER.close()


@pytest.fixture(scope="session")
def cluster(kernel_cache, measures_memory):
    """The nodes have 2 CPUs each, and another working folder than any test."""
    if not measures_memory:
        pytest.skip("the Python package is not built with sanitizers")
    with CLUSTER:
        yield CLUSTER.enter_context(local_cluster(cpus=[2, 2]))


@pytest.fixture(scope="session")
def connected_ray(cluster):
    with CLUSTER:
        CLUSTER.enter_context(cluster.connected())
        importlib.import_module("fanfold.ray")
        context = importlib.import_module("ray.data").DataContext.get_current()
        context.enable_progress_bars = False
        # Ray's threads write at any time, so their lines would land in whichever test's output is being captured.
        CLUSTER.enter_context(mock.patch("ray._private.worker.print_to_stdstream"))
        for name in ("ray", "ray.data"):
            CLUSTER.enter_context(mock.patch.object(logging.getLogger(name), "handlers", [logging.NullHandler()]))
        yield importlib.import_module("ray")


@pytest.fixture
def ray(connected_ray, tmp_path, monkeypatch):
    """Every test must leave no actor and no placement group behind, however its jobs end."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("fanfold.ray._driver.PATIENCE_SECONDS", 1000)  # or a slow machine would take another path
    yield connected_ray
    wait_until(lambda: not leftovers(connected_ray))
