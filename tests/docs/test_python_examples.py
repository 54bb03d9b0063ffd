"""The Python examples of the README and the manual. page_runner.py says how they are run."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from page_runner import EXAMPLE

ROOT = Path(__file__).resolve().parents[2]
RUNNER = Path(__file__).with_name("page_runner.py")
# tests/ray runs this one, on a cluster that stays on loopback.
ON_RAY = ROOT / "docs/ray.md"
PAGES = [page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))] if EXAMPLE.search(page.read_text())]


def run_page(page, folder, piped=b""):
    environment = {**os.environ, "PATH": f"{ROOT}/build/bin:{os.environ['PATH']}"}
    command = [sys.executable, RUNNER, page]
    done = subprocess.run(
        command, cwd=folder, env=environment, input=piped, capture_output=True, timeout=300, check=False
    )
    return done.returncode, done.stderr.decode()


@pytest.mark.parametrize("page", [str(page.relative_to(ROOT)) for page in PAGES if page != ON_RAY])
def test_page(page, fanfold, tmp_path, measures_memory):
    if not measures_memory:
        pytest.skip("the module is not built with a sanitizer")
    for code, _ in EXAMPLE.findall((ROOT / page).read_text()):
        assert not {"ray", "fanfold.ray"} & set(code.split()), f"examples that need Ray belong in {ON_RAY.name}"
    piped = b""
    if page == "docs/shuffle.md":
        piped = fanfold("shuffle", ROOT / "docs/tutorials/sales.csv", "--by", "store", text=False).stdout
    status, errors = run_page(ROOT / page, tmp_path, piped)
    assert status == 0, errors


@pytest.mark.parametrize(
    ("example", "complaint"),
    [
        ("```python\nprint(x)\nx * 2\n```\n\n```text\n21\n4...\n```\n", None),
        ("```python\n>>> x + 1\n22\n```\n", None),
        ("```python\nx * 2\n```\n\n```text\n43\n```\n", "page.md:5: the page says\n43"),
        ("```python\n>>> x + 1\n23\n```\n", "Expected:\n    23"),
        ("```python\nx / 0\n```\n", 'page.md", line 6'),
    ],
)
def test_a_wrong_example_is_found_and_placed(tmp_path, example, complaint):
    (tmp_path / "page.md").write_text("```python\nx = 21\n```\n\n" + example)
    status, errors = run_page("page.md", tmp_path)
    assert (status, errors) == (0, "") if complaint is None else status == 1 and complaint in errors
