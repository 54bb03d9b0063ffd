"""Publishing and resuming: what a killed or failed job leaves, and what the next one makes of it."""

import os
import random
import resource
import signal
import stat
import subprocess
import time

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

SCRIPT = """
f = function(Matrix[Double] X, Double by = 2) return (Double total, Matrix[Double] scaled) {
  total = sum(X)
  scaled = by * X
}
"""
SHUFFLE = ["shuffle", "t.parquet", "--by", "k", "--partitions", "40"]
APPLY = ["apply", "f.dml", "t.parquet", "--by", "k", "--arg", "X=x"]
# A shell has its background jobs ignore SIGINT, and their children inherit that.
HEED_INTERRUPTS = ["env", "--default-signal=INT"]


@pytest.fixture(scope="module")
def table():
    generator, rows = np.random.default_rng(1), 400_000
    keys = generator.integers(0, 5000, rows)
    # One key is large, so that a limit on the size of files lets the other parts through.
    keys[::10] = 7
    return pa.table({"k": keys, "x": generator.random(rows), "shop": keys % 60})


@pytest.fixture(autouse=True)
def inputs(tmp_path, table):
    pq.write_table(table, tmp_path / "t.parquet", row_group_size=50_000, use_dictionary=False, compression="none")
    (tmp_path / "f.dml").write_text(SCRIPT)


def content_of(path):
    if path.is_file():
        return path.read_bytes()
    return {str(file.relative_to(path)): file.read_bytes() for file in path.rglob("*") if file.is_file()}


def hidden_in(folder):
    return sorted(path.name for path in folder.glob(".*"))


def size_of(path):
    try:
        return path.stat().st_size
    except FileNotFoundError:
        return 0


def small_disk(most_bytes=200_000):
    return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (most_bytes, most_bytes))}


@pytest.fixture
def interrupt(fanfold, tmp_path):
    """Signals a job once its resume record has been seen to grow `steps` times, and says whether it was in time."""

    def run(words, output, steps=1, number=signal.SIGKILL):
        journal = tmp_path / f".{output.rstrip('/')}.partial/journal"
        size = size_of(journal)
        command = [*HEED_INTERRUPTS, fanfold.program, *words, "-o", output, "--quiet"]
        with subprocess.Popen(command, cwd=tmp_path) as process:
            while steps > 0 and process.poll() is None:
                time.sleep(0.0002)
                size, before = size_of(journal), size
                steps -= size != before
            process.send_signal(number)
        assert process.returncode in (0, -number)
        return process.returncode != 0

    return run


@pytest.mark.parametrize(
    ("words", "ending"),
    [
        ([*SHUFFLE, "--sort"], "/"),
        ([*SHUFFLE, "--format", "csv", "--memory", "32MiB"], "/"),
        (["shuffle", "t.parquet", "--by", "shop", "--hive", "--partitions", "16"], "/"),
        (APPLY, ".parquet"),
        (APPLY, "/"),
        ([*APPLY, "--per-row", "scaled"], ".parquet"),
    ],
    ids=["sorted", "csv", "hive", "apply to a file", "apply to a folder", "apply per row"],
)
def test_killing_and_resuming_gives_the_same_bytes(fanfold, interrupt, tmp_path, words, ending):
    fanfold(*words, "-o", f"calm{ending}")
    expected, output = content_of(tmp_path / f"calm{ending}"), tmp_path / f"o{ending}"
    moments = random.Random(1)
    for _ in range(4):
        threads = ["--threads", str(moments.randint(1, 3))]
        interrupt([*words, *threads, "--resume"], f"o{ending}", moments.randint(1, 6))
        assert not output.exists() or content_of(output) == expected
    fanfold(*words, "--resume", "-o", f"o{ending}")
    assert content_of(output) == expected
    assert hidden_in(tmp_path) == []


