"""Both sides of the limits in docs/limits.md, each under a cap on memory and CPU time."""

import gzip
import resource

import pytest

MIB = 2**20


@pytest.fixture
def capped(fanfold, measures_memory):
    """Runs the program under the caps. `resident` is a `ulimit -m`, which stands for a small machine."""

    def run(*words, status=0, resident=None, **options):
        def set_caps():
            resource.setrlimit(resource.RLIMIT_CPU, (100, 100))
            resource.setrlimit(resource.RLIMIT_FSIZE, (1024 * MIB, 1024 * MIB))
            if measures_memory:
                resource.setrlimit(resource.RLIMIT_AS, (4096 * MIB, 4096 * MIB))
            if resident:
                resource.setrlimit(resource.RLIMIT_RSS, (resident, resident))

        if resident and not measures_memory:
            pytest.skip("a sanitizer's own memory would count")
        threads = () if "--threads" in words else ("--threads", 2)
        return fanfold(*words, *threads, status=status, preexec_fn=set_caps, **options)

    return run


@pytest.fixture
def script(capped, tmp_path):
    def run(text, *words, **options):
        (tmp_path / "main.dml").write_text(text)
        return capped("run", "-f", "main.dml", *words, **options)

    return run


def numbered(pattern, count, separator="\n"):
    return separator.join(pattern.format(i=i, next=i + 1) for i in range(count))


# Each makes a script of a given size that prints 1. With it are the limit, and the status and message past that.
SCRIPTS = {
    "tokens": (lambda n: "print(1)" + ";" * (n - 4), 2_000_000, 2, "main.dml:1:2000005: error: the script has more"),
    "nesting": (lambda n: f"x = {'(' * (n - 1)}1{')' * (n - 1)}\nprint(x)", 1000, 2, "more than 1000 levels deep"),
    "parameters": (
        lambda n: f"f = function({numbered('Integer a{i} = 1', n, ', ')}) {{ print(a0) }}\nf()",
        1000,
        2,
        "at most 1,000 parameters",
    ),
    "calls": (
        lambda n: f"f = function(Integer n) {{ if (n > 1) f(n - 1) else print(n) }}\nf({n})",
        100_000,
        1,
        "calls are nested more than 100000 deep",
    ),
    "eval": (
        lambda n: f"f = function(Integer n) {{ if (n > 0) x = eval('f', list(n - 1)) else print(1) }}\nf({n})",
        200,
        1,
        "nested more than 200 deep",
    ),
    "lists": (
        lambda n: f"L = list()\nfor (i in 2:{n}) L = list(L)\nif (toString(L) != '') print(1)",
        1000,
        1,
        "nested more than 1000 deep",
    ),
}


@pytest.mark.parametrize("name", SCRIPTS)
def test_a_script_may_reach_a_limit_but_not_pass_it(script, name):
    make, limit, status, message = SCRIPTS[name]
    assert script(make(limit)).stdout == "1\n"
    assert message in script(make(limit + 2 if name == "calls" else limit + 1), status=status).stderr


def test_an_endless_script_is_refused(capped):
    assert "the limit is 64 MiB" in capped("run", "-f", "/dev/zero", status=2).stderr


def test_defaults_cannot_multiply_a_short_script(script):
    function = f"f = function(Double a = {' + '.join(['1'] * 1000)}) {{}}\n"
    assert script(function + "f()\n" * 10 + "print(1)").stdout == "1\n"
    assert "more than 500,000 operations" in script(function + "f()\n" * 100_000, status=2).stderr


# Each took time or memory that grew with the square of its size, or worse. They leave 1 in x.
SHAPES = {
    "variables and branches": numbered("v{i} = x + {i}", 4000) + "\n" + numbered("if (x > 1) x = v{i}", 4000),
    "a chain of functions": numbered("f{i} = function(Double a) return (Double b) {{ b = f{next}(a) }}", 3000)
    + "\nf3000 = function(Double a) return (Double b) { b = a }\nx = f0(x)",
    "nested loops": numbered("for (i{i} in 1:1) {{ v{i} = x", 400) + "\nx = v399" + "}" * 400,
    "a type that moves slowly": numbered("v{i} = 0", 201)
    + "\nfor (i in 1:201) {"
    + numbered("v{i} = v{next}", 200)
    + "\nv200 = matrix(x, 2, 2) }\nx = sum(v0 * v0) / 4",
}


@pytest.mark.parametrize("name", SHAPES)
def test_awkward_shapes_compile(script, name):
    assert script(f"x = sum(seq(1, 1))\n{SHAPES[name]}\nprint(x)").stdout == "1.0\n"


