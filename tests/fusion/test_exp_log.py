"""The kernels' own exp and log, against extended precision."""

import os

import numpy as np
import pytest

EDGES = [0.0, -0.0, 1.0, -1.0, np.inf, -np.inf, np.nan, 5e-324, 2.2250738585072014e-308, 1.7976931348623157e308]
EDGES += [709.782712893384, 709.7827128933841, -745.1332191019411, -745.1332191019412, 1e300, -1e300]


@pytest.mark.parametrize("cpu", ["", "baseline"])
@pytest.mark.parametrize("name", ["exp", "log"])
def test_within_one_unit_in_the_last_place(name, cpu, fanfold, tmp_path):
    random = np.random.default_rng(5)
    any_bits = random.integers(0, 2**63, 50_000).view(float)
    ranges = [(-750, 715), (-1, 1), (0.5, 2), (1 - 1e-9, 1 + 1e-9), (0, 1e-310)]
    x = np.concatenate([EDGES, any_bits, *(random.uniform(*ends, 100_000) for ends in ranges)])
    np.save(tmp_path / "x.npy", x)

    script = f'write({name}(read("x.npy", format="npy")), "y.npy", format="npy")'
    done = fanfold("run", "-s", script, "-explain", env=os.environ | ({"FANFOLD_CPU": cpu} if cpu else {}))

    assert "cell(" in done.stderr
    got = np.load(tmp_path / "y.npy").ravel()
    with np.errstate(all="ignore"):
        exact = getattr(np, name)(x.astype(np.longdouble))
        nearest = exact.astype(float)
    finite = np.isfinite(nearest)
    np.testing.assert_array_equal(got[~finite], nearest[~finite])
    assert np.max(np.abs(got[finite] - exact[finite]) / np.spacing(np.abs(nearest[finite]))) < 1
