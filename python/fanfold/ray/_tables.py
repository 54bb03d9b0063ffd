"""`fanfold.ray.shuffle` and `fanfold.ray.apply`."""

import json
import os
import re
import sys
import warnings
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, TypeAlias, Unpack, overload

import ray

from .. import _apply, _data, _native, _options, _shuffle, _table_job
from .._errors import InputError, JobWarning
from .._progress import Watcher
from ._developer_api import dataset_of, is_dataset
from ._driver import Driver, NoColumns
from ._feed import Feed
from ._messages import Job, Slot
from ._placement import PlacementKeywords, connect, place, seconds
from ._pool import PoolOptions
from ._report import Report, reports
from ._scripts import Scripts

if TYPE_CHECKING:
    from ray.data import Dataset
    from ray.data.dataset import MaterializedDataset

Data: TypeAlias = "Dataset | _options.Path | Iterable[_options.Path]"


class GangKeywords(PlacementKeywords, total=False):
    rank_timeout: float


class ShuffleKeywords(GangKeywords, _shuffle.ShuffleKeywords, total=False):
    partitions: int | None
    sort: bool


class ApplyKeywords(GangKeywords, _apply.ApplyKeywords, total=False):
    args: _apply.Args | None
    by_partition: bool


def _absolute(path: object, keyword: str) -> str:
    """Keeps the slash that makes an output a folder."""
    name = _options.path(path, keyword)
    if name == "-":
        raise InputError(f"{keyword}: Ray's workers do not have this process's standard streams; name a file")
    return os.path.join(os.getcwd(), name) if name and not re.match(r"\w+://", name) else name


class _Inputs:
    """Sorts a job's tables into those that the ranks open and those that are dealt to them."""

    def __init__(self) -> None:
        self.feeds: dict[Slot, Feed] = {}

    def data(self, data: Any) -> Slot | list[str]:
        if is_dataset(data):
            return self._dealt(data, "the table")
        if not isinstance(data, str | bytes | os.PathLike) and _data.is_table(data):
            error = _options.wrong_type("data", "a Ray Dataset or paths", data)
            raise TypeError(f"{error}; make a Dataset of it, as with ray.data.from_arrow")
        if not (paths := _options.paths(data, "data")):
            raise InputError("data is empty, so it has no columns")
        return [_absolute(path, "data") for path in paths]

    def second_tables(self, given: object) -> tuple[tuple[str | None, Slot | str], ...]:
        tables: list[tuple[str | None, object]] = []
        for item in [] if given is None else given if isinstance(given, list | tuple) else [given]:
            tables += item.items() if isinstance(item, Mapping) else [(None, item)]
        return tuple((name, self._second(table, f"the table {name or 'of models'}")) for name, table in tables)

    def _second(self, table: Any, name: str) -> Slot | str:
        if isinstance(table, str | bytes | os.PathLike):
            return _absolute(table, "with_")
        if is_dataset(table):
            return self._dealt(table, name)
        if not _data.is_table(table):
            raise _options.wrong_type("with_", "a path, a table or a Dataset, or a dict or list of these", table)
        connect()
        return self._dealt(dataset_of([ray.put(_data.as_arrow(table, name))]), name)

    def _dealt(self, dataset: "Dataset", name: str) -> Slot:
        slot = Slot(len(self.feeds), name)
        self.feeds[slot] = Feed(dataset)
        return slot


def _pool_options(given: dict[str, Any]) -> PoolOptions:
    """Takes its keywords out of `given`."""
    if given.pop("gang", None) is not None:
        raise TypeError("fanfold.ray makes a gang of its own, and takes none")
    network = given.pop("network", None)
    device = _table_job.device_of(given)
    return PoolOptions(
        network=None if network is None else _options.text(network, "network"),
        setup_timeout=seconds(given.pop("setup_timeout", 60), "setup_timeout"),
        rank_timeout=seconds(given.pop("rank_timeout", 30), "rank_timeout"),
        threads=_options.threads(given.pop("threads", None)),
        memory=_options.size(given.pop("memory", None)),
        spill_dir=given.get("spill_dir") or "",
        placement=place(given.pop("ranks", None), "ranks", given, on_gpus=device != "cpu"),
        device=device,
    )


def _run(job: Job, inputs: _Inputs) -> "MaterializedDataset[Any] | Report":
    given = job.keywords
    if given.get("resume") and inputs.feeds:
        raise InputError("resume needs input that is files")
    for keyword in ("output", "spill_dir", "trace"):
        if given.get(keyword) is not None:
            given[keyword] = _absolute(given[keyword], keyword)
    stats_json = _options.path(given.pop("stats_json", None), "stats_json")
    is_quiet = _table_job.switch(given, "quiet")
    max_restarts = _options.whole(given.pop("max_restarts", 2), "max_restarts", 0, 1000)
    with Watcher(given.pop("progress", None), is_quiet) as watcher:
        try:
            blocks, report = Driver(job, inputs.feeds, _pool_options(given), watcher).run(max_restarts)
        except NoColumns as error:
            if job.writes_files:
                raise InputError(str(error)) from None
            return _empty_dataset(given.get("partitions") or 1)

    if given.get("stats"):
        print(report, file=sys.stderr)
    if stats_json:
        with open(stats_json, "w") as file:
            json.dump(report.job.statistics, file)
    notes = list(report.job.warnings)
    if job.writes_files and not os.path.exists(given["output"]):
        notes.append(f"`{given['output']}` was written on the Ray node {report.nodes[0]}, and is not to be seen here")
    for note in () if is_quiet else notes:
        warnings.warn(_native.printable(note), JobWarning, stacklevel=3)
    if job.writes_files:
        return report
    dataset = dataset_of(blocks)
    reports[dataset] = report
    return dataset


