"""fanfold on a Ray cluster. docs/ray.md describes it."""

try:
    import ray as _ray  # noqa: F401
except ModuleNotFoundError as error:
    if error.name != "ray":
        raise
    raise ModuleNotFoundError("fanfold.ray needs Ray: install `fanfold[ray]`", name="ray") from error

from ._elastic import ensemble as ensemble
from ._elastic import run as run
from ._report import Report as Report
from ._report import Stage as Stage
from ._report import report_of as report_of
from ._tables import apply as apply
from ._tables import shuffle as shuffle
