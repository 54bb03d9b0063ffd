"""`read` and `write`: the csv, text and mm formats, scalars, metadata and folders of parts."""

import gzip
import json
import os
import stat

import numpy as np
import pytest
import scipy.io
import scipy.sparse
from numpy.testing import assert_array_equal

AWKWARD = np.array([[0.1, 0, -1e-300, np.inf], [0, 0, 0, 0], [1 / 3, np.nan, 1.2345678e7, 5e-324]])
CSV = ', format="csv"'
BANNER = "%%MatrixMarket matrix coordinate real general\n"


@pytest.fixture
def put(tmp_path):
    def write(name, content):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())

    return write


@pytest.fixture
def read(fanfold):
    """Reads the file `in`, and gives the matrix, or the error if `status` says to expect one."""

    def run(arguments="", status=0):
        script = f'write(read("in"{arguments}), "/dev/stdout", format="csv")'
        done = fanfold("run", "-s", script, status=status, errors="replace")
        return done.stderr if status else np.loadtxt(done.stdout.splitlines(), delimiter=",", ndmin=2)

    return run


@pytest.mark.parametrize(
    "arguments", ["", ', format="mm"', CSV, CSV + ', header=TRUE, sep="\\t", sparse=TRUE', CSV + ', sep="::"']
)
@pytest.mark.parametrize("matrix", [AWKWARD, np.zeros((2, 3)), np.array([[0.0], [1], [0], [0]])])
def test_what_is_written_reads_back_exactly(fanfold, read, tmp_path, arguments, matrix):
    np.savetxt(tmp_path / "source", matrix, delimiter=",")
    fanfold("run", "-s", f'write(read("source"{CSV}), "in"{arguments})')
    assert_array_equal(read(), matrix, strict=True)
    metadata = json.loads((tmp_path / "in.mtd").read_text())
    assert (metadata["rows"], metadata["cols"], metadata["nnz"]) == (*matrix.shape, np.count_nonzero(matrix))


@pytest.mark.parametrize("file_format", ["csv", "text", "mm"])
@pytest.mark.parametrize("shape", [(0, 3), (3, 0), (0, 0)])
def test_empty_matrices_keep_their_shape(fanfold, file_format, shape):
    script = f'write(matrix(0, {shape[0]}, {shape[1]}), "x", format="{file_format}"); X = read("x")'
    assert fanfold("run", "-s", script + '; print(nrow(X) + " " + ncol(X))').stdout == f"{shape[0]} {shape[1]}\n"


@pytest.mark.parametrize(
    ("literal", "stored"), [("-3", "-3"), ("2.5e-7", "2.5E-7"), ("TRUE", "true"), ('"two words"', "two words")]
)
def test_scalars_keep_their_type(fanfold, tmp_path, literal, stored):
    first, second = fanfold("run", "-s", f'x = {literal}; write(x, "x"); print(x); print(read("x"))').stdout.split(
        "\n"
    )[:2]
    assert first == second
    assert (tmp_path / "x").read_text() == stored


@pytest.mark.parametrize("sparse", [False, True], ids=["array", "coordinate"])
@pytest.mark.parametrize("symmetry", ["general", "symmetric", "skew-symmetric"])
def test_matrix_market_agrees_with_scipy(fanfold, tmp_path, sparse, symmetry):
    half = scipy.sparse.random(6, 6, 0.4, rng=1).toarray()
    matrix = {"general": half[:4], "symmetric": half + half.T, "skew-symmetric": half - half.T}[symmetry]
    scipy.io.mmwrite(tmp_path / "in.mtx", scipy.sparse.coo_array(matrix) if sparse else matrix, symmetry=symmetry)
    fanfold("run", "-s", 'write(read("in.mtx"), "out.mtx", format="mm")')
    assert_array_equal(scipy.io.mmread(tmp_path / "out.mtx", spmatrix=False).toarray(), matrix)


