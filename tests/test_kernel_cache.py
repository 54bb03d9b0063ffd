"""The kernel cache on disk, from outside."""

import os
import re
import shutil
import stat
import subprocess
import time

import pytest


def script(*functions):
    """One kernel for each function."""
    return "\n".join(f"x = seq(1, 9); while (FALSE) {{}}; print(sum({name}(x * 2 + 1)))" for name in functions)


FUNCTIONS = ["abs", "sqrt", "exp", "log"]


def counts(report):
    return tuple(map(int, re.search(r"kernels: (\d+) compiled in \S+ s, (\d+) loaded from disk", report).groups()))


class Cache:
    def __init__(self, fanfold, folder):
        self.fanfold = fanfold
        self.folder = folder
        self.printed = {}

    def environment(self, **variables):
        chosen = {**os.environ, "FANFOLD_CACHE": self.folder, **variables}
        return {name: str(value) for name, value in chosen.items() if value is not None}

    def run(self, *functions, **variables):
        """Returns how many kernels were compiled and how many loaded. The answers must never change."""
        done = self.fanfold("-stats", "-s", script(*functions), env=self.environment(**variables))
        assert self.printed.setdefault((functions, variables.get("FANFOLD_CPU")), done.stdout) == done.stdout
        return counts(done.stderr)

    def entries(self):
        return set(self.folder.iterdir())

    def add(self, function):
        """Returns the new entry."""
        before = self.entries() if self.folder.exists() else set()
        assert self.run(function) == (1, 0)
        (entry,) = self.entries() - before
        return entry


@pytest.fixture
def cache(fanfold, tmp_path):
    return Cache(fanfold, tmp_path / "new/cache")


def make_older(path, seconds):
    then = time.time() - seconds
    os.utime(path, (then, then))


def test_eight_processes_race_on_an_empty_cache_and_the_next_compiles_nothing(fanfold, cache):
    command = [fanfold.program, "-s", script(*FUNCTIONS)]
    racers = [subprocess.Popen(command, env=cache.environment(), stdout=subprocess.PIPE, text=True) for _ in range(8)]
    outputs = {(racer.communicate()[0], racer.returncode) for racer in racers}
    assert cache.run(*FUNCTIONS) == (0, 4)
    assert outputs == {(printed, 0) for printed in cache.printed.values()}
    assert cache.run(*FUNCTIONS, FANFOLD_CACHE_SIZE=0) == (4, 0)
    assert [stat.S_IMODE(entry.stat().st_mode) for entry in cache.entries()] == [0o600] * 4
    assert stat.S_IMODE(cache.folder.stat().st_mode) == 0o700


