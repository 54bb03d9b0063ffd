"""What the written files look like to other engines: encodings, row groups, metadata, formats and Hive folders."""

import datetime as dt
import resource
from decimal import Decimal

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.csv
import pyarrow.dataset
import pyarrow.parquet as pq
import pytest

ONE_PART = ["--by", "k", "--partitions", 1]
SMALL = {"k": [1, 2, 1], "word": ["a", "b", None]}


@pytest.fixture
def written(fanfold, save_table, tmp_path):
    """Shuffles columns into one Parquet part, and returns its path."""

    def run(columns, *flags):
        fanfold("shuffle", save_table("t.arrow", columns), *ONE_PART, *flags, "-o", "o/", "--overwrite")
        return tmp_path / "o/part-00000.parquet"

    return run


def chunks_of(path, group=0):
    metadata = pq.read_metadata(path).row_group(group)
    return {chunk.path_in_schema: chunk for chunk in map(metadata.column, range(metadata.num_columns))}


def storage_of(chunk):
    encodings = set(chunk.encodings) - {"RLE"}
    return "RLE_DICTIONARY" if "RLE_DICTIONARY" in encodings else encodings.pop(), chunk.compression


def test_encodings_follow_the_data(written):
    random, rows = np.random.default_rng(1), 100_000
    words = pa.array([random.bytes(4).hex() for _ in range(3000)])
    expected = {
        "k": (np.cumsum(random.integers(0, 99, rows)), "DELTA_BINARY_PACKED", "UNCOMPRESSED"),
        "narrow": (random.integers(0, 1 << 40, rows), "DELTA_BINARY_PACKED", "UNCOMPRESSED"),
        "hash": (random.integers(0, 1 << 63, rows), "PLAIN", "UNCOMPRESSED"),
        "code": (random.choice(random.integers(0, 1 << 63, 500), rows), "RLE_DICTIONARY", "UNCOMPRESSED"),
        "real": (random.random(rows), "PLAIN", "UNCOMPRESSED"),
        "price": (random.integers(0, 900, rows) / 100, "RLE_DICTIONARY", "UNCOMPRESSED"),
        "cycle": (np.arange(rows) % 50 / 3, "RLE_DICTIONARY", "SNAPPY"),
        "tag": (words.take(random.integers(0, len(words), rows)), "RLE_DICTIONARY", "UNCOMPRESSED"),
        "runs": ([f"user number {row // 20}" for row in range(rows)], "RLE_DICTIONARY", "SNAPPY"),
        "prose": ([f"this is row number {row}" for row in range(rows)], "PLAIN", "SNAPPY"),
    }
    table = pa.table({name: values for name, (values, *_) in expected.items()})
    nested = pa.StructArray.from_arrays([table["real"].chunk(0), table["tag"].chunk(0)], ["real", "tag"])
    table = table.append_column("both", nested)
    expected |= {"both.real": expected["real"], "both.tag": expected["tag"]}
    path = written(table)
    assert {name: storage_of(chunk) for name, chunk in chunks_of(path).items()} == {
        name: tuple(storage) for name, (_, *storage) in expected.items()
    }
    assert pq.read_table(path) == table
    assert pl.read_parquet(path).equals(pl.from_arrow(table))


@pytest.mark.parametrize("kind", [pa.string(), pa.large_binary(), pa.string_view()])
def test_a_dictionary_keeps_values_nulls_and_statistics(written, kind):
    random = np.random.default_rng(2)
    # They share their ends, and have every length about those that are compared in one piece.
    words = [""] + ["é" * side + middle + "z" * side for side in range(12) for middle in ("a", "b", "ab", "aa")]
    values = [None if random.random() < 0.1 else words[at] for at in random.integers(0, len(words), 20_000)]
    table = pa.table({"k": np.zeros(len(values)), "word": pa.array(values).cast(kind)})
    path = written(table)
    chunk = chunks_of(path)["word"]
    assert chunk.has_dictionary_page
    assert pq.read_table(path)["word"].to_pylist() == table["word"].to_pylist()
    assert (chunk.statistics.min_raw, chunk.statistics.max_raw) == (b"", max(word.encode() for word in words))
    assert chunk.statistics.null_count == values.count(None)


def test_row_groups_are_full_and_later_ones_may_be_unlike_the_first(written):
    full, rest = 1 << 20, 150_000
    late = np.random.default_rng(3).integers(-(1 << 31), 1 << 31, rest)
    numbers = pa.array(np.concatenate([np.arange(full), late]).astype(np.int32))
    words = pa.array(np.concatenate([np.arange(full) % 3, late])).cast(pa.string())
    table = pa.table({"k": np.zeros(full + rest, np.int8), "number": numbers, "word": words})
    path = written(table)
    metadata = pq.read_metadata(path)
    assert [metadata.row_group(group).num_rows for group in range(metadata.num_row_groups)] == [full, rest]
    assert pq.read_table(path) == table
    assert pl.read_parquet(path).equals(pl.from_arrow(table))


