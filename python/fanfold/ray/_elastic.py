"""`fanfold.ray.run` and `fanfold.ray.ensemble`."""

import contextlib
import os
import tempfile
import warnings
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, TypeAlias, overload

import ray

from .. import _ensemble, _options, _run
from .._errors import InputError, JobWarning
from .._table import Table
from ._developer_api import as_arrow, blocks_of, is_dataset, live_nodes, order_preserved
from ._network import network_for
from ._placement import place, seconds
from ._runners import RunnerOptions, Runners

if TYPE_CHECKING:
    from ray.data import Dataset

Observations: TypeAlias = "Dataset | _ensemble.Observations"


@contextlib.contextmanager
def _with_runners(given: dict[str, Any]) -> Iterator[None]:
    """Turns `given` into the root's keywords, and lends actors to the job that then runs."""
    for keyword in ("gang", "ranks"):
        if given.get(keyword) is not None:
            raise TypeError(f"on Ray, `runners` takes the place of `{keyword}`")
    if given.get("external"):
        raise InputError("Ray's actors run models in DML; for a program of your own, use fanfold.ensemble")
    with tempfile.TemporaryDirectory(prefix="fanfold-job-") as folder:
        given["job_file"] = _options.path(given.get("job_file"), "job_file") or os.path.join(folder, "job")
        options = RunnerOptions(
            job_file=os.path.abspath(given["job_file"]),
            finds_network=given.get("network") is None,
            threads=_options.threads(given.pop("runner_threads", None)),
            root_works=_options.flag(given.get("root_works", True), "root_works"),
            setup_timeout=seconds(given.pop("setup_timeout", 60), "setup_timeout"),
            max_restarts=_options.whole(given.pop("max_restarts", 2), "max_restarts", 0, 1000),
            placement=place(given.pop("runners", None), "runners", given),
        )
        if options.finds_network:
            given["network"] = network_for(live_nodes()[ray.get_runtime_context().get_node_id()].address)
        with Runners(options) as runners:
            yield
    for trouble in () if given.get("quiet") else runners.troubles:
        warnings.warn(trouble, JobWarning, stacklevel=4)


def run(script: _options.Path, **keywords: Any) -> list[str] | None:
    """`fanfold.run` in this process, with Ray actors that take the tasks of its `parfor` loops.

    Losing an actor changes nothing. It takes the keywords of `fanfold.run`, and these:

    Args:
        runners: How many actors. By default, one for each node that qualifies.
        runner_threads: Each one's. By default, its share of its node.
        num_cpus, resources, label_selector, network: As for `fanfold.ray.shuffle`.
        max_restarts: How often each actor is replaced. The default is 2.
        setup_timeout: With `root_works=False`, the seconds without any runner after which the driver works after all.
    """
    if keywords.get("resume") and keywords.get("job_file") is None:
        raise InputError("resume needs job_file, beside which it keeps its record")
    with _with_runners(keywords):
        return _run.run(script, **keywords)


@overload
def ensemble(
    model: _options.Path, observations: Observations, *, members: int, output: None = None, **keywords: Any
) -> Table: ...
@overload
def ensemble(
    model: _options.Path, observations: Observations, *, members: int, output: _options.Path, **keywords: Any
) -> _ensemble.EnsembleReport: ...
def ensemble(
    model: _options.Path, observations: Any, *, members: int, output: _options.Path | None = None, **keywords: Any
) -> Table | _ensemble.EnsembleReport:
    """`fanfold.ensemble` in this process, with Ray actors that step the members.

    Losing an actor changes nothing. It takes the keywords of `fanfold.ensemble` and of `fanfold.ray.run`, and the
    observations may be a Dataset. The nodes must share the state folder.
    """
    if is_dataset(observations):
        with order_preserved(observations):
            tables = [as_arrow(ray.get(block.ref)) for block in blocks_of(observations)]
        observations = [table for table in tables if table.num_columns > 0]
    with _with_runners(keywords):
        return _ensemble.ensemble(model, observations, members=members, output=output, **keywords)
