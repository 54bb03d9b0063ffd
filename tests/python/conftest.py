import pytest


@pytest.fixture
def in_own_folder(tmp_path, monkeypatch, measures_memory):
    if not measures_memory:
        pytest.skip("the module is not built with a sanitizer")
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def program(fanfold):
    """The same, for files in which `fanfold` is the package."""
    return fanfold
