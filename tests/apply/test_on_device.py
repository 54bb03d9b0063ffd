"""`apply` gives the same bytes when its shuffle runs on a device, which here is the host twin."""

import json

import numpy as np
import pyarrow as pa
import pytest

ROWS = 40_000
JOBS = {
    "ordered": ["f.dml:echo", "--by", "k,word", "--arg", "X=x,n", "--order-by", "day"],
    "per row": ["f.dml:checked", "--by", "word", "--arg", "X=x", "--drop-nulls", "--per-row", "doubled"],
    "with": ["f.dml:total", "--by", "k", "--with", "side=side.parquet", "--arg", "X=side:y"],
}
SETTINGS = {
    "roomy": [],
    "streamed": ["--memory", "1MiB", "--device-memory", "256KiB"],
    "processes": ["--ranks", 3, "--device-memory", "2MiB", "--device-spill-limit", "64KiB"],
    "threads": ["--ranks", 2, "--transport", "threads"],
}


@pytest.mark.parametrize("setting", SETTINGS)
@pytest.mark.parametrize("job", JOBS)
def test_results_are_those_of_the_cpu(fanfold, save, tmp_path, monkeypatch, job, setting):
    monkeypatch.setenv("FANFOLD_TWIN_DIRECT", str(int(setting == "processes")))
    random = np.random.default_rng(3)
    keys = pa.array(random.integers(0, 300, ROWS), mask=random.random(ROWS) < 0.002)
    columns = {"k": keys, "word": keys.cast(pa.string()), "day": random.integers(0, 50, ROWS), "n": np.arange(ROWS)}
    columns["x"] = pa.array(random.random(ROWS), mask=random.random(ROWS) < 0.05)
    save("t.parquet", columns, row_group_size=7000)
    save("side.parquet", {"k": random.integers(0, 300, 5000), "y": random.random(5000)})
    function, *flags = JOBS[job]

    fanfold("apply", function, "t.parquet", *flags, "-o", "cpu.csv" if job == "per row" else "cpu.arrow")
    expected = next(tmp_path.glob("cpu.*"))
    output = expected.with_stem("device")
    flags += ["--device", "thrust-host", *SETTINGS[setting], "--stats-json", "stats.json"]
    fanfold("apply", function, "t.parquet", *flags, "-o", output)
    assert output.read_bytes() == expected.read_bytes()
    stats = json.loads((tmp_path / "stats.json").read_text())["device"]
    assert stats["rows_partitioned"] == ROWS
    assert (stats["rows_sorted"] > 0) == (setting == "streamed")
