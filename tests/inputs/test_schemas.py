"""Files that store a column differently come to one type, whatever their order."""

import datetime as dt
import itertools
import uuid

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

CODED = pa.dictionary(pa.int8(), pa.string())
UUIDS = [uuid.UUID(int=7).bytes, None]


def keyed(column):
    return {"k": range(len(column)), "x": column}


AGREEMENTS = {
    "lists": (
        [pa.array([[1], None], pa.list_(pa.int8())), pa.array([[], [2, None]], pa.large_list(pa.int32()))],
        pa.large_list(pa.int32()),
    ),
    "names of items": (
        [pa.array([[1]], pa.list_(pa.field("element", pa.int8(), False))), pa.array([[None]], pa.list_(pa.int8()))],
        pa.list_(pa.int8()),
    ),
    "fixed and view lists": (
        [pa.array([None, [1, 2]], pa.list_(pa.int8(), 2)), pa.array([[3], None, []], pa.list_view(pa.int16()))],
        pa.large_list(pa.int16()),
    ),
    "fixed lists": (
        [pa.array([None, [1, 2]], pa.list_(pa.int8(), 2)), pa.array([[3, 4]], pa.list_(pa.int16(), 2))],
        pa.list_(pa.int16(), 2),
    ),
    "empty lists": ([pa.array([[], None]), pa.array([["a"]]), pa.nulls(1)], pa.list_(pa.string())),
    "members": (
        [pa.array([{"b": "x", "a": 1}, None]), pa.array([{"a": 2.5, "b": None, "c": True}]), pa.array([{"d": [1]}])],
        pa.struct({"a": pa.float64(), "b": pa.string(), "c": pa.bool_(), "d": pa.list_(pa.int64())}),
    ),
    "members in lists": (
        [pa.array([[{"a": 1}, None], None]), pa.array([[{"a": 2, "b": "x"}]])],
        pa.list_(pa.struct({"a": pa.int64(), "b": pa.string()})),
    ),
    "maps": (
        [
            pa.array([[("a", 1)], None], pa.map_(pa.string(), pa.int8())),
            pa.array([[("b", 2)]], pa.map_(pa.large_string(), pa.int64())),
        ],
        pa.map_(pa.large_string(), pa.int64()),
    ),
    "deep dictionaries": (
        [pa.array([{"a": ["x", None]}, None, {"a": ["y"]}], pa.struct({"a": pa.list_(CODED)}))],
        pa.struct({"a": pa.list_(pa.string())}),
    ),
    "deep views": (
        [pa.array([["long enough to lie apart"]], pa.list_(pa.string_view())), pa.array([["b"]], pa.list_(CODED))],
        pa.list_(pa.large_string()),
    ),
    "runs": ([pa.RunEndEncodedArray.from_arrays([3, 4, 6], ["a", None, "b"]), pa.array(["c"], CODED)], pa.string()),
    "three widths": ([pa.array([1], kind) for kind in (pa.int8(), pa.uint8(), pa.uint32())], pa.int64()),
    "json and strings": ([pa.array(["{}"], pa.json_()), pa.array(["[]"])], pa.string()),
    "uuids and nulls": ([pa.array(UUIDS, pa.uuid()), pa.nulls(1)], pa.uuid()),
}


@pytest.mark.parametrize("case", AGREEMENTS)
def test_nested_types_agree(read, store, case):
    columns, kind = AGREEMENTS[case]
    files = {store(f"{at}.arrow", keyed(column), batch_rows=2): column for at, column in enumerate(columns)}
    schemas = set()
    for order in itertools.permutations(files):
        table = read(*order)
        values = [value for name in order for value in files[name].to_pylist()]
        assert table["x"].type == kind
        assert table["x"].to_pylist() == pa.array(values, kind).to_pylist()
        schemas.add(str(table.schema))
    assert len(schemas) == 1


def test_nested_types_that_cannot_agree(unreadable, store):
    files = [store("a.parquet", keyed([{"a": 1}])), store("b.parquet", keyed([{"a": "x"}]))]
    assert "is struct<a: int64> in `a.parquet` but struct<a: string> in `b.parquet`" in unreadable(*files)


def test_dictionaries_within_lists_over_many_row_groups(read, store):
    column = pa.array([[f"v{row % 50}", None] if row % 7 else None for row in range(500)], pa.list_(CODED))
    assert read(store("t.parquet", keyed(column), row_group_size=30))["x"].to_pylist() == column.to_pylist()


