"""Random tables fitted and then scored, against NumPy and Polars, and the same bytes however the job is run."""

import json
import os
import resource

import numpy as np
import polars as pl
import pytest
from launchers import PATIENT

LEVELS = ["a", "b", "c", "d"]
SCORE = ["olsPredict", "new.parquet", "--by", "k,shop", "--with", "models.parquet", "--per-row", "prediction"]
FIT = ["ols", "train.parquet", "--by", "k,shop", "--arg", "X=x*,cat(c)", "--arg", "y=y"]
FORECAST = ["ets", "days.parquet", "--by", "k", "--time", "t", "--fill", "y=previous", "--arg", "y=y", "--arg", "h=40"]
FORECAST += ["--arg", "trend=none", "--arg", "alpha=0.5", "--long", "forecast,sigma"]


def random_rows(generator, rows, keys):
    key = generator.integers(0, keys, rows)
    # Each key lacks some levels, but never the reference.
    level = generator.integers(0, len(LEVELS), rows)
    level[level == key % 5] = 0
    x1, x2, y = generator.normal(size=(3, rows))
    columns = {"k": key // 2, "shop": np.array(["n", "south"])[key % 2], "x1": x1, "x2": x2, "y": y}
    return pl.DataFrame(columns | {"c": np.array(LEVELS)[level]})


def design(rows, levels):
    return np.column_stack([rows["x1"], rows["x2"], *(rows["c"].to_numpy() == level for level in levels)])


@pytest.mark.parametrize("seed", range(int(os.environ.get("FANFOLD_TEST_SEEDS", "4"))))
def test_scores_are_those_of_least_squares(fanfold, apply, tmp_path, seed):
    generator = np.random.default_rng(seed)
    keys = int(generator.integers(5, 30))
    train = random_rows(generator, 80 * keys, keys)
    new = random_rows(generator, 400, keys + 2).with_columns(c=pl.Series(generator.choice([*LEVELS, "e"], 400)))
    train.write_parquet(tmp_path / "train.parquet", row_group_size=int(generator.integers(50, 500)))
    new.select(generator.permutation(new.columns)).write_parquet(tmp_path / "new.parquet", row_group_size=70)
    fanfold("apply", *FIT, "-o", "models.parquet")
    scored = pl.from_arrow(apply(*SCORE, "--arg", "X=cat(c),x*", "--ranks", 1 + seed % 3, status=3))

    expected = np.full(len(new), np.nan)
    for (k, shop), rows in train.group_by("k", "shop"):
        levels = rows["c"].unique().to_list()
        chosen = ((new["k"] == k) & (new["shop"] == shop) & new["c"].is_in(levels)).to_numpy()
        expected[chosen] = design(new.filter(chosen), levels) @ np.linalg.lstsq(design(rows, levels), rows["y"])[0]
    assert scored.select(new.columns).equals(new)
    np.testing.assert_allclose(scored["prediction"].to_numpy(), expected, atol=1e-10)
    assert scored["_error"].is_not_null().to_list() == scored["prediction"].is_null().to_list()


@pytest.fixture
def large(fanfold, tmp_path):
    """Enough rows for several partitions."""
    generator = np.random.default_rng(1)
    random_rows(generator, 120_000, 2000).write_parquet(tmp_path / "train.parquet", row_group_size=10_000)
    new = random_rows(generator, 120_000, 2010).with_columns(pl.col("c").shuffle(seed=1))
    new.write_parquet(tmp_path / "new.parquet", row_group_size=10_000)
    days = generator.choice(3000 * 100, 250_000, replace=False)
    pl.DataFrame({"k": days // 100, "t": days % 100, "y": generator.random(len(days))}).write_parquet(
        tmp_path / "days.parquet", row_group_size=20_000
    )
    fanfold("apply", *FIT, "-o", "models.parquet")


def content_of(path):
    return path.read_bytes() if path.is_file() else {file.name: file.read_bytes() for file in path.iterdir()}


@pytest.mark.usefixtures("large")
@pytest.mark.parametrize(
    ("words", "ending", "status"), [([*FIT, "--long", "B"], "/", 0), (SCORE, ".arrow", 3), (FORECAST, ".parquet", 0)]
)
def test_ranks_and_memory_change_no_byte(fanfold, tmp_path, words, ending, status):
    outputs = []
    for number, flags in enumerate([[], ["--ranks", 3], ["--ranks", 2, "--memory", "2MiB"]]):
        fanfold("apply", *words, *flags, "-o", f"o{number}{ending}", status=status)
        outputs.append(content_of(tmp_path / f"o{number}{ending}"))
    assert outputs[1:] == outputs[:1] * 2


@pytest.mark.usefixtures("large")
@pytest.mark.parametrize(("words", "status", "room"), [(SCORE, 3, 2_000_000), (FORECAST, 0, 4_000_000)])
def test_a_job_resumes_on_other_ranks(fanfold, tmp_path, words, status, room):
    calm = fanfold("apply", *words, "-o", "calm.parquet", status=status)
    small_disk = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))}
    fanfold("apply", *words, "--threads", 1, "-o", "o.parquet", status=1, **small_disk)

    other = [word.replace("y=previous", "y=0").replace("models", "copy") for word in words]
    (tmp_path / "copy.parquet").write_bytes((tmp_path / "models.parquet").read_bytes())
    assert "cannot resume" in fanfold("apply", *other, "--resume", "-o", "o.parquet", status=2).stderr

    flags = ["--resume", "--ranks", 3, "--stats-json", "s.json"]
    resumed = fanfold("apply", *words, *flags, "-o", "o.parquet", status=status)
    assert json.loads((tmp_path / "s.json").read_text())["partitions_kept"] > 0
    assert content_of(tmp_path / "o.parquet") == content_of(tmp_path / "calm.parquet")
    assert resumed.stderr.splitlines()[:-1] == calm.stderr.splitlines()[:-1]


def test_a_strict_job_ends_on_all_ranks(refused, save):
    save("t.parquet", {"k": np.arange(300_000) % 1000, "x": np.arange(300_000) - 1})
    words = ["f.dml:checked", "t.parquet", "--by", "k", "--arg", "X=x", "--strict", "--ranks", 3, *PATIENT]
    assert "negative: -1" in refused(*words, status=1)