DAMAGE = {
    "empty": lambda whole, other: b"",
    "cut in the head": lambda whole, other: whole[:40],
    "cut in the code": lambda whole, other: whole[:-1],
    "longer": lambda whole, other: whole + b"\0",
    "a flipped bit": lambda whole, other: whole[:-900] + bytes([whole[-900] ^ 1]) + whole[-899:],
    "another format": lambda whole, other: whole.replace(b"format 1", b"format 2"),
    "another kernel's": lambda whole, other: other,
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_entry_is_rebuilt(cache, damage):
    entry, other = cache.add("abs"), cache.add("sqrt")
    entry.write_bytes(DAMAGE[damage](entry.read_bytes(), other.read_bytes()))
    assert [cache.run("abs"), cache.run("abs")] == [(1, 0), (0, 1)]


@pytest.mark.parametrize("kind", ["writable by others", "another user's", "link", "pipe"])
def test_only_a_private_plain_file_is_loaded(cache, tmp_path, kind):
    entry = cache.add("abs")
    if kind == "writable by others":
        entry.chmod(0o620)
    elif kind == "another user's":
        give_away(entry)
    else:
        moved = entry.rename(tmp_path / "moved")
        entry.symlink_to(moved) if kind == "link" else os.mkfifo(entry, 0o600)
    assert [cache.run("abs"), cache.run("abs")] == [(1, 0), (0, 1)]


def give_away(path):
    try:
        os.chown(path, os.geteuid() + 1, -1)
    except OSError:
        pytest.skip("only root can give a file away")


@pytest.mark.parametrize("spoil", [lambda folder: folder.chmod(0o1777), give_away], ids=["shared", "another user's"])
def test_a_folder_that_is_not_private_is_neither_read_nor_written(cache, spoil):
    entry = cache.add("abs")
    spoil(cache.folder)
    assert cache.run("abs", "sqrt") == (2, 0)
    assert cache.entries() == {entry}


def test_code_for_another_cpu_is_kept_apart(cache):
    cache.add("exp")
    assert [cache.run("exp", FANFOLD_CPU="baseline") for _ in range(2)] == [(1, 0), (0, 1)]
    assert cache.run("exp") == (0, 1)


def test_another_build_loads_nothing(fanfold, cache, tmp_path):
    build = bytes.fromhex(re.search(rb"build (\w+)", cache.add("abs").read_bytes())[1].decode())
    program = shutil.copy(f"{fanfold.program}-engine", tmp_path / "rebuilt")

    def run():
        command = [program, "-stats", "-s", script("abs")]
        return counts(
            subprocess.run(command, env=cache.environment(), capture_output=True, text=True, check=True).stderr
        )

    assert run() == (0, 1)
    program.write_bytes(program.read_bytes().replace(build, build[::-1]))
    assert run() == (1, 0)


def test_the_entries_used_longest_ago_make_room(cache):
    entries = {name: cache.add(name) for name in FUNCTIONS}
    blocks = {name: -(-entry.stat().st_size // 4096) * 4096 for name, entry in entries.items()}
    entries["log"].unlink()
    for name, age in [("abs", 300), ("sqrt", 200), ("exp", 100)]:
        make_older(entries[name], age)
    assert cache.run("abs") == (0, 1)

    limit = sum(blocks.values()) - 1
    assert cache.run("log", FANFOLD_CACHE_SIZE=f"{limit}B") == (1, 0)
    assert entries["sqrt"] not in cache.entries() >= {entries["abs"], entries["log"]}
    assert cache.run("sin", "cos", "tan", "tanh", "atan", FANFOLD_CACHE_SIZE=f"{limit}B") == (5, 0)
    assert 0 < sum(entry.stat().st_size for entry in cache.entries()) <= limit


def test_what_killed_writers_left_is_removed_and_other_files_stay(cache):
    entry = cache.add("abs")
    old, fresh = (entry.with_name(f"{entry.name}.unfinished.{number}") for number in (1, 2))
    notes = entry.with_name("notes.kernel")
    for path in old, fresh, notes:
        path.write_bytes(b"x" * 100_000)
    make_older(old, 3600)
    make_older(notes, 3600)
    assert cache.run("sqrt", FANFOLD_CACHE_SIZE="64KiB") == (1, 0)
    assert old not in cache.entries() >= {entry, fresh, notes}


def test_where_it_lives_by_default(cache, tmp_path):
    assert cache.run("abs", FANFOLD_CACHE=None, XDG_CACHE_HOME=None, HOME=tmp_path) == (1, 0)
    assert cache.run("abs", FANFOLD_CACHE=None, XDG_CACHE_HOME=tmp_path / ".cache", HOME=None) == (0, 1)
    assert cache.run("abs", FANFOLD_CACHE=tmp_path / ".cache/fanfold/kernels") == (0, 1)


def test_having_nowhere_to_keep_kernels_only_costs_time(cache, tmp_path):
    (tmp_path / "file").touch()
    homeless = {"FANFOLD_CACHE": None, "XDG_CACHE_HOME": None}
    for variables in [
        {"FANFOLD_CACHE": tmp_path / "file/cache"},
        {"FANFOLD_CACHE_SIZE": 0},
        homeless | {"HOME": None},
        homeless | {"HOME": tmp_path / "missing"},
        homeless | {"HOME": tmp_path / "file"},
    ]:
        assert [cache.run("abs", **variables) for _ in range(2)] == [(1, 0), (1, 0)]
    assert [path.name for path in tmp_path.iterdir()] == ["file"]


def test_a_bad_size_is_refused(fanfold, cache):
    done = fanfold("-s", script("abs"), env=cache.environment(FANFOLD_CACHE_SIZE="plenty"), status=2)
    assert "FANFOLD_CACHE_SIZE takes a size such as 256MiB" in done.stderr
