"""`run` and `ensemble` with actors as their runners."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from ray_support import at_the_gate, kill

import fanfold

GATE = 'sum(read("gate", format="csv"))'
SCRIPT = f"""
R = matrix(1, 6, 1); total = 0
parfor (i in 1:6, taskpartitioner=NAIVE) {{
  R[i, 1] = R[i, 1] + sum(rand(rows=1, cols=1))
  print("begin " + i)
  if (i == 3) total += {GATE}
  total += as.scalar(R[i, 1])
}}
print(total + " " + sum(R))
"""
MODEL = f"""
init = function(Integer member) return (Matrix[Double] state) {{ state = rand(rows=1, cols=1, pdf="normal") }}
step = function(Matrix[Double] state, Integer cycle) return (Matrix[Double] state) {{
  state = state + rand(rows=1, cols=1, pdf="normal")
  if (cycle == 3) state = state + {GATE}
}}
log_weight = function(Matrix[Double] state, Matrix[Double] observation) return (Double w) {{
  w = -sum((observation - state) ^ 2) / 2
}}
"""


def kill_the_runner_at_the_gate(ray):
    """The root does no work, so whoever reads the gate is the only runner."""
    return at_the_gate(lambda: kill(ray, "runner-0-0"))


@pytest.fixture(autouse=True)
def open_gate(ray):
    Path("gate").write_text("1\n")


def test_a_killed_runner_is_replaced_and_changes_nothing_in_an_ensemble(ray, recwarn):
    observed = pa.table({"seen": np.sin(np.arange(6))})
    job = {"members": 40, "seed": 3}
    expected = fanfold.ensemble(MODEL, observations=observed, **job).to_arrow()
    killer = kill_the_runner_at_the_gate(ray)
    result = fanfold.ray.ensemble(MODEL, observations=ray.data.from_arrow(observed), runners=1, root_works=False, **job)
    killer.join()
    assert result.to_arrow() == expected
    assert result.report.runners == 2
    assert not [
        warning for warning in recwarn if warning.category is fanfold.JobWarning and "runner" in str(warning.message)
    ]


def test_the_driver_finishes_a_script_whose_last_runner_is_killed(ray, capsys):
    fanfold.run(SCRIPT, seed=7)
    expected = capsys.readouterr().out
    killer = kill_the_runner_at_the_gate(ray)
    with pytest.warns(fanfold.JobWarning) as warned:
        fanfold.ray.run(SCRIPT, seed=7, runners=1, root_works=False, max_restarts=0)
    killer.join()
    assert capsys.readouterr().out == expected
    assert "runner 0 died" in str(warned.pop(fanfold.JobWarning).message)


def test_runners_that_ray_cannot_place_do_not_hold_a_job_up(ray):
    with pytest.warns(fanfold.JobWarning) as warned:
        fanfold.ray.run(SCRIPT, runners=2, resources={"ssd": 1}, root_works=False, setup_timeout=0.1)
    assert "runners 0, 1 were still waiting" in str(warned.pop(fanfold.JobWarning).message)


def test_a_scripts_error_is_its_own(ray):
    with pytest.raises(fanfold.JobError, match="at four"):
        fanfold.ray.run('parfor (i in 1:6) { if (i == 4) stop("at four") }\n', runners=1)
