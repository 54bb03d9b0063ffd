import pyarrow as pa
import pyarrow.parquet as pq
import pytest


@pytest.fixture
def store(tmp_path):
    """Writes text, bytes or columns (Parquet or Arrow, by the name) in the test's folder, and returns the name."""

    def write(name, content, **options):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, str | bytes):
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        elif path.suffix == ".parquet":
            pq.write_table(pa.table(content), path, **options)
        else:
            table, rows = pa.table(content), options.pop("batch_rows", None)
            opener = pa.ipc.new_file if path.suffix == ".arrow" else pa.ipc.new_stream
            with opener(path, table.schema, options=pa.ipc.IpcWriteOptions(**options)) as writer:
                writer.write_table(table, rows)
        return name

    return write


@pytest.fixture
def read(fanfold):
    """The table that some inputs are read as, by way of a shuffle into one partition. It leaves read.stderr behind."""

    def run(*words, by="k", **options):
        done = fanfold("shuffle", *words, "--by", by, "--partitions", 1, text=False, **options)
        run.stderr = done.stderr.decode()
        table = pa.ipc.open_stream(done.stdout).read_all()
        table.validate(full=True)
        return table

    return run


@pytest.fixture
def unreadable(fanfold):
    """The message with which some inputs are refused."""
    return lambda *words: fanfold("shuffle", *words, "--by", "k", "-o", "refused/", status=2).stderr
