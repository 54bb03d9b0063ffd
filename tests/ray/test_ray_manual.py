import runpy
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def test_the_examples_run(ray):
    runpy.run_path(ROOT / "tests/docs/page_runner.py")["run_page"](str(ROOT / "docs/ray.md"))
    assert len(list(Path("by_store").glob("part-*.parquet"))) == 8
