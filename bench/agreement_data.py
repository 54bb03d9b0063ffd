"""The seeded inputs that the cases in agreement.toml read, each under its name here."""

import json
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

ROWS = 400


def generate() -> dict[str, ArrayLike]:
    random = np.random.default_rng(1)
    features = random.normal(size=(ROWS, 6)) @ (np.eye(6) + 0.3 * random.normal(size=(6, 6)))
    score = features @ [1, -2, 0.5, 0, 0, 1.5] / 3
    classes = random.integers(1, 4, ROWS)
    hazard = np.exp(features[:, :3] @ [0.5, -0.5, 0.2])
    ratings = random.uniform(0.5, 1.5, (80, 3)) @ random.uniform(0.5, 1.5, (3, 60)) + random.normal(0, 0.3, (80, 60))
    edges = np.triu(random.random((60, 60)) < 0.035, 1)
    series = np.zeros(200)
    for step in range(2, len(series)):
        series[step] = 0.6 * series[step - 1] - 0.3 * series[step - 2] + random.normal()
    levels = random.integers(1, 5, (ROWS, 4))
    return {
        "features": features,
        "gappy": np.where(random.random(features.shape) < 0.05, np.nan, features),
        "response": 2 + 3 * score + random.normal(size=ROWS),
        "signs": np.where(score + random.logistic(size=ROWS) > 0, 1, -1),
        "counts": random.poisson(np.exp(score / 2)),
        "amounts": random.gamma(4, np.exp(score / 2) / 4),
        "classes": classes,
        "overlapping": features + 1.5 * np.eye(6)[classes],
        "blobs": random.normal(size=(ROWS, 4)) + 9 * np.eye(4)[classes],
        "words": random.poisson(1 + 2 * np.eye(6)[classes]),
        "levels": levels,
        "verdicts": 1 + ((levels[:, 0] > 2) ^ (levels[:, 1] == 1) ^ (random.random(ROWS) < 0.1)),
        "survival": np.column_stack([np.ceil(20 * random.exponential(1 / hazard)), random.random(ROWS) < 0.8]),
        "ratings": ratings * (random.random(ratings.shape) < 0.35),
        "graph": edges | edges.T,
        "series": series,
    }


def write_inputs(folder: Path) -> dict[str, Path]:
    """Writes each input as CSV with its description. One with a single dimension is a column."""
    folder.mkdir(parents=True)
    paths = {}
    for name, values in generate().items():
        matrix = np.column_stack([np.asarray(values, dtype=float)])
        paths[name] = folder / f"{name}.csv"
        paths[name].write_text(
            "".join(",".join(map(repr, row)).replace("nan", "NaN") + "\n" for row in matrix.tolist())
        )
        description = {"data_type": "matrix", "format": "csv", "rows": matrix.shape[0], "cols": matrix.shape[1]}
        Path(f"{paths[name]}.mtd").write_text(json.dumps(description))
    return paths
