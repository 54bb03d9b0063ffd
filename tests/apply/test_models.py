"""The bundled functions and the examples against NumPy, and the same bits on any number of threads."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
XY = ["--arg", "X=a,b", "--arg", "y=y"]


def with_intercept(x):
    return np.column_stack([x, np.ones(len(x))])


def ols(x, y):
    return np.linalg.lstsq(with_intercept(x), y, rcond=None)[0]


def logistic(x, y):
    x = with_intercept(x)
    b = np.zeros(x.shape[1])
    for _ in range(30):
        p = 1 / (1 + np.exp(-x @ b))
        b += np.linalg.solve(x.T @ (x * (p * (1 - p))[:, None]), x.T @ (y - p))
    return b


def generated(sizes, seed=1):
    rng = np.random.default_rng(seed)
    key = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    a, b = rng.normal(size=(2, len(key)))
    y = rng.random(len(key)) < 1 / (1 + np.exp(-(0.5 * a - np.sin(key) * b + 0.2)))
    return pl.DataFrame({"k": key, "a": a, "b": b, "y": y.astype(float)})


def assert_agrees(result, frame, keys, predictors, response, reference):
    expected = {
        key: reference(part.select(predictors).to_numpy().astype(float), part[response].to_numpy().astype(float))
        for key, part in frame.partition_by(keys, as_dict=True).items()
    }
    assert [tuple(row.values()) for row in result.select(keys).to_pylist()] == sorted(expected)
    np.testing.assert_allclose(result["B"].to_pylist(), [expected[key] for key in sorted(expected)], 1e-8, 1e-8)


@pytest.mark.parametrize("flags", [[], ["--no-fuse"]])
@pytest.mark.parametrize("reference", [ols, logistic])
def test_generated_table_agrees_with_numpy(apply, save, reference, flags):
    frame = generated(np.arange(60, 200))
    result = apply(reference.__name__, save("t.parquet", frame, row_group_size=5000), "--by", "k", *XY, *flags)
    assert_agrees(result, frame, ["k"], ["a", "b"], "y", reference)


def on_one_and_four_threads(apply, *words):
    result = apply(*words, "--threads", 1)
    assert result.equals(apply(*words, "--threads", 4))
    return result


def test_gapminder_by_country(apply, real_data):
    path = real_data / "gapminder.tsv"
    arguments = ["--arg", "X=year,gdpPercap", "--arg", "y=lifeExp"]
    result = on_one_and_four_threads(apply, "ols", path, "--by", "country", *arguments)
    assert result.num_rows == 142
    assert_agrees(result, pl.read_csv(path, separator="\t"), ["country"], ["year", "gdpPercap"], "lifeExp", ols)


def test_weather_by_origin_and_month(apply, real_data, tmp_path):
    path = real_data / "weather.csv"
    frame = pl.read_csv(path, null_values="NA", infer_schema_length=None).with_columns(windy=pl.col("wind_speed") > 10)
    frame.write_csv(tmp_path / "windy.csv", null_value="NA")
    for reference, source, response in [(ols, path, "temp"), (logistic, "windy.csv", "windy")]:
        arguments = ["--arg", "X=dewp,humid", "--arg", f"y={response}", "--drop-nulls"]
        result = on_one_and_four_threads(apply, reference.__name__, source, "--by", "origin,month", *arguments)
        assert result.num_rows == 36
        complete = frame.drop_nulls(["dewp", "humid", response])
        assert_agrees(result, complete, ["origin", "month"], ["dewp", "humid"], response, reference)


@pytest.mark.parametrize("reference", [ols, logistic])
def test_huge_and_small_groups_give_the_same_bytes_on_any_threads(fanfold, apply, save, tmp_path, reference):
    frame = generated([600_000, 70_000, *[100] * 300])
    words = [reference.__name__, save("t.parquet", frame, row_group_size=50_000), "--by", "k", *XY]
    assert_agrees(apply(*words, "--threads", 1), frame, ["k"], ["a", "b"], "y", reference)
    fanfold("apply", *words, "--threads", 4, "-o", "four.parquet")
    assert (tmp_path / "four.parquet").read_bytes() == (tmp_path / "result-0.parquet").read_bytes()


def test_results_do_not_depend_on_how_the_input_is_stored(apply, save, tmp_path):
    frame = generated([100] * 900)
    whole = apply("logistic", save("t.parquet", frame), "--by", "k", *XY)
    frame[:50_000].write_csv(tmp_path / "first.csv")
    frame[50_000:].write_ipc(tmp_path / "second.arrow")
    assert apply("logistic", "first.csv", "second.arrow", "--by", "k", *XY, "--threads", 3).equals(whole)


def test_ridge_example(apply, save):
    def ridge(x, y):
        x = with_intercept(x)
        return np.linalg.solve(x.T @ x + np.diag([2.5, 2.5, 0]), x.T @ y)

    frame = generated([30] * 5)
    result = apply(EXAMPLES / "ridge.dml", save("t.parquet", frame), "--by", "k", *XY, "--arg", "reg=2.5")
    assert_agrees(result, frame, ["k"], ["a", "b"], "y", ridge)


def test_trend_example(apply, save):
    save("t.csv", "k,day,y\na,2024-01-01,0\nb,2024-01-01,5\na,2024-01-02,3\na,2024-01-03,0\nb,2024-01-03,1\n")
    words = ["--by", "k", "--arg", "time=day", "--arg", "y=y", "--per-row", "slope,fitted,residual"]
    result = apply(EXAMPLES / "trend.dml", "t.csv", *words).to_pydict()
    assert result["slope"] == [0, -2, 0, 0, -2]
    assert result["fitted"] == [1, 5, 1, 1, 1]
    assert result["residual"] == [-1, 0, 2, -1, 0]


def test_trend_example_needs_two_times(apply, save):
    save("t.csv", "k,t,y\na,0.1,1\na,0.1,2\na,0.1,4\n")
    result = apply(EXAMPLES / "trend.dml", "t.csv", "--by", "k", "--arg", "time=t", "--arg", "y=y", status=3)
    assert "at least two different times" in result["_error"][0].as_py()


def test_smooth_example(apply, save):
    save("t.csv", "k,day,y\na,3,8\na,1,4\na,2,NA\na,4,2\n")
    words = ["--by", "k", "--order-by", "day", "--arg", "y=y", "--arg", "alpha=0.5"]
    assert apply(EXAMPLES / "smooth.dml", "t.csv", *words)["level"].to_pylist() == [4]
