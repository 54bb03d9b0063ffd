"""Tables in memory as input: where they come from, how they are cut into blocks, and which rank holds which."""

import gc
import signal
import threading
import weakref

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset
import pyarrow.parquet as pq
import pytest
from frames import OLS, TOTAL, cut, on_ranks, sales, streamed
from hosting import wait_for_no_jobs

import fanfold as ff
from fanfold import _apply, _native, _shuffle

pytestmark = [pytest.mark.usefixtures("in_own_folder"), pytest.mark.filterwarnings("error::fanfold.JobWarning")]

SALES = sales(150_000)
BY_REGION = {"by": ["region", "store"], "args": {"X": ["price", "promo"], "y": "units"}}
WITH_LEVELS = {"by": "store", "args": {"X": ["price", ff.cat("region")], "y": "units"}}


@pytest.fixture(scope="module")
def sales_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("sales") / "sales.parquet"
    pq.write_table(SALES, path)
    return path


def with_region_as(table, convert):
    return table.set_column(3, "region", convert(table["region"]))


FORMS = {
    "polars": lambda: pl.from_arrow(SALES),
    "polars categories": lambda: pl.from_arrow(SALES).cast({"region": pl.Categorical}),
    "wide integers": lambda: pl.from_arrow(SALES).cast({"store": pl.Int128}),
    "lazy": lambda: pl.from_arrow(SALES).lazy().filter(pl.col("row") >= 0),
    "pandas": SALES.to_pandas,
    "pandas index": lambda: SALES.to_pandas().astype({"region": "category"}).set_index("region"),
    "duckdb": lambda: duckdb.connect().from_arrow(SALES),
    "reader": lambda: streamed(SALES, 999),
    "dataset": lambda: pyarrow.dataset.dataset(SALES),
    "batch": lambda: SALES.to_batches()[0],
    "slices": lambda: cut(SALES, 0, 1, 1, 70_003),
    "generator": lambda: (pl.from_arrow(block) for block in cut(SALES, 13, 100_000)),
    "mixed types": lambda: [
        with_region_as(block, convert)
        for block, convert in zip(
            cut(SALES, 7, 90_001),
            [lambda it: it.dictionary_encode(), lambda it: it.cast(pa.string_view()), lambda it: it],
            strict=True,
        )
    ],
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_bits_of_the_file(sales_file, form):
    expected = ff.apply("ols", sales_file, **BY_REGION).to_arrow().to_pylist()
    for memory in (None, "2MiB"):
        assert ff.apply("ols", FORMS[form](), **BY_REGION, memory=memory).to_arrow().to_pylist() == expected


@pytest.mark.parametrize("data", [{"k": [1]}, np.ones((2, 2)), 3, None, pl.Series([1]), pd.Series([1]), [SALES, 3]])
def test_what_is_no_table(data):
    with pytest.raises(TypeError, match="data takes paths, or tables with __arrow_c_stream__"):
        ff.apply("ols", data, **OLS)


def breaking_off():
    yield from SALES.slice(0, 1000).to_batches()
    raise ConnectionError("the line went dead")


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (list, "data is empty"),
        (lambda: pa.table({}), "the table has no columns"),
        (lambda: SALES.append_column("price", SALES["price"]), "more than one column named `price`"),
        (lambda: [SALES, SALES.set_column(1, "price", SALES["region"])], "double in block 0 .* string in block 1"),
        (lambda: pa.RecordBatchReader.from_batches(SALES.schema, breaking_off()), "after 1,000 rows.*line went dead"),
        (lambda: pd.DataFrame({"store": [1, "a"]}), "cannot read the table.*column store"),
        (lambda: pl.DataFrame({"o": [object()]}), "column `o` of the table holds Python objects"),
        (lambda: pl.LazyFrame({"store": ["a"]}).cast(pl.Int8), "cannot read the table.*conversion"),
    ],
)
def test_bad_tables(data, message):
    with pytest.raises(ff.InputError, match=message):
        ff.apply("ols", data(), **OLS)


def test_no_rows_give_the_schema():
    result = ff.apply("ols", SALES.slice(0, 0), **OLS)
    assert (len(result), result.to_polars().columns) == (0, ["store", "B", "_cols", "_rows", "_error"])


def test_blocks_agree_on_types_and_may_lack_columns():
    first = pa.table({"k": pa.array([1, None], pa.int8()), "x": pa.array([1, 2], pa.int32())})
    blocks = [first, pa.table({}), pa.table({"x": [0.5, None], "k": [1, 1]}), pa.table({"k": [300]})]
    result = ff.apply(TOTAL, blocks, by="k", args={"X": "x"}, drop_nulls=True, quiet=True)
    assert result.to_polars().select("k", "s").rows() == [(1, 1.5), (300, 0), (None, 2)]
    assert "column `x` is read as null in block 3 of the table" in result.report.warnings[0]


def test_an_index_without_a_name_is_no_column():
    frame = pd.DataFrame({"k": [1, 1], "x": [1.0, 2.0]}, index=[70, 5])
    assert ff.apply(TOTAL, frame, by="k", args={"X": ff.pattern("*")}).to_pandas()["s"].tolist() == [3]


def test_held_rows_are_not_copied_nor_kept_by_the_result():
    values = np.ones(10)
    alive = weakref.ref(values)
    table = _native.MemoryTable(memory=64)
    table.add(0, pa.table({"k": np.zeros(10), "x": values}).__arrow_c_stream__(), True)
    values[0] = 11
    result = ff.apply(TOTAL, table, by="k", args={"X": "x"}, per_row="s")
    values[0] = 0
    del table, values
    gc.collect()
    assert alive() is None
    assert result.to_polars().select("x", "s").row(0) == (11, 20)


