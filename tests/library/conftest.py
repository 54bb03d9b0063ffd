import re

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest


@pytest.fixture
def random():
    return np.random.default_rng(11)


@pytest.fixture
def dml(fanfold, tmp_path):
    """Runs statements on the given matrices, and returns the variables named in `results`. None of it may print."""

    def run(statements, results="", *, flags=(), status=0, **inputs):
        lines = []
        for name, value in inputs.items():
            np.savetxt(tmp_path / name, value, delimiter=",", fmt="%.17g")
            text = re.sub("inf", "Infinity", re.sub("nan", "NaN", (tmp_path / name).read_text()))
            (tmp_path / name).write_text(text)
            lines.append(f'{name} = read("{name}", format="csv")')
        lines.append(statements)
        lines += [f'write(as.matrix({name}), "{name}.out", format="csv")' for name in results.split()]
        done = fanfold("run", *flags, "--overwrite", "-s", "\n".join(lines), status=status)
        assert not done.stdout
        if status != 0:
            return done.stderr.splitlines()[0]
        values = [np.loadtxt(tmp_path / f"{name}.out", delimiter=",", ndmin=2) for name in results.split()]
        return values[0] if len(values) == 1 else values

    return run


@pytest.fixture
def failure(dml):
    """The first line of the message with which the statements stop."""
    return lambda statements, **inputs: dml(statements, status=1, flags=["--no-fuse"], **inputs)


@pytest.fixture
def per_series(fanfold, tmp_path):
    """Applies a function to each series as `y`, and returns a dictionary of results for each."""

    def run(function, series, *flags, status=0, **arguments):
        keys = np.repeat(np.arange(len(series)), [len(y) for y in series])
        pq.write_table(pa.table({"k": keys, "y": np.concatenate(series).astype(float)}), tmp_path / "series.parquet")
        words = [word for name, value in {"y": "y", **arguments}.items() for word in ("--arg", f"{name}={value}")]
        output = ["--quiet", "--overwrite", "-o", "fits.parquet"]
        fanfold("apply", function, "series.parquet", "--by", "k", *words, *flags, *output, status=status)
        return pq.read_table(tmp_path / "fits.parquet").to_pylist()

    return run
