"""Random jobs on random tables match the model, row for row and in order. FANFOLD_TEST_SEEDS sets how many.

On the device they give the very bytes that they give on the CPU, in a pool that most of them overflow.
"""

import itertools
import os
from random import Random

import pyarrow as pa
import pytest
from model import Job, assert_matches
from random_tables import ARROW_TYPES, PARQUET_TYPES, nested_type, random_column, random_union

SEEDS = range(int(os.environ.get("FANFOLD_TEST_SEEDS", "60")))


def can_hash(mode, kind):
    if mode == "fanfold":
        return True
    if pa.types.is_decimal(kind):
        return kind.precision <= 38
    if mode == "spark":
        return not (pa.types.is_time(kind) or kind == pa.float16())
    return not (pa.types.is_floating(kind) or pa.types.is_duration(kind) or kind in (pa.bool_(), pa.uint64()))


def random_table(random, mode, rows, *, for_parquet):
    """Columns named k are keys, those named s can be sorted by, and those named p are only carried."""
    flat = PARQUET_TYPES if for_parquet else ARROW_TYPES
    hashable = [kind for kind in flat if can_hash(mode, kind)]
    usual_keys = [kind for kind in (pa.int64(), pa.string(), pa.float64()) if kind in hashable]
    key_count = 1 if mode == "iceberg" else random.choice([1, 1, 2, 3])
    kinds = {f"k{at}": random.choice(random.choice([hashable, usual_keys])) for at in range(key_count)}
    if mode == "spark" and random.random() < 0.3:
        kinds["k0"] = nested_type(random, hashable, for_parquet=for_parquet, maps=False)
    kinds |= {f"s{at}": random.choice(flat) for at in range(random.choice([0, 2, 2, 8]))}
    kinds |= {f"p{at}": nested_type(random, flat, for_parquet=for_parquet) for at in range(random.randrange(3))}

    columns = {name: random_column(random, kind, rows) for name, kind in kinds.items()}
    for name, kind in kinds.items():
        if kind == pa.string() and random.random() < 0.3:
            columns[name] = columns[name].dictionary_encode()
    if not for_parquet and random.random() < 0.3:
        columns["p_union"] = random_union(random, rows)
    columns["row"] = pa.array(range(rows), pa.int32())
    return pa.table({name: columns[name] for name in random.sample(list(columns), len(columns))})


def random_job(random, mode, table, sort_chance=0.6):
    def some(names, most):
        return random.sample(names, min(len(names), random.randint(1, most)))

    keys = [name for name in table.column_names if name.startswith("k")]
    job = Job(random.sample(keys, len(keys)), random.choice([1, 1, 2, 3, 4, 7, 16, 129, 257]), mode)
    job.sort = random.random() < sort_chance and not any(pa.types.is_nested(table[name].type) for name in keys)
    if random.random() < 0.5:
        sortable = [column.name for column in table.schema if not pa.types.is_nested(column.type)]
        # --sort has already settled the keys' direction.
        sortable = [name for name in sortable if not (job.sort and name in keys)]
        job.sort_by = [name + random.choice(["", ":desc"]) for name in some(sortable, 3)]
    if random.random() < 0.3:
        job.columns = some(table.column_names, 4)
    return job


def save_in_pieces(random, save_table, table, extension):
    cuts = [0, *sorted(random.randint(0, len(table)) for _ in range(random.randrange(4))), len(table)]
    return [
        save_table(f"{at}.{extension}", table[first:end], max(1, len(table) // random.choice([1, 3, 20])))
        for at, (first, end) in enumerate(itertools.pairwise(cuts))
    ]


@pytest.fixture
def check(shuffle, device):
    def run(words, job, table, pool, **options):
        parts = shuffle(*words, "--device", "cpu", **options)
        if device == "cpu":
            assert_matches(parts, job, table)
            return
        on_cpu = shuffle.written()
        shuffle(*words, "--device-memory", pool[0], "--device-spill-limit", pool[1], **options)
        assert shuffle.written() == on_cpu
        assert shuffle.stats["device"]["rows_partitioned"] == len(table)
        assert shuffle.stats["device"]["rows_sorted"] == (len(table) if job.sort or job.sort_by else 0)

    return run


@pytest.mark.parametrize("seed", SEEDS)
def test_a_random_job_matches_the_model(check, save_table, monkeypatch, seed):
    monkeypatch.setenv("FANFOLD_TWIN_DIRECT", str(seed % 2))
    random = Random(seed)
    mode = random.choice(["fanfold", "fanfold", "spark", "iceberg"])
    for_parquet = random.random() < 0.6
    table = random_table(random, mode, random.choice([0, 1, 70, 900, 900, 5000, 5000]), for_parquet=for_parquet)
    job = random_job(random, mode, table)
    formats = ["parquet", "parquet", "arrow"] if for_parquet else ["arrow"]
    words = [*save_in_pieces(random, save_table, table, random.choice(formats)), *job.words()]
    words += ["--ranks", random.randint(1, 5), "--threads", random.randint(1, 4)]
    words += ["--memory", random.choice(["64KiB", "64KiB", "200KiB", "1MiB", "1GiB"])]
    stream = random.random() < 0.3
    words += [] if stream else ["--format", random.choice(formats)]
    print(*words, table.schema, sep=" ")

    check(words, job, table, ("4MiB", "auto") if seed % 3 == 0 else ("256KiB", "32KiB"), stream=stream)


@pytest.mark.parametrize("seed", range(max(5, len(SEEDS) // 12)))
def test_a_job_that_spills_and_merges_matches_the_model(check, shuffle, device, save_table, seed):
    random = Random(f"beyond memory {seed}")
    table = random_table(random, "fanfold", 12_000, for_parquet=True)
    job = random_job(random, "fanfold", table, sort_chance=1)
    job.partitions = random.randint(1, 3)
    inputs = save_in_pieces(random, save_table, table, "parquet")

    check([*inputs, *job.words(), "--ranks", 1 + seed % 5, "--memory", "64KiB"], job, table, ("256KiB", "2KiB"))
    assert shuffle.stats["bytes_spilled"] > 0
    assert shuffle.stats["runs_merged"] > 1
    if device != "cpu":
        # What comes from another rank is in host memory already.
        keeps_own_rows = any(rank["rows_read"] and rank["rows_owned"] for rank in shuffle.stats["by_rank"])
        assert (shuffle.stats["device"]["bytes_spilled_to_host"] > 0) == keeps_own_rows
        assert shuffle.stats["device"]["bytes_spilled_to_disk"] > 0