def test_a_killed_shuffle_resumes_on_any_number_of_ranks(fanfold, interrupt, tmp_path):
    words = [*SHUFFLE, "--format", "csv", "--memory", "32MiB", "--resume"]
    fanfold(*words, "-o", "calm/")
    for ranks, steps in [("3", 3), ("1", 2), ("5", 3)]:
        interrupt([*words, "--ranks", ranks], "o/", steps)
    fanfold(*words, "--ranks", 2, "-o", "o/")
    assert content_of(tmp_path / "o") == content_of(tmp_path / "calm")
    assert hidden_in(tmp_path) == []


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_an_output_being_replaced_stays_whole(fanfold, interrupt, tmp_path, number):
    fanfold(*SHUFFLE, "--format", "arrow", "-o", "o/")
    fanfold(*SHUFFLE, "-o", "new/")
    old, new = content_of(tmp_path / "o"), content_of(tmp_path / "new")
    interrupt([*SHUFFLE, "--overwrite"], "o/", number=number)
    assert content_of(tmp_path / "o") in (old, new)
    fanfold(*SHUFFLE, "--overwrite", "--resume", "-o", "o/")
    assert content_of(tmp_path / "o") == new


@pytest.fixture
def stopped(fanfold, tmp_path):
    """A shuffle into o/ that ran out of disk. Returns the folder of its finished parts."""
    message = fanfold(*SHUFFLE, "--threads", 1, "-o", "o/", status=1, **small_disk()).stderr
    assert "cannot write `o/part-000" in message
    assert "finished partitions are kept in `.o.partial`; pass --resume" in message
    assert not (tmp_path / "o").exists()
    return tmp_path / ".o.partial/parts"


def test_intact_parts_are_kept_and_others_redone(fanfold, stopped, tmp_path):
    kept, damaged, missing, *_ = sorted(stopped.iterdir())
    os.utime(kept, (1, 1))
    damaged.write_bytes(damaged.read_bytes()[::-1])
    missing.unlink()
    fanfold(*SHUFFLE, "--resume", "-o", "o/")
    fanfold(*SHUFFLE, "-o", "calm/")
    assert content_of(tmp_path / "o") == content_of(tmp_path / "calm")
    assert (tmp_path / "o" / kept.name).stat().st_mtime == 1


def test_without_resume_nothing_is_kept(fanfold, stopped, read_parts):
    fanfold(*SHUFFLE[:-1], 1, "-o", "o/")
    assert len(read_parts("o")) == 1
    assert not stopped.parent.exists()


def test_a_changed_shuffle_is_not_resumed(fanfold, stopped, tmp_path):
    before = content_of(stopped.parent)
    for words, cause in [
        ([*SHUFFLE[:-1], 41], "--partitions has changed from `40` to `41`"),
        ([*SHUFFLE, "--sort"], "--sort"),
        ([*SHUFFLE, "--hash", "spark"], "--hash"),
        ([*SHUFFLE, "--columns", "k"], "--columns"),
        ([*SHUFFLE, "--compression", "zstd"], "--compression has changed from nothing to `zstd`"),
        ([*SHUFFLE, "--format", "csv"], "--format has changed from `parquet` to `csv`"),
    ]:
        assert f"cannot resume `o/`: {cause}" in fanfold(*words, "--resume", "-o", "o/", status=2).stderr
    os.utime(tmp_path / "t.parquet", (1, 1))
    assert "t.parquet` has changed" in fanfold(*SHUFFLE, "--resume", "-o", "o/", status=2).stderr
    assert content_of(stopped.parent) == before


def test_apply_keeps_its_results_unless_it_has_changed(fanfold, table, tmp_path):
    script = SCRIPT.replace("  total =", '  print("called")\n  total =')
    (tmp_path / "f.dml").write_text(script)
    # Several partitions fit in the record, but the text does not fit at all.
    assert (
        "pass --resume" in fanfold(*APPLY, "--per-row", "scaled", "-o", "o.csv", status=1, **small_disk(9 << 20)).stderr
    )
    again = [*APPLY, "--per-row", "scaled", "-o", "o.csv", "--resume"]
    assert "cannot resume `o.csv`: --arg" in fanfold(*again, "--arg", "by=3", status=2).stderr
    (tmp_path / "f.dml").write_text(script.replace("sum", "max"))
    assert ".dml` has changed" in fanfold(*again, status=2).stderr
    (tmp_path / "f.dml").write_text(script)
    assert fanfold(*again).stderr.count("called") < len(table["k"].unique())