def test_a_stream_is_let_go_of_beyond_its_share_of_memory():
    held = []

    def batches():
        alive = []
        for number in range(40):
            values = np.full(50_000, float(number))
            alive.append(weakref.ref(values))
            held.append(sum(each() is not None for each in alive))
            yield pa.record_batch({"k": np.arange(50_000) % 100, "x": values})

    reader = pa.RecordBatchReader.from_batches(pa.schema({"k": pa.int64(), "x": pa.float64()}), batches())
    result = ff.apply(TOTAL, reader, by="k", args={"X": "x"}, memory="32MiB")
    assert result.to_polars()["s"].to_list() == [500 * sum(range(40))] * 100
    assert max(held) < 12


def test_ctrl_c_ends_the_wait_for_a_stream():
    release = threading.Event()

    def stalled():
        yield from SALES.slice(0, 10).to_batches()
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        release.wait(120)

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            ff.apply("ols", pa.RecordBatchReader.from_batches(SALES.schema, stalled()), **OLS)
    finally:
        signal.signal(signal.SIGINT, before)
        release.set()
    wait_for_no_jobs()


@pytest.fixture(scope="module")
def gangs():
    secret = _native.Gang.make_secret()
    ranks = [_native.Gang(rank=rank, ranks=3, secret=secret) for rank in range(3)]
    root = ranks[0].root_address()
    assert on_ranks(ranks, lambda gang: gang.connect(root)) == [None] * 3
    yield ranks
    on_ranks([[ranks.pop()] for _ in range(3)], list.clear)


def dealt(blocks, holders, gang):
    table = _native.MemoryTable(memory=2**20)
    for number, (block, holder) in reversed(list(enumerate(zip(blocks, holders, strict=True)))):
        if holder == gang.rank:
            table.add(number, block.__arrow_c_stream__(), number % 2 == 0)
    return table


def joined(by_rank):
    numbers, tables = zip(*(part for parts in by_rank for part in parts), strict=True)
    assert numbers == tuple(range(len(numbers)))
    return pa.concat_tables(table.to_arrow() for table in tables)


BLOCKS = cut(SALES, 5, 5, 80_000, 80_001)
HOLDERS = [2, 1, 1, 2, 1]


@pytest.mark.xdist_group("python gang")
@pytest.mark.parametrize("by_partition", [False, True])
def test_ranks_that_hold_some_blocks_each(gangs, sales_file, by_partition):
    def on_gang(parts, *function, with_=None, **keywords):
        def job(gang):
            models = {} if with_ is None else {"with_": dealt(cut(with_, 7), [0, 2], gang)}
            data = dealt(BLOCKS, HOLDERS, gang)
            return list(parts(*function, data, gang=gang, by_partition=by_partition, threads=1, **models, **keywords))

        return joined(on_ranks(gangs, job))

    models = ff.apply("ols", sales_file, **WITH_LEVELS).to_arrow()
    assert on_gang(_apply.parts, "ols", **WITH_LEVELS).equals(models, check_metadata=True)
    scoring = {"by": "store", "with_": models, "per_row": "prediction"}
    assert on_gang(_apply.parts, "olsPredict", **scoring).equals(
        ff.apply("olsPredict", sales_file, **scoring).to_arrow()
    )
    partitions = ff.shuffle(sales_file, by="store", partitions=7, sort=True)
    expected = pa.concat_tables(each.to_arrow() for each in partitions)
    assert on_gang(_shuffle.parts, by="store", partitions=7, sort=True).equals(expected)


@pytest.mark.xdist_group("python gang")
def test_ranks_write_the_stretches_that_one_process_would(gangs, tmp_path):
    rows = np.arange(2**20 + 1000)
    table = pa.table({"k": rows % 5, "x": rows})
    keywords = {"by": "k", "args": {"X": "x"}, "per_row": "s", "format": "arrow"}
    ff.apply(TOTAL, cut(table, 777), output=f"{tmp_path}/alone/", **keywords)

    def job(gang):
        own = cut(table, 10, 2**20 + 10)[gang.rank]
        return ff.apply(TOTAL, own, output=f"{tmp_path}/gang/", gang=gang, threads=1, **keywords).statistics

    statistics = on_ranks(gangs, job)[0]
    assert [rank["rows_read"] for rank in statistics["by_rank"]] == [10, 2**20, 990]
    for part, expected in enumerate(cut(table, 2**20)):
        alone, together = (
            pa.ipc.open_file(tmp_path / f"{by}/part-{part:05}.arrow").read_all() for by in ("alone", "gang")
        )
        assert alone.equals(together)
        assert alone.select(["k", "x"]).equals(expected)


@pytest.mark.xdist_group("python gang")
def test_a_mistake_on_one_rank_is_raised_on_all(gangs):
    def broken(gang):
        reader = pa.RecordBatchReader.from_batches(SALES.schema, breaking_off())
        return ff.apply("ols", reader if gang.rank == 1 else SALES, gang=gang, **OLS)

    def repeated(gang):
        return ff.apply("ols", dealt([SALES], [gang.rank], gang), gang=gang, **OLS)

    def without_blocks(gang):
        return ff.apply("ols", [], gang=gang, **OLS)

    for job, message in ((broken, "line went dead"), (repeated, "both have block 0"), (without_blocks, "no columns")):
        for error in on_ranks(gangs, job):
            assert isinstance(error, ff.InputError)
            assert message in str(error)
