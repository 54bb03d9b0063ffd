"""Uses the installed package beside others, and prints what it saw as JSON.

usage: python module_user.py SALES MODULE...      (the modules to import, in order, of which `fanfold` is one)
"""

import importlib
import json
import sys
from pathlib import Path

SOLVE = """f = function(Matrix[Double] y) return (Integer s) {
  A = rand(rows=400, cols=400, seed=1) + diag(matrix(400, 400, 1))
  s = as.integer(round(sum(solve(A, rowSums(A))) + sum(sin(A) ^ 2 + cos(A) ^ 2)))
}"""


def use_fanfold(fanfold):
    fanfold.apply("ols", sales, by="store", args={"X": ["promo"], "y": "sales"}, output="fit.csv", overwrite=True)
    fanfold.apply(SOLVE, sales, by="store", args={"y": "sales"}, output="solved.csv", overwrite=True)
    assert ",160400," in Path("solved.csv").read_text()
    try:
        fanfold.apply("ols", sales, by="shop", args={"X": ["promo"], "y": "sales"})
    except fanfold.InputError as error:
        seen["error"] = str(error)


def use_pyarrow(pyarrow):
    import pyarrow.csv
    import pyarrow.parquet

    pyarrow.parquet.write_table(pyarrow.csv.read_csv(sales), "sales.parquet")
    table = pyarrow.parquet.read_table("sales.parquet")
    if fanfold := sys.modules.get("fanfold"):
        models = fanfold.apply("ols", table, by="store", args={"X": ["promo"], "y": "sales"}).to_arrow()
        assert sum(models["_rows"].to_pylist()) == len(table)


def use_numba(numba):
    assert numba.njit(lambda n: n * n)(4) == 16


sales, *names = sys.argv[1:]
seen = {}
# Each is used before the next is loaded, and again once all are.
for name in names * 2:
    module = importlib.import_module(name)
    if use := {"fanfold": use_fanfold, "pyarrow": use_pyarrow, "numba": use_numba}.get(name):
        use(module)
seen["package"] = sys.modules["fanfold"].__file__
seen["version"] = sys.modules["fanfold"].__version__
seen["mapped"] = sorted({line.split(maxsplit=5)[-1] for line in Path("/proc/self/maps").read_text().splitlines()})
print(json.dumps(seen))
