"""What the tests of `fanfold.apply` and `fanfold.shuffle` share."""

from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np
import pyarrow as pa

OLS = {"by": "store", "args": {"X": ["price", "promo"], "y": "units"}}
OLS_FLAGS = ["--by", "store", "--arg", "X=price,promo", "--arg", "y=units"]
TOTAL = "total = function(Matrix[Double] X) return (Double s) { s = sum(X) }"


def sales(rows=3000, stores=20):
    random = np.random.default_rng(rows)
    store, price, promo = random.integers(0, stores, rows), random.normal(size=rows), random.random(rows) < 0.5
    regions = np.array(["east", "north", "a name too long to lie within a view"])[random.integers(0, 3, rows)]
    units = store + 2 * price + promo + random.normal(size=rows)
    columns = {"store": store, "price": price, "promo": promo, "region": regions, "units": units}
    return pa.table({**columns, "row": np.arange(rows)})


def cut(table, *places):
    return [table.slice(begin, end - begin) for begin, end in pairwise([0, *places, len(table)])]


def streamed(table, rows):
    return pa.RecordBatchReader.from_batches(table.schema, iter(table.to_batches(rows)))


def on_ranks(gangs, job):
    """Runs `job(gang)` as every rank at once, and returns what each returned or raised."""
    with ThreadPoolExecutor(len(gangs)) as pool:
        futures = [pool.submit(job, gang) for gang in gangs]
        return [future.exception(120) or future.result() for future in futures]
