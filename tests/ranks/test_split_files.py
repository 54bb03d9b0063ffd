"""Ranks read their own shares of a matrix file, and write one file between them."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import scipy.io
import scipy.sparse
from launchers import on_ranks

SMALL = {"FANFOLD_SPLIT_CELLS": "2000"}


def run(fanfold, ranks, script, status=0):
    return on_ranks(fanfold, "threads", ranks, "run", "-s", script, status=status, variables=SMALL)


def cells(density):
    random = np.random.default_rng(1)
    return random.normal(size=(700, 30)) * (random.random((700, 30)) < density)


def read_back(fanfold, tmp_path, arguments, ranks=3):
    run(fanfold, ranks, f'write(read({arguments}), "back.npy", format="npy")')
    return np.load(tmp_path / "back.npy")


@pytest.mark.parametrize("density", [1, 0.05])
@pytest.mark.parametrize("form", ["csv", "text", "mm", "libsvm", "npy", "parquet"])
def test_written_once_and_read_back(form, density, fanfold, tmp_path):
    np.save(tmp_path / "in.npy", cells(density))
    for ranks in (1, 3):
        script = f"""write(read("in.npy"), "on{ranks}", format="{form}")
            X = read("on{ranks}", format="{form}")
            write(X, "back{ranks}.npy", format="npy")"""
        run(fanfold, ranks, script)
    assert (tmp_path / "on3").read_bytes() == (tmp_path / "on1").read_bytes()
    np.testing.assert_array_equal(np.load(tmp_path / "back3.npy"), cells(density))


@pytest.mark.parametrize("ranks", [2, 5])
def test_parts_with_headers_and_blank_lines(ranks, fanfold, tmp_path):
    (tmp_path / "parts").mkdir()
    header = ",".join(f"c{i}" for i in range(30))
    for number, part in enumerate(np.split(cells(1), [0, 20, 500])):
        lines = "".join(",".join(map(str, row)) + "\r\n" * (1 + i % 2) for i, row in enumerate(part))
        (tmp_path / f"parts/{number}.csv").write_text(f"\n{header}\n{lines}\n\n")
    back = read_back(fanfold, tmp_path, '"parts", format="csv", header=TRUE', ranks)
    np.testing.assert_array_equal(back, cells(1))


def test_array_stored_by_columns(fanfold, tmp_path):
    np.save(tmp_path / "in.npy", np.asfortranarray(cells(1).astype(">f4")))
    np.testing.assert_array_equal(read_back(fanfold, tmp_path, '"in.npy"'), cells(1).astype("f4"))


def test_row_groups_across_ranks(fanfold, tmp_path):
    pq.write_table(pa.table({str(i): column for i, column in enumerate(cells(1).T)}), tmp_path / "in", 90)
    np.testing.assert_array_equal(read_back(fanfold, tmp_path, '"in"'), cells(1))


@pytest.mark.parametrize("kind", [scipy.sparse.csc_array, np.asarray])
def test_symmetric_matrix_market(kind, fanfold, tmp_path):
    square = cells(0.05)[:200] @ cells(0.05)[:200].T
    scipy.io.mmwrite(tmp_path / "in.mtx", kind(square), symmetry="symmetric", precision=17)
    np.testing.assert_array_equal(read_back(fanfold, tmp_path, '"in.mtx"'), square)


def test_standard_input_is_read_once(fanfold):
    script = 'print(sum(read("/dev/stdin", format="csv")))'
    done = fanfold("run", "-s", script, "--ranks", 3, "--transport", "threads", input="1,2\n3,4\n")
    assert done.stdout == "10.0\n"


BANNER = "%%MatrixMarket matrix coordinate real general\n"
ENTRIES = [f"{row} 2 0.5\n" for row in range(1, 901)]


@pytest.mark.parametrize(
    ("form", "lines", "message"),
    [
        ("csv", ["1,2,3\n"] * 500 + ["1,x,3\n"] + ["1,2,3\n"] * 350 + ["1,2\n"], 'in:501: field 2 is "x"'),
        ("libsvm", ["1 2:3\n"] * 800 + ["1 0:3\n"], "in:801: found the index 0"),
        ("mm", [BANNER, "900 9 700\n", *ENTRIES], "in:703: there are more entries than the 700 declared"),
        ("mm", [BANNER, "900 9 901\n", *ENTRIES], "in:902: the file ends after 900 of its 901 entries"),
        ("mm", [BANNER, "900 9 901\n", *ENTRIES, ENTRIES[0]], "in:903: cell [1, 2] is given twice"),
    ],
)
def test_first_bad_line_is_named(form, lines, message, fanfold, tmp_path):
    (tmp_path / "in").write_text("".join(lines))
    assert message in run(fanfold, 3, f'print(sum(read("in", format="{form}")))', status=2).stderr