@pytest.mark.parametrize(("words", "output"), [(SHUFFLE, "o/"), (APPLY, "o.parquet")])
def test_resuming_a_published_job_does_nothing(fanfold, tmp_path, words, output):
    try:
        os.setxattr(tmp_path, "user.probe", b"")
    except OSError:
        pytest.skip("the file system has no extended attributes")
    fanfold(*words, "--resume", "-o", output)
    inode = (tmp_path / output).stat().st_ino
    fanfold(*words, "--resume", "-o", output)
    assert (tmp_path / output).stat().st_ino == inode
    assert "pass --overwrite" in fanfold(*words, "-o", output, status=2).stderr
    assert "pass --overwrite" in fanfold(*words, "--resume", "--compression", "none", "-o", output, status=2).stderr
    (tmp_path / ("o/part-00001.parquet" if output == "o/" else output)).write_text("spoilt")
    assert "pass --overwrite" in fanfold(*words, "--resume", "-o", output, status=2).stderr


def test_a_stream_cannot_be_resumed(fanfold):
    assert "a stream cannot be resumed" in fanfold(*SHUFFLE, "--resume", status=2).stderr


def test_a_second_job_on_the_same_output_fails(fanfold, tmp_path):
    (tmp_path / "f.dml").write_text(
        SCRIPT.replace("  scaled =", '  print("in"); while (by > 0) { by += 1 }\n  scaled =')
    )
    with subprocess.Popen([fanfold.program, *APPLY, "-o", "o/"], cwd=tmp_path, stderr=subprocess.PIPE) as first:
        try:
            first.stderr.readline()
            assert "another job is writing `o`" in fanfold(*SHUFFLE, "-o", "o", status=2).stderr
            fanfold(*SHUFFLE, "-o", "beside")
        finally:
            first.kill()
    fanfold(*SHUFFLE, "-o", "o")


@pytest.mark.parametrize("within", [False, True], ids=["through a link", "as the working directory"])
def test_a_replaced_folder_keeps_its_place_permissions_and_hidden_files(fanfold, tmp_path, within):
    folder = tmp_path / "real"
    hidden = {".notes": b"mine", ".git/HEAD": b"main", "shop=1/.mark": b"deep"}
    for name, content in {**hidden, "shop=1/part-0": b"old", "shop=x/part-0": b"old", "_SUCCESS": b""}.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    folder.chmod(0o2750)
    (tmp_path / "link").symlink_to("real")
    inode = folder.stat().st_ino
    words = ["shuffle", tmp_path / "t.parquet", "--by", "shop", "--hive"]
    fanfold(*words, "-o", "calm/")
    command = [fanfold.program, *words, "--overwrite", "-o", "." if within else "link"]
    subprocess.run(command, cwd=folder if within else tmp_path, check=True)

    assert content_of(folder) == content_of(tmp_path / "calm") | hidden
    assert not (folder / "shop=x").exists()
    assert (tmp_path / "link").is_symlink()
    assert stat.S_IMODE(folder.stat().st_mode) == 0o2750
    assert (folder.stat().st_ino == inode) == within
    assert hidden_in(tmp_path) == []
    assert hidden_in(folder) == [".git", ".notes"]


@pytest.mark.parametrize("name", ["shop=1/notes.txt", "part-list.xlsx", "other/part-00000.parquet"])
def test_a_folder_with_anything_else_in_it_is_never_replaced(fanfold, tmp_path, name):
    (tmp_path / "o" / name).parent.mkdir(parents=True)
    (tmp_path / "o" / name).write_text("mine")
    assert "not part of an earlier output" in fanfold(*SHUFFLE, "--overwrite", "-o", "o/", status=2).stderr


def test_the_longest_name_can_be_staged(fanfold, read_parts):
    fanfold(*SHUFFLE, "-o", "o" * 255)
    assert len(read_parts("o" * 255)) == 40