def test_wide_rows_end_a_row_group_early(written):
    table = pa.table({"k": np.zeros(300), "page": [bytes([row % 256]) * 100_000 for row in range(300)]})
    path = written(table, "--memory", "32MiB")
    assert 2 <= pq.read_metadata(path).num_row_groups <= 4
    assert pq.read_table(path) == table


def test_sorting_columns_count_leaves(written):
    columns = {"pair": [{"a": 1, "b": 2}] * 2, "k": [2, 1], "day": [3, None]}

    def sorting(*flags):
        return pq.read_metadata(written(columns, *flags)).row_group(0).sorting_columns

    assert sorting() == ()
    assert sorting("--sort") == (pq.SortingColumn(2),)
    assert sorting("--sort-by", "day:desc,k") == (pq.SortingColumn(3, descending=True), pq.SortingColumn(2))
    assert sorting("--sort-by", "day,k", "--columns", "k") == ()


def test_a_dotted_name_does_not_get_a_members_encoding(written):
    table = pa.table({"k": np.zeros(999), "a.b": np.arange(999), "a": [{"b": row / 7} for row in range(999)]})
    assert pq.ParquetFile(written(table)).read() == table


def test_unusual_types_round_trip(written):
    rows = range(9000)

    def column(kind, value):
        return pa.array([None if row % 7 == 0 else value(row) for row in rows], kind)

    views = pa.struct([("text", pa.string_view()), ("none", pa.null())])
    table = pa.table(
        {
            "k": pa.nulls(len(rows), pa.int8()),
            "nanoseconds": column(pa.timestamp("ns", "Asia/Tokyo"), lambda row: row),
            "half": column(pa.float16(), lambda row: np.float16(row / 8)),
            "unsigned": column(pa.uint64(), lambda row: (1 << 63) - 50 + row),
            "decimal": column(pa.decimal256(50, 2), lambda row: Decimal(row) / 4),
            "nothing": pa.nulls(len(rows)),
            "uuid": column(pa.binary(16), lambda row: row.to_bytes(16)).cast(pa.uuid()),
            "views": column(views, lambda row: {"text": "x" * (row % 20)}),
            "map": column(pa.map_(pa.string(), views), lambda row: [("a", None), ("b", {"text": str(row)})]),
            "lists": column(pa.large_list(pa.list_(pa.int16())), lambda row: [[row], None, []]),
            "tensor": pa.FixedShapeTensorArray.from_numpy_ndarray(np.ones((len(rows), 2, 2))),
        }
    )
    assert pq.read_table(written(table)) == table


@pytest.mark.parametrize(
    "odd",
    [pa.array([(1, 2, 3)], pa.month_day_nano_interval()), pa.array([{}]), pa.array([[]], pa.list_(pa.int8(), 0))],
    ids=["interval", "empty struct", "empty fixed list"],
)
def test_what_parquet_cannot_hold_is_refused_and_arrow_holds_it(fanfold, shuffle, save_table, tmp_path, odd):
    name = save_table("t.arrow", {"k": [1], "odd": odd})
    assert "Parquet cannot hold column `odd`" in fanfold("shuffle", name, *ONE_PART, "-o", "o/", status=2).stderr
    assert [path.name for path in tmp_path.iterdir()] == [name]
    assert shuffle(name, *ONE_PART, "--format", "arrow")[0]["odd"].chunk(0) == odd


@pytest.mark.parametrize("codec", ["none", "snappy", "gzip", "zstd", "zstd:19", "lz4", "brotli"])
def test_a_codec_applies_to_every_parquet_column(written, codec):
    path = written(SMALL, "--compression", codec)
    expected = "UNCOMPRESSED" if codec == "none" else codec.split(":")[0].upper()
    assert {chunk.compression.removesuffix("_RAW") for chunk in chunks_of(path).values()} == {expected}
    assert pl.read_parquet(path).to_dict(as_series=False) == SMALL


@pytest.mark.parametrize("codec", ["zstd", "lz4"])
def test_compressed_arrow(shuffle, save_table, codec):
    table = pa.table({"k": np.zeros(50_000)})
    flags = [save_table("t.arrow", table), *ONE_PART, "--compression", codec]
    assert shuffle(*flags, stream=True) == [table]
    assert shuffle(*flags, "--format", "arrow") == [table]
    assert (shuffle.folder / "part-00000.arrow").stat().st_size < table.nbytes / 10


@pytest.mark.parametrize(("codec", "name"), [("gzip", "part-00000.csv.gz"), ("zstd:3", "part-00000.csv.zst")])
def test_compressed_csv_parts_say_so_in_their_names(written, codec, name):
    folder = written(SMALL, "--format", "csv", "--compression", codec).parent
    assert pa.input_stream(folder / name).read() == b"k,word\n1,a\n2,b\n1,\n"


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("-o o/ --compression lzo", "--compression `lzo` is none of"),
        ("-o o/ --compression zstd:23", "the levels of zstd are 1 to 22"),
        ("-o o/ --compression zstd:", "the levels of zstd are 1 to 22"),
        ("-o o/ --compression snappy:1", "snappy has no levels"),
        ("-o o.arrow --compression gzip", "Arrow takes only zstd, lz4 or none"),
        ("-o o.csv --compression lz4", "CSV and TSV take only gzip, zstd or none"),
        ("-o o.csv --compression gzip", "does not match the name `o.csv`; end it with .gz"),
        ("-o o.csv.gz --compression none", "does not match the name `o.csv.gz`"),
        ("-o o/ --format csv.gz --compression zstd", "does not match --format"),
    ],
)
def test_unusable_compression(fanfold, flags, message):
    assert message in fanfold("shuffle", "unread.csv", "--by", "k", *flags.split(), status=2).stderr


