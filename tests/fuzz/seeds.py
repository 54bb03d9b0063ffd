"""Seeds and words for the fuzzers whose inputs are text or tables. The others make their own, in targets/."""

import datetime
import decimal
import gzip
import io
import itertools
import json
import re
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

ROOT = Path(__file__).resolve().parents[2]
CUT = b"\n====\n"  # between the pieces of an input


def scripts():
    for path in sorted(ROOT.glob("tests/scripts/*.test")):
        for case in re.split(rb"(?m)^run(?: +-.*)?\n", path.read_bytes())[1:]:
            yield case.split(b"\n---- ")[0]
    yield from (path.read_bytes() for path in sorted(ROOT.glob("stdlib/**/*.dml")))


def matrices():
    def described(*parts, **metadata):
        return CUT.join([json.dumps(metadata).encode(), *parts])

    yield described(b"a;b\r\n1;NA\r\n;-2e3\r\n", format="csv", sep=";", header=True, naStrings=["NA"], default=1)
    yield described(b'"1", 2\n', b"3,Inf\n", format="csv", rows=2, cols=2, fill=False)
    yield described(b"1 1 2.5\n3 2 -1\n1 1 4\n", format="text", rows=300, cols=200, nnz=2)
    yield described(b"1 1:0.5 7:2 # note\n-1 3:1 2:4\n", format="libsvm", indSep=":", sep=" ")
    for kind, value in [("int", b"12"), ("boolean", b"TRUE"), ("double", b"1e-3"), ("string", b"text\n")]:
        yield described(value, data_type="scalar", value_type=kind)
    yield CUT + b"%%MatrixMarket matrix coordinate real symmetric\n% note\n90 90 2\n1 1 2\n3 1 4\n"
    yield CUT + b"%%MatrixMarket matrix coordinate pattern general\n2 3 1\n2 3\n"
    yield CUT + b"%%MatrixMarket matrix array integer skew-symmetric\n3 3\n1\n2\n3\n"
    for array in [np.eye(2), np.ones((2, 3), ">i2", order="F"), np.ones(3, "?"), np.float16(1)]:
        saved = io.BytesIO()
        np.save(saved, array)
        yield CUT + saved.getvalue()


def delimited():
    texts = [
        'id,name,x\n007,"a ""b"",\nc",1.50\n8,NA,-1e3\n9,None,inf\n',
        "sep=;\ntag;preis;ok\r\n01.02.2024;1.234,5;true\r\n13.02.2024;2,5;FALSE\r\nTotal;3;\r\n",
        "t\td\tn\n2024-01-02T03:04:05.123456789+01:00\t1/2/24 3:04 PM\t9007199254740993\n2024-01-02 03:04Z\t\t1\n",
        "A title\n\na|b||a|\n$1,000|5%|3 Jan 2024|12:30:01|\na|b||a|\n",
        "1,2\n3,4\n",
    ]
    for text in texts:
        yield from (flags + text.encode() for flags in (b"\0", b"\1"))
    yield from (b"\0" + "k,é\nü,1\n".encode(encoding) for encoding in ("utf-8-sig", "utf-16", "utf-32", "cp1252"))
    yield b"\0" + gzip.compress(texts[0].encode(), mtime=0)
    yield b"\0a,b\n01/02/2024,1" + CUT + b"B,a\n2.5,02/13/2024\n"


def flat_pages():
    """Parquet files in the encodings that have no dictionary."""
    numbers = [value * value for value in range(40)]
    encodings = {
        "int32": ["PLAIN", "DELTA_BINARY_PACKED"],
        "int64": ["PLAIN", "DELTA_BINARY_PACKED", "BYTE_STREAM_SPLIT"],
        "double": ["PLAIN", "BYTE_STREAM_SPLIT"],
        "string": ["PLAIN", "DELTA_LENGTH_BYTE_ARRAY", "DELTA_BYTE_ARRAY"],
    }
    for kind, names in encodings.items():
        for encoding, nullable, version in itertools.product(names, (False, True), ("1.0", "2.0")):
            column = pa.array(numbers + [None] * nullable).cast(kind)
            table = pa.table([column], pa.schema([pa.field("c", kind, nullable)]))
            sink = io.BytesIO()
            layout = {"use_dictionary": False, "column_encoding": encoding, "data_page_version": version}
            pq.write_table(table, sink, compression=None, store_schema=False, max_rows_per_page=16, **layout)
            yield sink.getvalue()


def tables():
    yield from flat_pages()
    columns = [
        pa.array([1, None, 3]),
        pa.array(["a", "bc", None]),
        pa.array(["x", "y", "x"]).dictionary_encode(),
        pa.array([[1.5], None, []]),
        pa.array([{"a": True, "b": decimal.Decimal("1.5")}, None, {}]),
        pa.array([datetime.datetime(2024, 1, 2)] * 3, pa.timestamp("ns", "UTC")),
    ]
    for number, column in enumerate(columns):
        table = pa.table({"c": column})
        for compression in (None, "zstd"):
            sink = io.BytesIO()
            options = {"use_deprecated_int96_timestamps": True, "data_page_version": "2.0"} if compression else {}
            pq.write_table(table, sink, row_group_size=2, compression=compression, store_schema=number == 2, **options)
            yield sink.getvalue()
            for new_writer in (pa.ipc.new_file, pa.ipc.new_stream):
                sink = io.BytesIO()
                with new_writer(sink, table.schema, options=pa.ipc.IpcWriteOptions(compression=compression)) as writer:
                    writer.write_table(table, max_chunksize=2)
                yield sink.getvalue()


SEEDS = {"dml": scripts, "matrix": matrices, "csv": delimited, "tables": tables}
# The folders whose short string literals are worth trying in an input.
WORDS = {
    "dml": ["dml", "matrix/ops"],
    "matrix": ["matrix/files"],
    "csv": ["table/csv"],
    "trace": ["trace/report"],
}
EXTREMES = ["9223372036854775807", "-9223372036854775808", "2147483648", "4294967296", "1e308", "1e-320"]


def words(target):
    found = {CUT, *(number.encode() for number in EXTREMES)}
    found.update(number.to_bytes(8, "little") for number in (2**63 - 1, 2**63, 2**62, 2**64 - 1, 2**32, 2**31))
    for folder in WORDS.get(target, []):
        for path in ROOT.glob(f"src/{folder}/*.cpp"):
            found.update(re.findall(rb'(?<!include )"([^"\s{}`\\]{1,20})"', path.read_bytes()))
    return sorted(found)


def write(target, folder, dictionary):
    """Fills the folder with seeds, and writes libFuzzer's dictionary."""
    for number, seed in enumerate(SEEDS.get(target, list)()):
        (folder / f"seed-{number}").write_bytes(seed)
    dictionary.write_text("".join('"' + "".join(f"\\x{byte:02x}" for byte in word) + '"\n' for word in words(target)))
