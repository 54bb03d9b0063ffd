"""Every sample in samples/ opens, and one that claims a newer format is refused.

The samples of a trace, a pool's database and an ensemble's state folder are beside those parts' tests.
"""

import csv
import datetime
import errno
import io
import os
import shutil
import struct
from pathlib import Path

import pyarrow.parquet as pq
import pytest
import stored_jobs as jobs

SAMPLES = Path(__file__).with_name("samples")
WRITTEN_BY = "fanfold 0.1.0"
TOO_FEW = "too few rows (f.dml:5:21)"
JOURNAL_VERSION_AT = 16


def place(folder, sample, name):
    (folder / "f.dml").write_text(jobs.FUNCTIONS)
    path = folder / name
    path.parent.mkdir(exist_ok=True)
    (shutil.copytree if (SAMPLES / sample).is_dir() else shutil.copyfile)(SAMPLES / sample, path)
    return path


def raise_version(path, at):
    content = bytearray(path.read_bytes())
    content[at] += 1
    path.write_bytes(content)
    return content


@pytest.fixture
def resume(fanfold):
    """Another release of fanfold must open a table's record too, but only to say that it cannot go on from there."""

    def run(words, rows, status=0):
        if fanfold("--version").stdout.strip() != WRITTEN_BY:
            assert "fanfold's version has changed from `0.1.0`" in fanfold(*words, input=rows, status=2).stderr
            pytest.skip("the record opens, but is of another release")
        return fanfold(*words, input=rows, status=status).stderr

    return run


def test_a_shuffle_is_resumed(resume, tmp_path):
    staged = place(tmp_path, "shuffle-1", ".out.partial")
    kept = {path.name: path.stat().st_ino for path in staged.glob("parts/*")}
    assert "1,006 rows" in resume(jobs.SHUFFLE, jobs.EVENTS)
    assert {name: (tmp_path / "out" / name).stat().st_ino for name in kept} == kept
    parts = [path.read_text() for path in sorted(tmp_path.glob("out/part-*"))]
    assert parts == ["k,n\n1,1\n2,4\n", "k,n\n4,16\n5,25\n", "k,n\n3,9\n6,36\n" + "0,0\n" * 1000]


def resumed_results(resume, folder, sample, words):
    place(folder, sample, ".out.parquet.partial/journal")
    said = resume(words, jobs.SALES_AND_A_NEW_SHOP, status=3)
    assert "computed" not in said
    assert f"the first is shop=west: {TOO_FEW}" in said
    assert "3 groups from 9 rows" in said
    return pq.read_table(folder / "out.parquet").to_pydict()


def test_saved_results_of_version_1_are_resumed(resume, tmp_path):
    assert resumed_results(resume, tmp_path, "apply-1.journal", jobs.APPLY) == {
        "shop": ["north", "south", "west"],
        "ahead": [[1, 13, 2, 5], [1, 10, 2, -1], None],
        "mean": [6.75, 3, None],
        "n": [4, 4, None],
        "rises": [True, True, None],
        "note": ["café", "café", None],
        "_cols": [{"ahead": 2}, {"ahead": 2}, None],
        "_rows": [4, 4, 1],
        "_error": [None, None, TOO_FEW],
    }


def test_saved_results_of_version_2_are_resumed(resume, tmp_path):
    assert resumed_results(resume, tmp_path, "apply-2.journal", jobs.APPLY_LONG) == {
        "shop": ["north", "north", "south", "south", "west"],
        "day": [datetime.date(2024, 1, 5), datetime.date(2024, 1, 6)] * 2 + [None],
        "ahead_1": [1, 2, 1, 2, None],
        "ahead_2": [13, 5, 10, -1, None],
        "_error": [None] * 4 + [TOO_FEW],
    }


def split_after_facts(journal):
    (size,) = struct.unpack_from("<Q", journal, 32)
    return journal[: 48 + size], journal[48 + size :]