@pytest.mark.parametrize(
    ("content", "arguments", "expected"),
    [
        ("\ufeff1,2\r\n3,4\r\n\r\n", CSV, [[1, 2], [3, 4]]),
        ("1,2\r3,4", CSV, [[1, 2], [3, 4]]),
        ('\n +1 , "2" \n\n.3e1,4.\n', CSV, [[1, 2], [3, 4]]),
        ("1 2 \n3 4 \n", CSV + ', sep=" "', [[1, 2], [3, 4]]),
        ('"a,""b""",c\n1,2\n', CSV + ", header=TRUE", [[1, 2]]),
        ("1,\n,NaN\n", CSV + ", default=7", [[1, 7], [7, np.nan]]),
        ("NA,-Infinity,?,-99\n", CSV + ', naStrings=["NA", "?", "-99"]', [[np.nan, -np.inf, np.nan, np.nan]]),
        ("1\n\n3\n\n", CSV + ", default=0", [[1], [0], [3]]),
        ("2\t1  5\n\n1 2 1\n1 2 3\n", ", rows=2, cols=2", [[0, 3], [5, 0]]),
        ("%%MatrixMarket matrix coordinate pattern symmetric\n% note\n2 2 1\n2 1\n", "", [[0, 1], [1, 0]]),
        (BANNER + "1 2 0\n0 0 0\n", "", [[0, 0]]),
    ],
)
def test_reads_files_as_people_save_them(put, read, content, arguments, expected):
    put("in", content)
    assert_array_equal(read(arguments), np.array(expected, dtype=float), strict=True)


@pytest.mark.parametrize(
    ("content", "arguments", "message"),
    [
        ("", CSV, "`in` holds no rows"),
        ("a,b\n1,2\n", CSV, 'in:1: field 1 is "a", which is not a number; if this line is a header, pass header=TRUE'),
        ("1;2\n", CSV, 'pass sep=";"'),
        ("1,2\n3,NA\n", CSV, 'in:2: field 2 is "NA", which is not a number; if it marks a missing value'),
        ("1;2\n3;4,5\n", CSV + ', sep=";"', 'in:2: field 2 is "4,5", which is not a number'),
        ('1,"2,000"\n', CSV, 'in:1: field 2 is "2,000"'),
        ("1,2\n3\n", CSV, "in:2: the number of fields is 1, but on the first line it is 2"),
        ("x\n1,5\n", CSV + ", header=TRUE", "in:2: the number of fields is 2"),
        ("1,2\n,\n", CSV, "in:2: every field is empty"),
        ("1,2,\n3,4,\n", CSV, "column 3 is empty on every line"),
        ("", ", rows=2, cols=2", "`in` is empty"),
        ("1,\n", CSV + ", fill=FALSE", "in:1: field 2 is empty"),
        ("1,2\n", CSV + ", rows=2", "holds a 1x2 matrix, but"),
        ("1,2\n", "", 'for CSV, pass format="csv"'),
        ("1,2\n", ', format="excel"', '`format` must be "text", "mm", "csv", "libsvm", "npy" or "parquet"'),
        ("1,2\n".encode("utf-16"), CSV, "UTF-16"),
        (gzip.compress(b"1,2\n", mtime=0), CSV, "gzip"),
        (b"1,2\n\0\0", CSV, "byte 5 is zero"),
        ("1 1 1\n1 2\n", ", rows=2, cols=2", 'in:2: expected `row column value`, but found "1 2"'),
        ("0 1 1\n", ", rows=2, cols=2", "in:1: cell [0, 1] is outside a 2x2 matrix"),
        ("1.5 1 1\n", ", rows=2, cols=2", "in:1: 1.5 is not a position"),
        ("1 1 1\n", ", rows=2, cols=2, nnz=3", "but `nnz` is 3"),
        (BANNER + "2 2 2\n1 1 1\n", "", "in:3: the file ends after 1 of its 2 entries"),
        (BANNER + "2 2 1\n1 1 1\n2 2 1\n", "", "in:4: there are more entries than the 1 declared"),
        (BANNER + "2 2 2\n1 1 1\n1 1 2\n", "", "in:4: cell [1, 1] is given twice"),
        (BANNER.replace("real", "complex"), "", 'in:1: found "complex"'),
        ("2.5", ', data_type="scalar", value_type="int"', 'in:1: expected an integer, but found "2.5"'),
    ],
)
def test_bad_files_are_refused_with_the_place(put, read, content, arguments, message):
    put("in", content)
    assert message in read(arguments, status=2)


