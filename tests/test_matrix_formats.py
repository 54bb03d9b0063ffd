"""`read` and `write` of libsvm, .npy and Parquet, and of sparse matrices in every format."""

import datetime
import io
import os

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import scipy.io
import scipy.sparse
from numpy.testing import assert_array_equal

AWKWARD = np.array([[0.1, 0, -1e-300, np.inf], [0, 0, 0, 0], [1 / 3, np.nan, 1.2345678e7, 5e-324]])
MOSTLY_ZERO = scipy.sparse.random(150, 70, 0.02, rng=1).toarray()
FORMATS = ["text", "mm", "csv", "libsvm", "npy", "parquet"]
LIBSVM = ', format="libsvm"'


def npy_bytes(array, version=None):
    out = io.BytesIO()
    np.lib.format.write_array(out, np.asanyarray(array), version)
    return out.getvalue()


def parquet_bytes(table, **options):
    out = io.BytesIO()
    pq.write_table(pa.table(table), out, **options)
    return out.getvalue()


@pytest.fixture
def read(fanfold, tmp_path):
    """Reads `content` from a file, and gives the matrix, or the error if `status` says to expect one."""

    def run(content, arguments="", status=0, name="in"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        script = f'write(read("{name}"{arguments}), "/dev/stdout", format="npy")'
        done = fanfold("run", "-s", script, status=status, text=False)
        return done.stderr.decode(errors="replace") if status else np.load(io.BytesIO(done.stdout))

    return run


@pytest.mark.parametrize("file_format", FORMATS)
@pytest.mark.parametrize("matrix", [AWKWARD, MOSTLY_ZERO, np.zeros((2, 1)), np.zeros((0, 3))], ids=np.shape)
def test_what_is_written_reads_back_exactly(fanfold, tmp_path, file_format, matrix):
    np.save(tmp_path / "in.npy", matrix)
    script = f'write(read("in.npy"), "x", format="{file_format}"); write(read("x"), "out.npy", format="npy")'
    fanfold("run", "-s", script)
    assert_array_equal(np.load(tmp_path / "out.npy"), matrix, strict=True)
    assert (tmp_path / "x.mtd").exists() == (file_format not in ("npy", "parquet"))


def test_a_matrix_far_too_large_to_be_dense_goes_through_the_sparse_formats(fanfold, tmp_path):
    size = 1_000_000
    matrix = scipy.sparse.coo_array(([1.5, -2, 3], ([0, 7, size - 1], [size - 1, 4, 0])), shape=(size, size))
    scipy.io.mmwrite(tmp_path / "in.mtx", matrix)
    script = f'write(read("in.mtx"), "a"); write(read("a"), "b"{LIBSVM}); write(read("b"), "out.mtx", format="mm")'
    fanfold("run", "-s", script)
    assert (scipy.io.mmread(tmp_path / "out.mtx", spmatrix=False) != matrix).nnz == 0


def test_a_stored_zero_is_not_written(fanfold, tmp_path):
    banner = "%%MatrixMarket matrix coordinate real general\n"
    (tmp_path / "in").write_text(banner + "900 900 2\n1 1 0\n2 2 5\n")
    assert (
        fanfold("run", "-s", 'write(read("in"), "/dev/stdout", format="mm")').stdout == banner + "900 900 1\n2 2 5.0\n"
    )


def test_a_repeated_cell_of_a_sparse_file_is_refused_with_its_line(read):
    content = "%%MatrixMarket matrix coordinate real symmetric\n900 900 3\n2 1 1\n5 5 1\n1 2 1\n"
    assert "in:5: cell [1, 2] is given twice" in read(content, status=2)


@pytest.mark.parametrize(
    ("content", "arguments", "expected"),
    [
        ("+1 1:0.5 3:2\n-1\n0\t2:1e1 \n", "", [[0.5, 0, 2, 1], [0, 0, 0, -1], [0, 10, 0, 0]]),
        ("\ufeff# by sklearn\r\n1 2:3 1:4 # note\r\n\r\n", "", [[4, 3, 1]]),
        ("1.0,1:2.0\n0.0\n", ", cols=3", [[2, 0, 1], [0, 0, 0]]),
        ("1; 2=3\n", ', sep=";", indSep="="', [[0, 3, 1]]),
    ],
)
def test_libsvm_puts_the_label_last(read, content, arguments, expected):
    assert_array_equal(read(content, LIBSVM + arguments), expected)


@pytest.mark.parametrize(("arguments", "line"), [("", "-1.0,1:2.0,3:0.5"), (', sep=" "', "-1.0 1:2.0 3:0.5")])
def test_libsvm_is_written_as_systemds_writes_it(fanfold, arguments, line):
    script = f'write(matrix("2 0 0.5 -1", 1, 4), "/dev/stdout"{LIBSVM}{arguments})'
    assert fanfold("run", "-s", script).stdout == line + "\n"


@pytest.mark.parametrize("code", ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8", "g"])
@pytest.mark.parametrize(("byte_order", "layout"), [("<", "C"), (">", "F")])
def test_npy_takes_every_real_type(read, code, byte_order, layout):
    array = np.array([[0, 1, -2], [300, -70, 6000]]).astype(byte_order + code, order=layout)
    if array.dtype.kind == "f":
        array /= 7
    assert_array_equal(read(npy_bytes(array)), array.astype(float), strict=True)


@pytest.mark.parametrize(
    ("shape", "version", "expected"),
    [((), (1, 0), (1, 1)), ((3,), (2, 0), (3, 1)), ((3, 0), (3, 0), (3, 0)), ((200, 111), None, (200, 111))],
)
def test_npy_shapes_and_versions(read, shape, version, expected):
    array = np.random.default_rng(1).random(shape)
    assert_array_equal(read(npy_bytes(array, version)), array.reshape(expected), strict=True)


def test_npy_comes_through_a_pipe(fanfold):
    script = 'print(sum(read("/dev/stdin", format="npy")))'
    assert fanfold("run", "-s", script, input=npy_bytes([1, 2, 3]), text=False).stdout == b"6.0\n"


def test_a_cut_npy_file_is_refused_wherever_it_ends(read):
    whole = npy_bytes(np.ones((2, 2)))
    for length in (0, 3, 7, 9, 50, 128, len(whole) - 1):
        assert "`in`" in read(whole[:length], ', format="npy"', status=2)


def test_parquet_columns_become_numbers(read):
    table = {
        "a": pa.array([1, None, 3], pa.int8()),
        "b": [True, False, None],
        "c": [datetime.date(1970, 1, day) for day in (1, 2, 3)],
        "__index_level_0__": [7, 8, 9],
    }
    expected = [[1, 1, 0], [np.nan, 0, 1], [3, np.nan, 2]]
    assert_array_equal(read(parquet_bytes(table, row_group_size=2)), expected)
    assert_array_equal(read(parquet_bytes(table), name="reg=0.1/in"), expected)


def test_parquet_parts_are_matched_by_name(fanfold, tmp_path):
    (tmp_path / "in").mkdir()
    pq.write_table(pa.table({"a": [1], "b": [2]}), tmp_path / "in/part-2")
    pq.write_table(pa.table({"b": [4.5], "a": [3]}), tmp_path / "in/part-10")
    script = ["run", "-s", 'write(read("in"), "/dev/stdout", format="csv")']
    assert fanfold(*script).stdout == "1.0,2.0\n3.0,4.5\n"
    pq.write_table(pa.table({"a": [5]}), tmp_path / "in/part-11")
    assert "column `b`" in fanfold(*script, status=2).stderr


def test_parquet_is_the_same_on_any_threads_and_arrow_reads_it(fanfold, tmp_path):
    matrix = np.random.default_rng(1).random((100_000, 3))
    np.save(tmp_path / "in.npy", matrix)
    for threads in (1, 2):
        fanfold("run", "--threads", threads, "-s", f'write(read("in.npy"), "{threads}.parquet", format="parquet")')
    assert (tmp_path / "1.parquet").read_bytes() == (tmp_path / "2.parquet").read_bytes()
    table = pq.read_table(tmp_path / "1.parquet")
    assert table.column_names == ["C1", "C2", "C3"]
    assert_array_equal(np.column_stack(table.columns), matrix)


SMALL = npy_bytes(np.ones((2, 2)))
BAD_FILES = [
    ("", LIBSVM, "`in` holds no rows"),
    ("label 1:2\n", LIBSVM, 'in:1: a line starts with its label, a number, but found "label"'),
    ("1 1:2\n1 0:2\n", LIBSVM, "in:2: found the index 0, but indices count from 1"),
    ("1 2:1 1:1 2:3\n", LIBSVM, "in:1: index 2 is given twice"),
    ("1 1:0,5\n", LIBSVM, 'in:1: expected `index:value`, but found "5"'),
    ("#N/A 1:1\n1 1:2\n", LIBSVM, 'in:1: a line starts with its label, a number, but found "#N/A"'),
    ("1 qid:3 1:1\n", LIBSVM, "query ids are not supported"),
    ("1 3:1\n", LIBSVM + ", cols=3", "in:1: the index 3 does not fit in 3 columns"),
    ("1 99999999999:1\n", LIBSVM, "in:1: the index 99999999999 is too large"),
    ("1 1:1\n", LIBSVM + ', sep=":"', "`indSep` must differ from `sep`"),
    (npy_bytes(np.ones((1, 2, 3))), "", "an array of 3 dimensions"),
    (npy_bytes([1j]), "", 'cells of the type "<c16"'),
    (npy_bytes(np.array([None])), "", 'cells of the type "|O"'),
    (npy_bytes(np.zeros(1, "i4,f8")), "", "records with named fields"),
    (SMALL + SMALL, "", "goes on after its 2x2 cells"),
    (SMALL.replace(b"(2, 2), }" + b" " * 16, b"(999999999, 999999999), }"), "", "ends before its 999999999x"),
    (SMALL.replace(b"(2, 2)", b"(2,-2)"), "", "a shape that is not made of sizes"),
    (SMALL.replace(b"shape", b"shope"), "", 'the unknown key "shope"'),
    (SMALL, ", rows=3", "holds a 2x2 matrix, but"),
    (SMALL, ', format="csv"', 'is a .npy file; pass format="npy"'),
    (b"PK\x03\x04....", ', format="npy"', ".npz"),
    (parquet_bytes({"name": ["x"]}), "", "the column `name` is of the type string"),
    (parquet_bytes({"a": [1]})[:-9], "", "`in`"),
    ("a\n1\n", ', format="parquet"', "`in` does not start like a Parquet file"),
]


@pytest.mark.parametrize(("content", "arguments", "message"), BAD_FILES, ids=range(len(BAD_FILES)))
def test_bad_files_are_refused(read, content, arguments, message):
    assert message in read(content, arguments, status=2)


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ('write(1, "x", format="npy")', "can hold only a matrix"),
        ('write(matrix(0, 2, 0), "x", format="parquet")', "with no columns"),
    ],
)
def test_what_a_format_cannot_hold_leaves_no_file(fanfold, tmp_path, script, message):
    assert message in fanfold("run", "-s", script, status=2).stderr
    assert os.listdir(tmp_path) == []


def test_a_binary_file_does_not_leave_old_metadata_behind(fanfold):
    script = 'write(seq(1, 2), "x"); write(seq(1, 3), "x", format="npy"); print(sum(read("x")))'
    assert fanfold("run", "-s", script).stdout == "6.0\n"


@pytest.mark.parametrize("name", ["x.npy", "x.parquet", "x.csv"])
def test_a_name_does_not_choose_the_format(fanfold, tmp_path, name):
    script = f'write(7, "s{name}"); write(seq(1, 2), "{name}"); print(read("s{name}") + sum(read("{name}")))'
    assert fanfold("run", "-s", script).stdout == "10.0\n"
    assert (tmp_path / name).read_text() == "1 1 1.0\n2 1 2.0\n"


@pytest.mark.parametrize("size", [2, 500])
def test_matrix_market_may_repeat_a_cell_only_after_a_zero(read, size):
    head = f"%%MatrixMarket matrix coordinate real symmetric\n{size} {size} 2\n"
    assert_array_equal(read(head + "1 2 0\n2 1 3\n")[:2, :2], [[0, 3], [3, 0]])
    assert "in:4: cell [1, 2] is given twice" in read(head + "2 1 3\n1 2 0\n", status=2)