def test_the_tasks_of_a_run_are_resumed(fanfold, tmp_path):
    (tmp_path / "factor").write_text("1\n")
    (tmp_path / "gate").write_text("0\n")
    record = place(tmp_path, "run-1.resume", "job.resume")
    assert "has changed; remove `job.resume` to start again" in fanfold(*jobs.RUN, status=2).stderr
    # So the sample's tasks are put behind the facts of this build and folder.
    _, tasks = split_after_facts(record.read_bytes())
    record.unlink()
    assert fanfold(*jobs.RUN, status=1).stdout.endswith("12.0 3.0\n")
    record.write_bytes(split_after_facts(record.read_bytes())[0] + tasks)
    (tmp_path / "gate").write_text("1\n")
    assert fanfold(*jobs.RUN, "--overwrite").stdout == "iteration 7.0\niteration 14.0\niteration 21.0\n84.0 21.0\n"


@pytest.mark.parametrize(
    ("sample", "name", "words", "rows"),
    [
        ("shuffle-1/journal", ".out.partial/journal", jobs.SHUFFLE, jobs.EVENTS),
        ("apply-1.journal", ".out.parquet.partial/journal", jobs.APPLY, jobs.SALES_AND_A_NEW_SHOP),
        ("run-1.resume", "job.resume", jobs.RUN, ""),
    ],
    ids=["shuffle", "apply", "run"],
)
def test_a_newer_journal_is_refused_and_kept(fanfold, tmp_path, sample, name, words, rows):
    journal = place(tmp_path, sample, name)
    newer = raise_version(journal, JOURNAL_VERSION_AT)
    assert "a newer fanfold left its record, in format 2" in fanfold(*words, input=rows, status=2).stderr
    assert journal.read_bytes() == newer


def test_a_published_output_is_known_by_its_stamp(fanfold, tmp_path):
    output = place(tmp_path, "published-1.csv", "published-1.csv")
    stamp = (SAMPLES / "published-1.stamp").read_bytes()
    words = [*jobs.APPLY[:-3], "-o", output.name, "--resume"]
    try:
        os.setxattr(output, "user.fanfold.job", b"2" + stamp[1:])
    except OSError as error:
        if error.errno != errno.ENOTSUP:
            raise
        pytest.skip("this file system has no extended attributes")
    assert "already exists" in fanfold(*words, input=jobs.SALES, status=2).stderr
    os.setxattr(output, "user.fanfold.job", stamp)
    if fanfold("--version").stdout.strip() != WRITTEN_BY:
        assert "it or the job has changed since" in fanfold(*words, input=jobs.SALES, status=2).stderr
        return
    said = fanfold(*words, input=jobs.SALES).stderr
    assert "computed" not in said
    assert "2 groups from 8 rows" in said


@pytest.mark.parametrize("extension", ["parquet", "arrow"])
@pytest.mark.parametrize(("version", "expected"), [(1, [11, 11, -4, -19]), (2, [11, 31, -4, 1])])
def test_a_model_file_predicts(fanfold, version, extension, expected):
    rows = "kind,x,shop\na,5,north\nb,10,north\na,5,south\nb,10,south\n"
    models = SAMPLES / f"models-{version}.{extension}"
    words = ["olsPredict", "-", "--by", "shop", "--with", models, "--per-row", "prediction", "--no-fuse"]
    scored = csv.DictReader(io.StringIO(fanfold("apply", *words, "--format", "csv", input=rows).stdout))
    assert [float(row["prediction"]) for row in scored] == pytest.approx(expected)


@pytest.mark.parametrize("name", ["matrix.csv", "matrix.npy", "matrix.parquet"])
def test_a_matrix_file_is_read(fanfold, name):
    script = 'M = read($1); print(nrow(M) + "x" + ncol(M) + " " + sum(M == matrix("1.5 0 -2 0 1e-300 3", 2, 3)))'
    assert fanfold("run", "-s", script, "--no-fuse", "-args", SAMPLES / name).stdout == "2x3 6.0\n"