@pytest.mark.parametrize(
    ("metadata", "message"),
    [
        ('{"format": "csv",', "in.mtd: not valid JSON"),
        ("[]", "in.mtd: metadata must be a JSON object"),
        ('{"headers": true}', 'in.mtd: unknown key "headers"; the nearest is `header`'),
        ('{"rows": "many"}', 'in.mtd: `rows` must be a number, not "many"'),
        ('{"rows": null}', "in.mtd: `rows` must be a number"),
        ('{"data_type": "frame"}', "in.mtd: frames are not supported"),
        ('{"format": "text"}', "in.mtd: `format` is text, but `read` was given csv"),
        ('{"cols": 3}', "holds a 1x2 matrix, but"),
    ],
)
def test_bad_metadata_is_refused(put, read, metadata, message):
    put("in", "1,2\n")
    put("in.mtd", metadata)
    assert message in read(CSV, status=2)


def test_a_missing_file_gets_a_near_name(put, read):
    put("In", "1\n")
    assert "cannot read `in`: No such file or directory; did you mean `In`?" in read(status=2)


def test_a_folder_is_read_in_the_order_of_its_parts(put, read):
    parts = {
        "part-1": "a\n1\n",
        "part-2": "2\n",
        "part-3": "",
        "part-10": "a\n3\n",
        "_SUCCESS": "x",
        ".part-1.crc": "x",
    }
    for name, content in parts.items():
        put(f"in/{name}", content)
    put("in.mtd", '{"format": "csv", "header": true, "rows": -1, "author": "someone"}')
    assert_array_equal(read(), [[1], [2], [3]])


def test_a_large_file_keeps_its_order_and_its_line_numbers(put, read):
    lines = [f"{i},{i / 7}" for i in range(200_000)]
    put("in", "\n".join(lines))
    assert_array_equal(read(CSV), np.arange(200_000)[:, None] / [1, 7])
    lines[120_000] = lines[190_000] = "1,oops"
    put("in", "\n".join(lines))
    assert "in:120001: field 2" in read(CSV, status=2)


@pytest.mark.parametrize("existing", ["out", "out.mtd"])
def test_an_existing_file_is_replaced_only_when_asked(fanfold, put, tmp_path, existing):
    put(existing, "precious")
    (tmp_path / existing).chmod(0o600)
    assert "pass --overwrite" in fanfold("run", "-s", 'write(1, "out")', status=2).stderr
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {existing: "precious"}
    fanfold("run", "--overwrite", "-s", 'write(1, "out")')
    assert sorted(os.listdir(tmp_path)) == ["out", "out.mtd"]
    assert (tmp_path / "out").read_text() == "1"
    assert stat.S_IMODE((tmp_path / existing).stat().st_mode) == 0o600


def test_a_run_may_replace_what_it_wrote_itself(fanfold, tmp_path):
    fanfold("run", "-s", 'write(1, "new/out"); write(2, "./new/out")')
    assert (tmp_path / "new/out").read_text() == "2"


def test_links_and_pipes_are_written_through(fanfold, tmp_path):
    (tmp_path / "link").symlink_to("target")
    os.mkfifo(tmp_path / "pipe")
    with open(os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)) as pipe:
        fanfold("run", "-s", 'write(1, "link"); write(2, "pipe")')
        assert pipe.read() == "2"
    assert (tmp_path / "link").is_symlink()
    assert (tmp_path / "target").read_text() == "1"
    assert sorted(os.listdir(tmp_path)) == ["link", "link.mtd", "pipe", "target"]


def test_a_failed_write_names_the_file_and_the_cause(fanfold):
    assert "cannot write `.`: Is a directory" in fanfold("run", "-s", 'write(1, ".")', status=2).stderr
    assert "`/dev/full`: No space left" in fanfold("run", "-s", 'write(1, "/dev/full")', status=1).stderr
