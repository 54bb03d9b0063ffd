"""`events` and `groups` on a two-node Ray cluster of this machine: fanfold.ray beside Ray Data's own operators.

Both start from a lazy `read_parquet`. The cluster's start-up is left out, but not that of either one's actors.
"""

import contextlib
import importlib
import logging
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from bench import events, groups
from bench.contest import FANFOLD, Array, Contest, Finished, Options, Trial, timed
from tests.ray_cluster import local_cluster

PEER = "Ray Data"
NODES = 2
STORE_BYTES_PER_ROW = 200  # on each node


@contextlib.contextmanager
def cluster(rows: int) -> Iterator[Any]:
    """Gives the module `ray.data`. Each contestant gets a fresh cluster, so none meets what another has left."""
    cpus = max(1, len(os.sched_getaffinity(0)) // NODES)
    with local_cluster([cpus] * NODES, max(256 << 20, rows * STORE_BYTES_PER_ROW)) as nodes, nodes.connected():
        import ray.data

        importlib.import_module("fanfold.ray")  # the driver's imports are timed for neither
        ray.data.DataContext.get_current().enable_progress_bars = False
        logging.getLogger("ray.data").setLevel(logging.ERROR)
        ray.data.range(cpus * NODES).materialize()  # which starts Ray Data's own actors, and its workers
        yield ray.data


def shuffle_with_fanfold(dataset: Any, output: Path) -> None:
    import fanfold.ray

    keywords: Any = {"partitions": events.PARTITIONS, "sort": True, "spill_dir": output.parent, "progress": False}
    fanfold.ray.shuffle(dataset, by="key", output=f"{output}/", **keywords)


def shuffle_with_ray(dataset: Any, output: Path) -> None:
    dataset.repartition(events.PARTITIONS, keys=["key"], sort=True).write_parquet(str(output))


def events_trial(table: events.Events, shuffle: Callable[[Any, Path], None]) -> Trial:
    def run(output: Path) -> Finished:
        with cluster(table.rows) as data:
            seconds, _ = timed(lambda: shuffle(data.read_parquet(str(table.folder)), output))
        return Finished("", seconds, 0)

    return table.trial(run)


def measure_events(options: Options) -> list[Contest]:
    table = events.Events(options, options.scale)
    title = f"ray-events: {table.rows:,} rows from a Dataset into {events.PARTITIONS} sorted Parquet files"
    contest = Contest(title, targets={PEER: 8}, tolerance=0)
    for turn in range(options.repeats):
        print(f"ray-events: round {turn + 1} of {options.repeats}", flush=True)
        trial = events_trial(table, shuffle_with_fanfold)
        if trial.answer.any() or trial.flaws:
            raise SystemExit(f"error: fanfold wrote {', '.join(trial.flaws) or 'other rows than it read'}")
        contest.record(FANFOLD, trial)
        contest.record(PEER, events_trial(table, shuffle_with_ray))
    return [contest]


def fit_with_fanfold(dataset: Any) -> Any:
    import fanfold.ray

    arguments: Any = {"X": groups.FEATURES, "y": "y"}
    return fanfold.ray.apply(Path(__file__).with_name("newton.dml"), dataset, by="key", args=arguments, progress=False)


def fit_with_ray(dataset: Any) -> Any:
    import ray.cloudpickle

    features = groups.FEATURES
    # By value, so that the workers need not import the other peers.
    ray.cloudpickle.register_pickle_by_value(groups)  # type: ignore[no-untyped-call]
    newton = groups.newton

    def fit(group: dict[str, Array]) -> dict[str, Array]:
        weights = newton(np.column_stack([group[name] for name in features]), group["y"])
        return {"key": group["key"][:1], **{name: weights[at : at + 1] for at, name in enumerate(features)}}

    return dataset.groupby("key").map_groups(fit, batch_format="numpy").materialize()


def groups_trial(folder: Path, rows: int, fit: Callable[[Any], Any]) -> Trial:
    with cluster(rows) as data:
        import ray

        seconds, models = timed(lambda: fit(data.read_parquet(str(folder))))
        blocks = [block for block in ray.get(models.to_arrow_refs()) if len(block) > 0]
        table = pa.concat_tables(blocks).sort_by("key")
        if "w" in table.column_names:
            return Trial(seconds, np.column_stack([table["key"], np.stack(table["w"].to_numpy())]))
        return Trial(seconds, np.column_stack(table.select(["key", *groups.FEATURES]).columns))


def measure_groups(options: Options) -> list[Contest]:
    rows = groups.row_count(options)
    keys = rows // groups.ROWS_PER_KEY
    folder = groups.table_folder(options, keys)
    title = f"ray-groups: Newton steps per key, {rows:,} rows, {keys:,} keys, from a Dataset to a Dataset"
    contest = Contest(title, targets={PEER: 20}, tolerance=1e-8)
    for turn in range(options.repeats):
        print(f"ray-groups: round {turn + 1} of {options.repeats}", flush=True)
        contest.record(FANFOLD, groups_trial(folder, rows, fit_with_fanfold))
        contest.record(PEER, groups_trial(folder, rows, fit_with_ray))
    return [contest]
