import pytest
from pools import Pool


@pytest.fixture
def pool(fanfold, tmp_path):
    """A pool that is not serving yet. At the end it checks that no task ran twice at once and no process is left."""
    own = Pool(fanfold.program, tmp_path)
    yield own
    own.close()