def _empty_dataset(blocks: int) -> "MaterializedDataset[Any]":
    import pyarrow as pa

    return dataset_of([ray.put(pa.table({})) for _ in range(blocks)])


@overload
def shuffle(
    data: Data, *, by: _options.Columns, output: None = None, **keywords: Unpack[ShuffleKeywords]
) -> "MaterializedDataset[Any]": ...
@overload
def shuffle(
    data: Data, *, by: _options.Columns, output: _options.Path, **keywords: Unpack[ShuffleKeywords]
) -> Report: ...
def shuffle(
    data: Data, *, by: _options.Columns, output: _options.Path | None = None, **keywords: Unpack[ShuffleKeywords]
) -> "MaterializedDataset[Any] | Report":
    """`fanfold.shuffle` on a gang of Ray actors, whose keywords it takes too.

    >>> fanfold.ray.shuffle(ray.data.read_parquet("events/"), by="user", partitions=64, sort=True)

    Args:
        data: A Ray Dataset, or paths that every node can read.
        by: The key: a column's name, or a list of them.
        output: A folder or a file to write, on a file system that the nodes share.
        ranks: How many actors. By default, one for each node that qualifies.
        num_cpus: What each reserves, and then its threads. By default it reserves half of a node's, and uses all.
        resources: What else each reserves, such as `{"memory": 8 << 30}`.
        label_selector: The labels of the nodes to use, as for a Ray actor.
        threads, memory: Each rank's. By default, its share of its node.
        network: UCX's devices. By default, the one that has the Ray node's address.
        setup_timeout: Seconds for all ranks to be reserved, started and connected. The default is 60.
        rank_timeout: Seconds for which a rank may show no sign of life. The default is 30.
        max_restarts: How often the gang is started again after losing a rank. The default is 2.

    Returns:
        A materialised Dataset with one block for each partition, in order; see `report_of`. With `output`, a Report.
    """
    _options.refuse_unknown("shuffle", keywords, ShuffleKeywords)
    # Mistakes show before any of the input is read.
    _shuffle.checked_options(by, keywords.get("partitions"), keywords.get("sort"), output, {**keywords, "ranks": None})
    inputs = _Inputs()
    return _run(Job(inputs.data(data), {**keywords, "by": by, "output": output}, by_partition=True), inputs)


@overload
def apply(
    function: _options.Path, data: Data, *, by: _options.Columns, output: None = None, **keywords: Unpack[ApplyKeywords]
) -> "MaterializedDataset[Any]": ...
@overload
def apply(
    function: _options.Path,
    data: Data,
    *,
    by: _options.Columns,
    output: _options.Path,
    **keywords: Unpack[ApplyKeywords],
) -> Report: ...
def apply(
    function: _options.Path,
    data: Data,
    *,
    by: _options.Columns,
    output: _options.Path | None = None,
    **keywords: Unpack[ApplyKeywords],
) -> "MaterializedDataset[Any] | Report":
    """`fanfold.apply` on a gang of Ray actors. It takes that function's keywords, and those of `fanfold.ray.shuffle`.

    >>> fanfold.ray.apply("ols", sales, by="store", args={"X": ["price", "promo"], "y": "units"})

    Args:
        function: A name in the library, a path, "file.dml:name", or DML source. Files are sent to the nodes.
        data: A Ray Dataset, or paths that every node can read.
        with_: As for `fanfold.apply`, and also Datasets. Every node must be able to read a path.
        by_partition: Gives a block for each hash partition, on the node that computed it. The rows otherwise pass
            through rank 0, and have the order of `fanfold.apply`.

    Returns:
        A materialised Dataset; see `report_of`. With `output`, a Report.
    """
    _options.refuse_unknown("apply", keywords, ApplyKeywords)
    given: dict[str, Any] = {**keywords, "by": by, "output": output}
    by_partition = _options.flag(given.pop("by_partition", False), "by_partition")
    given["library"] = [_absolute(tree, "library") for tree in _options.paths(given.get("library"), "library")]
    options = _apply.checked_options(function, by, given.get("args"), output, {**given, "ranks": None})
    scripts = Scripts.of(options.source or options.function)
    if not options.source:
        given.pop("function_name", None)  # which is part of options.function
    inputs = _Inputs()
    job = Job(inputs.data(data), given, by_partition, scripts, inputs.second_tables(given.pop("with_", None)))
    return _run(job, inputs)