@pytest.mark.parametrize(
    ("maker", "what"),
    [
        ("matrix(1, 4000, 4000)", "a 4000x4000 matrix: it needs 122 MiB"),
        ("seq(1, 2e7)", "a 20000000x1 matrix"),
        ("seq(1, 4000) %*% t(seq(1, 4000))", "a 4000x4000 matrix"),
        ("exp(diag(seq(1, 4000)))", "a 4000x4000 matrix"),
        ("rand(rows=1e5, cols=1e5, sparsity=0.001)", "a sparse matrix with 100000 rows"),
        ("table(seq(1, 2) * 1e7, seq(1, 2) * 1e7)", "a sparse matrix with 20000000 rows"),
        ("read('tall.mtx')", "a "),
    ],
)
def test_no_matrix_is_made_beyond_the_memory_flag(script, tmp_path, maker, what):
    (tmp_path / "tall.mtx").write_text("%%MatrixMarket matrix coordinate real general\n100000000 1000 1\n1 1 1\n")
    error = script(f"print(toString({maker}))", "--memory", "80MiB", status=1).stderr
    assert error.startswith("main.dml:1:")
    assert f"not enough memory for {what}" in error
    assert "--memory is 80 MiB" in error


def test_a_matrix_may_take_all_of_the_memory_flag_also_in_parfor(script):
    loop = "parfor (i in 1:2) if (i == 2) print(toString(matrix(1, {}, 1024), rows=1, cols=1))"
    assert script(loop.format(65 * 128), "--memory", "65MiB").stdout.strip() == "1.000"
    assert "--memory is 65 MiB" in script(loop.format(65 * 128 + 1), "--memory", "65MiB", status=1).stderr


@pytest.mark.parametrize(
    "text",
    [
        "X = matrix(1, 100, 100)\nwhile (TRUE) X = cbind(X, X)",
        "f = function(Matrix[Double] X) { f(X + 1); print(sum(X)) }\nf(matrix(1, 100, 100))",
        "s = 'a'\nwhile (TRUE) s = s + s",
        "s = toString(matrix(1, 100, 100))\nL = list()\nwhile (TRUE) L = append(L, s + length(L))",
        "L = list()\nwhile (TRUE) L = list(L, L, L, L, L, L, L, L)",
        "f = function(Double a) {" + numbered("v{i} = a + {i}", 2000) + "\nf(a + 1) }\nf(1)",
    ],
    ids=["cbind", "recursion", "string", "strings", "lists", "frames"],
)
def test_what_grows_without_end_fails_before_memory_runs_out(script, text):
    error = script(text, status=1, resident=80 * MIB).stderr
    assert error.startswith("main.dml:")
    assert "not enough memory" in error
    assert "`ulimit -m`" in error


def test_memory_that_is_freed_can_be_used_again(script):
    loop = "for (i in 1:10) { X = matrix(i, 1000, 2000); s = toString(X, rows=1, cols=1) }\nprint(s)"
    assert script(loop, resident=100 * MIB).stdout.strip() == "10.000"


def test_the_text_of_a_huge_matrix_is_refused_unless_it_is_sparse(script):
    show = "S = table(seq(1, 2) * 5e5, seq(1, 2) * 5e5)\nprint(toString(S, rows=1e6, cols={}, sparse={}))"
    assert script(show.format("1e6", "TRUE")).stdout == "500000 500000 1.000\n1000000 1000000 1.000\n\n"
    assert script(show.format("999999", "TRUE")).stdout == "500000 500000 1.000\n\n"
    assert "longer than 1 GiB" in script(show.format("1e6", "FALSE"), status=1).stderr


FUNCTIONS = """
make = function(Matrix[Double] X, Integer rows) return (Double s) {
  s = as.scalar(cumsum(matrix(1, ifelse(sum(X) == 2, rows, 1), 1000))[1, 1])
}
give = function(Matrix[Double] X, Integer rows, Integer cols) return (Matrix[Double] A) {
  A = matrix(0, ifelse(sum(X) == 2, rows, 1), ifelse(sum(X) == 2, cols, 1))
}
recurse = function(Matrix[Double] X) return (Double s) { if (sum(X) == 2) s = recurse(X) else s = 1 }
width = function(Matrix[Double] X) return (Integer n) { n = ncol(X) }
"""


@pytest.fixture
def apply(capped, tmp_path):
    def run(function, *words, table="k,x\n1,1\n2,2\n3,3\n", columns="x", **options):
        (tmp_path / "f.dml").write_text(FUNCTIONS)
        (tmp_path / "in.csv").write_text(table)
        return capped("apply", f"f.dml:{function}", "in.csv", "--by", "k", "--arg", f"X={columns}", *words, **options)

    return run


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("make --arg rows=10000 --memory 64MiB", "it needs 76.3 MiB, and --memory is 64 MiB"),
        ("make --arg rows=1000000000000", "not enough memory for a 1000000000000x1000 matrix"),
        ("give --arg rows=100000 --arg cols=1000 --memory 64MiB", "not enough memory for a 100000x1000 matrix"),
        ("give --arg rows=100000 --arg cols=10000000 --long A", "not enough memory for a 100000x10000000 matrix"),
        ("give --arg rows=100000 --arg cols=10000", "holds 2 GiB"),
        ("give --arg rows=2000000001 --arg cols=0 --long A", "more than 2,000,000,000 rows"),
        ("recurse", "nested more than 100000 deep"),
    ],
)
def test_a_group_past_a_limit_fails_alone(apply, words, message):
    first, second, third = apply(*words.split(), status=3).stdout.splitlines()[1:]
    assert message in second
    assert (first[0], first[-1], third[0], third[-1]) == ("1", ",", "3", ",")


