import itertools
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

pytest.register_assert_rewrite("model")


@pytest.fixture(autouse=True, params=["cpu", "thrust-host"])
def device(request, monkeypatch):
    """Every test runs on the CPU, and again on the device's code, whose memory here counts as the process's."""
    monkeypatch.setenv("FANFOLD_DEVICE", request.param)
    monkeypatch.setenv("FANFOLD_TWIN_MEMORY", "16MiB")
    return request.param


def read_file(path):
    if path.suffix == ".parquet":
        return pq.ParquetFile(path).read()
    with pa.ipc.open_file(path) as reader:
        return reader.read_all()


@pytest.fixture
def save_table(tmp_path):
    """Writes a table or columns to a .parquet or .arrow file in the test's folder, and returns its name."""

    def write(name, columns, rows_per_group=None):
        path, table = tmp_path / name, pa.table(columns)
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.suffix == ".parquet":
            pq.write_table(table, path, row_group_size=rows_per_group)
        else:
            with pa.ipc.new_file(path, table.schema) as writer:
                writer.write_table(table, rows_per_group)
        return name

    return write


@pytest.fixture
def read_parts(tmp_path):
    """The tables in a finished output folder, in partition order. Iceberg's null partition is last."""

    def read(name):
        success, *paths = sorted((tmp_path / name).iterdir())
        assert success.name == "_SUCCESS"
        stems = [path.stem for path in paths if path.stem != "part-null"]
        assert stems == [f"part-{number:05}" for number in range(len(stems))]
        return [read_file(path) for path in paths]

    return read


def split_stream(stream):
    reader = pa.ipc.open_stream(stream)
    numbered = reader.iter_batches_with_custom_metadata()
    parts = []
    for number, batches in itertools.groupby(numbered, lambda item: int(item.custom_metadata[b"fanfold.partition"])):
        assert number == len(parts)
        parts.append(pa.Table.from_batches([item.batch for item in batches], reader.schema))
    return parts


@pytest.fixture
def shuffle(fanfold, tmp_path, read_parts):
    """Runs `fanfold shuffle` into a new folder, or to standard output if `stream`, and returns each partition's table.

    It leaves behind shuffle.folder, shuffle.stderr, shuffle.stats, which is what --stats-json wrote, and
    shuffle.written(), which gives the output's bytes.
    """
    numbers = itertools.count()

    def run(*words, stream=False, **options):
        name = f"shuffled-{next(numbers)}"
        output = [] if stream else ["-o", f"{name}/"]
        done = fanfold("shuffle", *words, *output, "--stats-json", f"{name}.json", text=False, **options)
        run.folder = tmp_path / name
        run.written = lambda: done.stdout or {path.name: path.read_bytes() for path in run.folder.glob("part-*")}
        run.stderr = done.stderr.decode()
        run.stats = json.loads((tmp_path / f"{name}.json").read_text())
        return split_stream(done.stdout) if stream else read_parts(name)

    return run
