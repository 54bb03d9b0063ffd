"""Models for `fanfold ensemble`, and the means to run them."""

import io

import numpy as np

INIT = 'state = rand(rows=2, cols=1, pdf="normal")'
STEP = 'state = matrix("0.9 0.3 -0.3 0.9", rows=2, cols=2) %*% state + 0.5 * rand(rows=2, cols=1, pdf="normal")'
WEIGHT = "w = -(as.scalar(observation[1, 1]) - as.scalar(state[1, 1])) ^ 2 / 2 - log(2 * pi) / 2"
SEEN = np.round(2 * np.sin(np.arange(1, 13)), 2)


def model(init=INIT, step=STEP, weight=WEIGHT, summary=None):
    """By default, a linear Gaussian one. The bodies are on lines 2, 5, 8 and 11."""
    state = "Matrix[Double] state"
    functions = [
        (f"init = function(Integer member) return ({state})", init),
        (f"step = function({state}, Integer cycle) return ({state})", step),
        (f"log_weight = function({state}, Matrix[Double] observation) return (Double w)", weight),
        (f"summary = function({state}) return (Matrix[Double] values)", summary),
    ]
    return "".join(f"{header} {{\n{body}\n}}\n" for header, body in functions if body)


def prepare(folder, script=None, members=100, seen=SEEN):
    """Writes the model and the observations, and returns the command's words."""
    (folder / "model.dml").write_text(script or model())
    np.savetxt(folder / "obs.csv", seen, delimiter=",")
    return ["ensemble", "model.dml", "--members", members, "--observations", "obs.csv"]


def table_in(output):
    return np.loadtxt(io.StringIO(output), delimiter=",", skiprows=1, ndmin=2)


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())