def test_wide_columns(apply):
    header = apply("give", "--arg", "rows=1", "--arg", "cols=16384").stdout.splitlines()[0]
    assert header.count("A_") == 16_384
    assert "at most 16,384 columns" in apply("give", "--arg", "rows=1", "--arg", "cols=16385", status=2).stderr


def test_levels(apply):
    def run(levels, status):
        return apply("width", table="k,c\n" + numbered("1,level{i}", levels), columns="cat(c)", status=status)

    assert run(1000, 0).stdout.splitlines()[1].split(",")[1] in ("999", "1000")
    assert "more than 1,000 levels" in run(1001, 2).stderr


def test_a_huge_gap_in_time_fails_its_group(apply):
    table = "k,t,x\n1,1,1\n1,9000000000000,1\n2,1,1\n2,1000,1\n"
    rows = apply("width", "--time", "t", "--every", 1, "--fill", "x=0", table=table, status=3).stdout.splitlines()
    assert "10,000,000" in rows[1]
    assert rows[2] == "2,1,1000,"


@pytest.fixture
def shuffle(capped, tmp_path):
    def run(content, *words, name="in.csv", **options):
        (tmp_path / name).write_bytes(content)
        return capped("shuffle", name, "--by", "k", "-o", "out/", "--overwrite", "--memory", "64MiB", *words, **options)

    return run


def test_the_bytes_of_a_row(shuffle):
    assert "2 rows" in shuffle(b"k,v\n1,2\n3," + b"a" * (15 * MIB) + b"\n").stderr
    for row in (b"3," + b"a" * (20 * MIB), b'3,"a\n' + b"4,5\n" * (5 * MIB)):
        assert "line 3 of `in.csv` starts a row of over 16 MiB" in shuffle(b"k,v\n1,2\n" + row, status=2).stderr


def test_the_fields_of_a_row(shuffle):
    rows = b"k,v\n" + b"1,2\n" * 100_000 + b"3,4"
    assert "100,001 rows" in shuffle(rows + b"," * 1_999_998).stderr
    assert "line 100002 of `in.csv` has more than 2,000,000 fields" in shuffle(rows + b"," * 1_999_999, status=2).stderr


def test_a_line_without_end_does_not_fill_the_disk(shuffle, capped):
    packed = gzip.compress(b"k,v\n") + gzip.compress(b"a" * MIB) * 2000
    assert "`in.csv.gz` has a line of over 64 MiB" in shuffle(packed, name="in.csv.gz", status=2).stderr
    endless = capped("shuffle", "/dev/zero", "--by", "k", "-o", "zero/", "--memory", "64MiB", status=2)
    assert "`/dev/zero` has a line of over 64 MiB" in endless.stderr


@pytest.mark.parametrize(("flag", "limit"), [("--partitions", 100_000), ("--threads", 4096), ("--ranks", 256)])
def test_counts(shuffle, flag, limit):
    error = shuffle(b"k\n1\n", flag, limit + 1, status=2).stderr
    assert flag in error
    assert str(limit) in error


def test_members_and_their_states(capped, tmp_path):
    (tmp_path / "obs.csv").write_text("y\n1\n")
    (tmp_path / "model.dml").write_text("""
        init = function(Integer member) return (Matrix[Double] state) { state = matrix(1, $rows, 1) }
        step = function(Matrix[Double] state, Integer cycle) return (Matrix[Double] state) {}
        log_weight = function(Matrix[Double] state, Matrix[Double] observation) return (Double w) { w = 0 }
        summary = function(Matrix[Double] state) return (Double s) { s = 1 }
    """)

    def run(members, rows, *words, **options):
        model = ("model.dml", "--observations", "obs.csv", "--arg", f"rows={rows}")
        return capped("ensemble", *model, "--members", members, *words, **options)

    assert len(run(1000, 1).stdout.splitlines()) == 2
    assert "--members" in run(10**9 + 1, 1, status=2).stderr
    assert "not enough memory for a 1000000000000x1 matrix" in run(2, 10**12, status=1).stderr
    assert "the states of a batch of 10,000,000" in run(10**7, 10**6, "--batch", 10**7, status=1).stderr
    assert "for each of 1,000,000,000 members" in run(10**9, 1, status=1, resident=1024 * MIB).stderr
