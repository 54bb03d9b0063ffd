"""What the tests of shuffle and apply on ranks have in common."""

import json

from launchers import on_ranks

# Every count and every transport, without their whole cross product.
GANGS = [("threads", 2), ("threads", 5), ("ucx", 2), ("ucx", 3), ("ucx", 5), ("mpi", 2), ("mpi", 3), ("mpi", 5)]


def run_on(fanfold, transport, ranks, *words, status=0):
    """Returns the job's standard error and its statistics, if it got that far."""
    statistics = fanfold.folder / "statistics.json"
    statistics.unlink(missing_ok=True)
    errors = on_ranks(fanfold, transport, ranks, *words, "--stats-json", statistics, status=status).stderr
    return errors, json.loads(statistics.read_text()) if statistics.exists() else None


def content_of(path):
    if path.is_file():
        return path.read_bytes()
    return {str(file.relative_to(path)): file.read_bytes() for file in path.rglob("*") if file.is_file()}


def warnings_in(errors):
    return [line for line in errors.splitlines() if line.startswith("warning: ")]
