"""Scripts that a text test cannot hold: other encodings, stray bytes and extreme sizes."""

import re
from pathlib import Path

import pytest

SCRIPT = '# größe\nprint("größe 😀\nline " + 1)\nif (TRUE) {\n\tprint(2)\n}\n'

both_paths = pytest.mark.parametrize("flags", [[], ["--no-fuse"]], ids=["fused", "unfused"])


@pytest.fixture
def run(fanfold, tmp_path):
    def run(script, *flags, status=0):
        (tmp_path / "main.dml").write_bytes(script if isinstance(script, bytes) else script.encode())
        return fanfold("run", *flags, "-f", "main.dml", status=status, encoding="utf-8")

    return run


SAVED_AS = {
    "utf-8 with a mark": SCRIPT.encode("utf-8-sig"),
    "crlf": SCRIPT.replace("\n", "\r\n").encode(),
    "cr": SCRIPT.replace("\n", "\r").encode(),
    "utf-16-le": ("\ufeff" + SCRIPT.replace("\n", "\r\n")).encode("utf-16-le"),
    "utf-16-be": ("\ufeff" + SCRIPT).encode("utf-16-be"),
    "latin-1 comment": "# größe\n".encode("latin-1") + SCRIPT.encode(),
    "no last newline": SCRIPT.rstrip().encode(),
    "no-break spaces": SCRIPT.replace(" + ", "\u00a0+\u00a0").encode(),
    "shebang": b"#!/usr/bin/env fanfold\n" + SCRIPT.encode(),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_the_way_a_script_was_saved_does_not_matter(run, form):
    assert run(SAVED_AS[form]).stdout == "größe 😀\nline 1\n2\n"


@pytest.mark.parametrize(
    ("script", "message"),
    [
        (b"\xef\xbb\xbfx = y", "main.dml:1:5: error: `y` is not defined"),
        (b"x = 1\r\n\r\nx = y\r\n", "main.dml:3:5: error: `y` is not defined"),
        (b"x = 1\n\0", "main.dml:2:1: error: unexpected NUL byte"),
        (b'x = "a\0"', "main.dml:1:7: error: unexpected NUL byte"),
        ("x = 1".encode("utf-16-le"), "main.dml:1:2: error: unexpected NUL byte"),
        (b'print("gr\xf6\xdfe")', "main.dml:1:10: error: this is not UTF-8 text"),
        (b"x = 1 \xe2\x82", "main.dml:1:7: error: this is not UTF-8 text"),
        (b"x = \x1b[0m", "main.dml:1:5: error: unexpected control character 0x1B"),
        (b'x = "a\\', "main.dml:1:5: error: this string is never closed"),
    ],
)
def test_stray_bytes_are_located(run, script, message):
    assert message in run(script, status=2).stderr


@pytest.mark.parametrize("script", ["", "\ufeff", "# nothing", ";"])
def test_an_empty_script_does_nothing(run, script):
    assert run(script).stdout == ""


def test_a_script_that_cannot_be_read_is_named(fanfold, tmp_path):
    (tmp_path / "folder").mkdir()
    (tmp_path / "kmeans.dml").write_text("")
    assert "`folder`: it is a folder" in fanfold("run", "-f", "folder", status=2).stderr
    assert "did you mean `kmeans.dml`?" in fanfold("run", "-f", "kmean.dml", status=2).stderr


def test_huge_literals(run):
    assert run(f"print(1{'0' * 100_000}.0); print(0.{'3' * 100_000})").stdout == "Infinity\n0.3333333333333333\n"
    assert run(f'print("{"a" * 1_000_000}")').stdout == "a" * 1_000_000 + "\n"
    error = run(f"x = {'9' * 100_000}", status=2).stderr
    assert "does not fit in 64 bits" in error
    assert len(error) < 1000


# Each prints 1, given how many levels to nest.
NESTED = {
    "parentheses": lambda n: f"print({'(' * n}1{')' * n})",
    "calls": lambda n: f"X = seq(1, 1)\nprint(nrow({'abs(' * n}X{')' * n}))",
    "signs": lambda n: f"x = 1\nprint({'- ' * n}x)",
    "powers": lambda n: f"x = 1\nprint(as.integer({'x ^ ' * n}x))",
    "indices": lambda n: f"X = seq(1, 1)\nprint(nrow(X{'[1]' * n}))",
    "branches": lambda n: f"x = sum(seq(1, 1))\n{'if (x > 0) ' * n}print(1)",
    "loops": lambda n: f"{'for (i in 1:1) {' * n}print(i){'}' * n}",
    "else if": lambda n: f"x = sum(seq(1, 1))\n{'if (x < 0) x = 0 else ' * n}print(1)",
}


@both_paths
@pytest.mark.parametrize("kind", NESTED)
def test_deep_nesting_runs(run, kind, flags):
    assert run(NESTED[kind](990), *flags).stdout == "1\n"


@pytest.mark.parametrize("kind", NESTED)
def test_deeper_nesting_is_refused(run, kind):
    assert "nested more than 1000 levels deep" in run(NESTED[kind](100_000), status=2).stderr


# Each prints how many parts it has.
LONG = {
    "scalar sum": lambda n: f"a = nrow(seq(1, 1))\nprint({' + '.join(['a'] * n)})",
    "matrix sum": lambda n: f"a = seq(1, 1)\nprint(as.integer(sum({' + '.join(['a'] * n)})))",
    "statements": lambda n: "v0 = 0\n" + "".join(f"v{i + 1} = v{i} + 1\n" for i in range(n)) + f"print(v{n})",
    "branches": lambda n: "x = nrow(seq(1, 1)) - 1\n" + "if (x >= 0) x = x + 1\n" * n + "print(x)",
    "arguments": lambda n: f"a = seq(1, 1)\nprint(ncol(cbind({', '.join(['a'] * n)})))",
}


@both_paths
@pytest.mark.parametrize("kind", LONG)
def test_long_flat_scripts_run(run, kind, flags):
    assert run(LONG[kind](20_000), *flags).stdout == "20000\n"


@both_paths
def test_a_long_chain_of_sourced_files_runs(run, tmp_path, flags):
    for i in range(500):
        call = f'source("{i + 1}.dml") as next\nf = function() return (Integer n) {{ n = next::f() + 1 }}'
        (tmp_path / f"{i}.dml").write_text(call)
    (tmp_path / "500.dml").write_text("f = function() return (Integer n) { n = 0 }")
    assert run('source("0.dml") as first\nprint(first::f())', *flags).stdout == "500\n"


def test_the_manuals_examples_print_what_it_says(run):
    manual = (Path(__file__).parent.parent / "docs/language.md").read_text(encoding="utf-8")
    ridge, statements = re.findall(r"```r\n(.*?)```", manual, flags=re.DOTALL)[:2]
    assert run(ridge).stdout == "B[3] = 3.0\n"
    assert run(statements).stdout.split() == ["big", "1", "0", "1", "2", "3", "4"]
