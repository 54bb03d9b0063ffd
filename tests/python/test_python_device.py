"""`device=`, on the host twin."""

import numpy as np
import pyarrow as pa
import pytest

import fanfold

pytestmark = pytest.mark.usefixtures("in_own_folder")

TABLE = pa.table({"k": np.arange(20_000) % 97, "x": np.arange(20_000.0)})


def test_a_shuffle_has_a_rank_for_each_gpu_and_gives_the_same_rows(monkeypatch):
    monkeypatch.setenv("FANFOLD_TWIN_GPUS", "2")
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    job = {"by": "k", "partitions": 4, "sort": True}
    parts = fanfold.shuffle(TABLE, **job, device="thrust-host", device_memory="1MiB")
    assert [*map(pa.table, parts)] == [*map(pa.table, fanfold.shuffle(TABLE, **job))]
    statistics = parts.report.statistics
    assert (statistics["ranks"], statistics["device"]["pool_bytes"]) == (2, 2 << 20)


def test_the_spill_limit_is_passed_on(tmp_path):
    report = fanfold.shuffle(TABLE, by="k", output=f"{tmp_path}/out/", device="thrust-host", device_spill_limit=1000)
    assert report.statistics["device"]["bytes_spilled_to_host"] > report.statistics["bytes_shuffled"]


def test_apply_takes_a_device():
    job = {"by": "k", "args": {"X": "x", "y": "x"}}
    on_device = fanfold.apply("ols", TABLE, **job, device="thrust-host", device_memory="auto")
    assert repr(pa.table(on_device).to_pydict()) == repr(pa.table(fanfold.apply("ols", TABLE, **job)).to_pydict())


def test_a_missing_gpu_is_refused_before_a_stream_is_used_up(monkeypatch):
    monkeypatch.setenv("FANFOLD_CUDA_LIBRARY", "./none.so")
    stream = TABLE.to_reader()
    with pytest.raises(fanfold.InputError, match="cannot load fanfold's CUDA module") as refusal:
        fanfold.shuffle(stream, by="k", device="cuda")
    assert 'device="cpu"' in refusal.value.__notes__[0]
    assert stream.read_all() == TABLE
    with pytest.raises(fanfold.InputError, match='device takes "cpu" or "cuda"'):
        fanfold.shuffle(TABLE, by="k", device="gpu")