@pytest.mark.parametrize(
    "columns",
    [
        {"k": [1, None, 2, None]},
        {"k": ["a;b", None, "NA", "c|d"]},
        {"k": [None, 1.5], "when": [None, dt.datetime(1, 2, 3, 4, 5, 6, 7)]},
        {"k": ["", "a"], "x": [None, 1]},
    ],
    ids=["numbers", "text", "two columns", "beside empty text"],
)
def test_csv_keeps_rows_of_only_nulls(shuffle, written, columns):
    folder = written(columns, "--format", "csv").parent
    assert shuffle(folder, *ONE_PART)[0].to_pydict() == columns
    options = pyarrow.csv.ConvertOptions(strings_can_be_null=True, quoted_strings_can_be_null=False)
    assert pyarrow.csv.read_csv(folder / "part-00000.csv", convert_options=options)["k"].to_pylist() == columns["k"]


def hive_folders(folder):
    return {str(path.parent.relative_to(folder)) for path in folder.rglob("part-*")}


def test_hive_folders_are_escaped_and_read_back(fanfold, save_table, tmp_path):
    folders = {
        "a/b": "a%2Fb",
        "50%=half?": "50%25%3Dhalf%3F",
        "%2F": "%252F",
        "two\nlines": "two%0Alines",
        "..": "..",
        "東京 x+y": "東京 x+y",
        "04": "04",
        "": "",
        None: "__HIVE_DEFAULT_PARTITION__",
    }
    table = pa.table({"x": range(len(folders)), "item": list(folders), "_n": [-1] * len(folders)})
    fanfold("shuffle", save_table("t.parquet", table), "--by", "item,_n", "--hive", "-o", "o")
    assert hive_folders(tmp_path / "o") == {f"item={name}/%5Fn=-1" for name in folders.values()}
    keys = pyarrow.dataset.HivePartitioning(table.schema.remove(0))
    assert pyarrow.dataset.dataset(tmp_path / "o", partitioning=keys).to_table().sort_by("x") == table
    fanfold("shuffle", "o", "--by", "x", "--sort", "--partitions", 1, "-o", "again.parquet")
    assert pq.read_table(tmp_path / "again.parquet").to_pylist() == table.to_pylist()


def test_hive_spells_dates_and_times_as_spark_does(fanfold, save_table, tmp_path):
    columns = {"day": [dt.date(2024, 2, 9)], "at": [dt.datetime(2024, 2, 9, 8, 7)], "ok": [True], "x": [1]}
    fanfold("shuffle", save_table("t.parquet", columns), "--by", "day,at,ok", "--hive", "-o", "o/")
    assert hive_folders(tmp_path / "o") == {"day=2024-02-09/at=2024-02-09 08%3A07%3A00/ok=true"}
    assert pl.read_parquet(tmp_path / "o/**/*.parquet", hive_partitioning=True).to_dicts() == [
        {name: values[0] for name, values in columns.items()}
    ]


@pytest.mark.parametrize(
    ("value", "message"),
    [("__HIVE_DEFAULT_PARTITION__", "would read back as null"), ("é" * 127, "a folder name of 256 bytes")],
    ids=["null", "long"],
)
def test_values_that_no_hive_folder_can_hold(fanfold, save_table, tmp_path, value, message):
    name = save_table("t.parquet", {"k": [*"abcdefgh", value], "x": range(9)})
    assert message in fanfold("shuffle", name, "--by", "k", "--hive", "-o", "o/", status=2).stderr
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_many_hive_folders_need_few_descriptors(fanfold, save_table, tmp_path):
    def limit_descriptors():
        resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))

    name = save_table("t.parquet", {"k": range(400), "x": range(400)})
    for flags in ([], ["--overwrite"]):
        fanfold("shuffle", name, "--by", "k", "--hive", "-o", "o/", *flags, preexec_fn=limit_descriptors)
    assert len(hive_folders(tmp_path / "o")) == 400


@pytest.mark.parametrize("first", ["-", None])
def test_text_that_starts_after_the_first_row_group_is_still_compressed(shuffle, save_table, first):
    later = [f"https://example.com/catalog/products/item/view?id={number}" for number in range(300_000)]
    texts = pa.chunked_array([pa.repeat(pa.scalar(first, pa.string()), 2**20), later])
    save_table("t.parquet", {"k": np.zeros(len(texts), np.int8), "text": texts})
    [part] = shuffle("t.parquet", "--by", "k", "--partitions", 1)
    assert part["text"] == texts
    assert shuffle.stats["bytes_out"] < sum(map(len, later)) / 5