@pytest.mark.parametrize("deltas", [False, True])
def test_a_stream_whose_dictionaries_change(read, tmp_path, deltas):
    words = [f"w{at}" for at in range(6)]
    schema = pa.schema({"k": CODED})
    with pa.ipc.new_stream(
        tmp_path / "t.arrows", schema, options=pa.ipc.IpcWriteOptions(emit_dictionary_deltas=deltas)
    ) as writer:
        for at in range(6):
            indices = pa.array(np.full(20_000, at if deltas else 0, np.int8))
            writer.write(
                pa.record_batch(
                    [pa.DictionaryArray.from_arrays(indices, words[: at + 1] if deltas else [words[at]])], schema
                )
            )
    assert read("t.arrows")["k"].to_pylist() == np.repeat(words, 20_000).tolist()


@pytest.mark.parametrize("name", ["t.parquet", "t.arrow", "t.arrows"])
def test_extension_types_survive(read, store, name):
    tensors = pa.FixedShapeTensorArray.from_numpy_ndarray(np.arange(8.0).reshape(2, 2, 2))
    table = pa.table(
        {"k": [1, 2], "id": pa.array(UUIDS, pa.uuid()), "doc": pa.array(["{}", None], pa.json_()), "t": tensors}
    )
    assert read(store(name, table)) == table


def test_parquets_own_uuid_and_json(read, store):
    table = pa.table({"k": [1, 2], "id": pa.array(UUIDS, pa.uuid()), "doc": pa.array(["{}", None], pa.json_())})
    assert read(store("t.parquet", table, store_schema=False)) == table


def test_sparks_timestamps_far_from_now(read, store):
    times = [dt.datetime(2024, 1, 1), None, dt.datetime(9999, 12, 31), dt.datetime(1, 1, 1)]
    store("t.parquet", keyed(times), use_deprecated_int96_timestamps=True, store_schema=False)
    assert read("t.parquet")["x"].to_pylist() == times


@pytest.mark.parametrize("has_schema", [False, True])
def test_strings_in_and_out_of_parquets_dictionaries(read, store, has_schema):
    words = ["a", None, "", "long enough to count"] * 10_000 + [str(row) for row in range(40_000)]
    table = pa.table({"k": words, "s": [{"x": 1, "y": 2}] * len(words), "x": words})
    assert read(store("t.parquet", table, row_group_size=40_000, store_schema=has_schema)) == table


def test_nullability_and_metadata_are_what_all_files_share(read, store):
    def file(name, names, version):
        fields = [pa.field(column, pa.int64(), False, {"unit": "kg", "v": version}) for column in names]
        return store(name, pa.table([[1]] * len(names), pa.schema(fields, {"by": "Ann", "v": version})))

    schema = read(file("a.arrow", ["k", "x"], "1"), file("b.arrow", ["k"], "2")).schema
    assert [field.nullable for field in schema] == [False, True]
    assert schema.field("k").metadata == {b"unit": b"kg"}
    assert schema.metadata[b"by"] == b"Ann"
    assert b"v" not in schema.metadata


def test_older_files_may_lack_every_column_wanted_but_not_every_column(read, unreadable, store):
    files = [store("old.parquet", {"x": [1, 2]}), store("new.parquet", {"x": [3], "k": [4]})]
    assert read(*files, "--columns", "k").to_pydict() == {"k": [None, None, 4]}
    assert "`stray.csv` has no column `k`" in unreadable(*files, store("stray.csv", "y\n1\n"), "--columns", "k")


def test_letter_case(read, fanfold, store):
    files = [store("a.csv", "K,Größe\n1,2\n"), store("b.csv", "k,GRÖßE\n3,4\n")]
    assert read(*files, "--text", "größe").to_pydict() == {"k": [1, 3], "Größe": ["2", "4"]}
    assert read(store("c.csv", "k,ab,AB\n1,2,3\n")).column_names == ["k", "ab", "AB"]
    assert (
        "`Ab` could be any of the columns `ab`, `AB`"
        in fanfold("shuffle", "c.csv", "--by", "Ab", "-o", "o/", status=2).stderr
    )


def test_parquet_from_other_writers_has_pyarrows_types(read, store, real_data, tmp_path):
    for path in sorted((real_data / "parquet").glob("*.parquet")):
        store(f"k=1/{path.name}", path.read_bytes())
        found, expected = read(f"k=1/{path.name}").drop_columns("k"), pq.read_table(path)
        assert found.schema == expected.schema, path
        assert str(found.to_pylist()) == str(expected.to_pylist()), path
