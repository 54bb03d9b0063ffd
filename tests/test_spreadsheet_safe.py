"""--spreadsheet-safe: no cell of a CSV or TSV output is a formula, and nothing else changes."""

import csv
import datetime
import decimal
import io
import resource

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from launchers import PATIENT
from rank_processes import address_of, place

SAFE = "--spreadsheet-safe"
FORMULAS = ["=1+1", "+1", "-1.5", "@SUM(A1)", "\tx", "\rx", "  =1", "\n=1", "\u3000\u00a0=1", "\ufeff=1", '=A1&",x"']
FORMULAS += [start + "1" for start in "\uff1d\uff0b\uff0d\uff20"]
HARMLESS = ["a=1", "'=1", " x", "\nx", " ", "1-2", "é", "NA"]
SHUFFLE = ["shuffle", "t.parquet", "--by", "k", "--partitions", 1]


@pytest.fixture
def save(tmp_path):
    return lambda columns: pq.write_table(pa.table(columns), tmp_path / "t.parquet")


def rows_in(content, delimiter=","):
    return list(csv.reader(io.StringIO(content.decode(), newline=""), delimiter=delimiter))


@pytest.mark.parametrize(("ending", "delimiter"), [("csv", ","), ("tsv", "\t")])
def test_text_that_could_be_a_formula_gets_an_apostrophe(fanfold, save, ending, delimiter):
    cells = FORMULAS + HARMLESS
    save({"k": [1] * len(cells), "=name": cells, "coded": pa.array(cells).dictionary_encode()})

    def written(*flags):
        return rows_in(fanfold(*SHUFFLE, "--format", ending, *flags, text=False).stdout, delimiter)

    assert written() == [["k", "=name", "coded"], *(["1", cell, cell] for cell in cells)]
    guarded = ["'" + cell for cell in FORMULAS] + HARMLESS
    assert written(SAFE) == [["k", "'=name", "coded"], *(["1", cell, cell] for cell in guarded)]


def test_numbers_stay_numbers(fanfold, save):
    expected = {
        "k": (pa.array([-3]), "-3"),
        "double": (pa.array([-1.5]), "-1.5"),
        "small": (pa.array([-1e-300]), "-1e-300"),
        "decimal": (pa.array([decimal.Decimal("-0.25")]), "-0.25"),
        "null": (pa.array([None], pa.string()), ""),
        "list": (pa.array([["=1"]]), '["=1"]'),
        "date": (pa.array([datetime.date(2024, 1, 2)]), "2024-01-02"),
        # No spreadsheet reads these as numbers.
        "infinite": (pa.array([float("-inf")]), "'-inf"),
        "duration": (pa.array([-15], pa.duration("ms")), "'-15ms"),
    }
    save({name: column for name, (column, _) in expected.items()})
    _, row = rows_in(fanfold(*SHUFFLE, "--format", "csv", SAFE, text=False).stdout)
    assert row == [cell for _, cell in expected.values()]


def test_the_keys_results_errors_and_terms_of_apply(fanfold, save, tmp_path):
    save({"k": ["=a", "b"], "@x": [-1.0, 2.0]})
    (tmp_path / "f.dml").write_text("""f = function(Matrix[Double] X) return (String s, Double total) {
      total = sum(X)
      if (total > 0) stop("=2+2")
      s = "+s"
    }""")
    done = fanfold("apply", "f.dml", "t.parquet", "--by", "k", "--arg", "X=`@x`", SAFE, status=3, text=False)
    _, good, failed = rows_in(done.stdout)
    assert good == ["'=a", "'+s", "-1.0", "1", ""]
    assert failed[-1].startswith("'=2+2 (")

    save({"k": [1] * 3, "=x": [1.0, 2.0, 4.0], "y": [1.0, 3.0, 4.0]})
    words = ["apply", "ols", "t.parquet", "--by", "k", "--arg", "X==x", "--arg", "y=y", "--long", "B", SAFE]
    assert "'=x" in [row[1] for row in rows_in(fanfold(*words, text=False).stdout)]


def test_every_rank_guards_its_parts(fanfold, save, tmp_path):
    save({"k": [f"={i}" for i in range(40)]})
    flags = ["--partitions", 4, "--ranks", 2, "--transport", "threads", "--format", "csv", SAFE, "-o", "o/"]
    fanfold("shuffle", "t.parquet", "--by", "k", *flags)
    cells = [row[0] for part in (tmp_path / "o").glob("part-*") for row in rows_in(part.read_bytes())[1:]]
    assert sorted(cells) == sorted(f"'={i}" for i in range(40))


def test_ranks_must_agree(fanfold, save, start):
    save({"k": [1]})
    words = [fanfold.program, *SHUFFLE, "-o", "o.csv", *PATIENT]
    root = start(*words, SAFE, variables=place(0, 2))
    start(*words, variables=place(1, 2, address_of(root)))
    assert "--spreadsheet-safe is on on rank 0, but off on rank 1" in root.communicate(timeout=100)[1]


@pytest.mark.parametrize(
    ("first", "then", "change"), [([], [SAFE], "is new"), ([SAFE], [], "is no longer part of the job")]
)
def test_a_job_is_resumed_only_as_it_began(fanfold, save, tmp_path, first, then, change):
    # Key 7's part is too large for the limit, and those before it are kept.
    save({"k": [*range(100), *[7] * 20_000]})
    words = ["shuffle", "t.parquet", "--by", "k", "--partitions", 16, "--threads", 1, "--format", "csv", "-o", "o/"]
    limit = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))}
    assert "pass --resume" in fanfold(*words, *first, status=1, **limit).stderr
    # Without the flag, the record is as versions that lacked it wrote it.
    assert (SAFE.encode() in (tmp_path / ".o.partial/journal").read_bytes()) == bool(first)
    assert f"{SAFE} {change}" in fanfold(*words, *then, "--resume", status=2).stderr
    assert " kept" in fanfold(*words, *first, "--resume").stderr


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["-o", "o.parquet"], "the output is Parquet; end its name with .csv or .tsv"),
        (["-o", "o/"], "the output is Parquet; pass --format csv"),
        ([], "the output is Arrow; pass --format csv"),
    ],
)
def test_other_formats_are_refused(fanfold, save, tmp_path, flags, message):
    save({"k": [1]})
    assert f"{SAFE} is for CSV and TSV, but {message}" in fanfold(*SHUFFLE, SAFE, *flags, status=2).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["t.parquet"]


def test_an_ensemble_takes_it_too(fanfold, tmp_path):
    (tmp_path / "m.dml").write_text("""
    init = function(Integer member) return (Matrix[Double] state) { state = matrix(-1.5, 1, 1) }
    step = function(Matrix[Double] state, Integer cycle) return (Matrix[Double] state) { state = state }
    log_weight = function(Matrix[Double] state, Matrix[Double] observation) return (Double w) { w = -2 }
    """)
    words = ["ensemble", "m.dml", "--members", 2, "--observations", "-", SAFE]
    assert fanfold(*words, input="1\n").stdout.splitlines()[1] == "1,2.0,-2.0,-1.5"
    assert "is for CSV and TSV" in fanfold(*words, "-o", "o.parquet", input="1\n", status=2).stderr
