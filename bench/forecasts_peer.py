"""statsforecast's side of forecasts.py, run in the environment that forecasts-environment.yml describes.

It prints the seconds from reading the table to having forecasts and intervals in memory, with a process per core.
"""

import argparse
import os
import time

import numpy as np
import polars as pl
from statsforecast import StatsForecast
from statsforecast.models import AutoETS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", help="a Parquet file of item, date and sales")
    parser.add_argument("output", help="a .npy file for the forecasts, by item and then date")
    parser.add_argument("--model", required=True, help="error, trend and season, such as ANN")
    parser.add_argument("--damped", action="store_true")
    parser.add_argument("--season", type=int, default=1)
    parser.add_argument("--horizon", type=int, required=True)
    given = parser.parse_args()

    model = AutoETS(season_length=given.season, model=given.model, damped=given.damped)
    engine = StatsForecast(models=[model], freq="1d", n_jobs=len(os.sched_getaffinity(0)))
    # The workers are forked from this process, and inherit whatever a first fit loads.
    model.forecast(y=np.random.default_rng(0).uniform(1, 2, 100), h=given.horizon, level=[95])

    began = time.perf_counter()
    table = pl.read_parquet(given.table)
    result = engine.forecast(df=table, h=given.horizon, level=[95], id_col="item", time_col="date", target_col="sales")
    print(time.perf_counter() - began)
    np.save(given.output, result.sort("item", "date")["AutoETS"].to_numpy())


if __name__ == "__main__":
    main()
