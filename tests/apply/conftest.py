import itertools

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

FUNCTIONS = """
echo = function(Matrix[Double] X) return (Matrix[Double] seen) {
  seen = X
}
total = function(Matrix[Double] X) return (Double total) {
  total = sum(X)
}
checked = function(Matrix[Double] X) return (Double total, Matrix[Double] doubled) {
  if (min(X) < 0) {
    stop("negative: " + min(X))
  }
  total = sum(X)
  doubled = 2 * X
}
forever = function(Matrix[Double] X) return (Double total) {
  total = sum(X)
  while (total < 0) {
    total = total - 1
  }
}
"""


@pytest.fixture(autouse=True)
def functions(tmp_path):
    """Every test's folder holds f.dml, with small functions that reveal what they were given."""
    (tmp_path / "f.dml").write_text(FUNCTIONS)


@pytest.fixture
def save(tmp_path):
    """Writes text, bytes or columns (as Parquet) to a file in the test's folder, and returns its name."""

    def write(name, content, **options):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, str | bytes):
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        else:
            pq.write_table(pa.table(content), path, **options)
        return name

    return write


@pytest.fixture
def apply(fanfold, tmp_path):
    """Runs `fanfold apply` into a new Parquet file and returns its table. Standard error is left in apply.stderr."""
    numbers = itertools.count()

    def run(*words, **options):
        name = f"result-{next(numbers)}.parquet"
        run.stderr = fanfold("apply", *words, "-o", name, **options).stderr
        return pq.read_table(tmp_path / name)

    return run


@pytest.fixture
def groups(apply):
    """The values of column `x` that the function is given for each value of column `k`, in the output's order."""

    def run(*words, **options):
        result = apply("f.dml:echo", *words, "--by", "k", "--arg", "X=x", **options)
        return dict(zip(result["k"].to_pylist(), result["seen"].to_pylist(), strict=True))

    return run


@pytest.fixture
def refused(fanfold, tmp_path):
    """Runs a job that must end with `status` and leave nothing behind, and returns its message."""

    def run(*words, output="refused.parquet", status=2, **options):
        before = sorted(tmp_path.rglob("*"))
        done = fanfold("apply", *words, "-o", output, status=status, **options)
        assert sorted(tmp_path.rglob("*")) == before
        assert not done.stdout
        return done.stderr

    return run
