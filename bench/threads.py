"""The groups workload on one thread and on all, with many small groups and with a few huge ones."""

from bench.contest import FANFOLD, Contest, Options
from bench.groups import ROWS_PER_KEY, row_count, table_folder, with_fanfold


def measure(options: Options) -> list[Contest]:
    contests = []
    for key_count in (row_count(options) // ROWS_PER_KEY, 3):
        folder = table_folder(options, key_count)
        contest = Contest(f"threads: {row_count(options):,} rows, {key_count:,} keys", targets={}, tolerance=0)
        for _ in range(options.repeats):
            contest.record(FANFOLD, with_fanfold(options, folder))
            contest.record("on one thread", with_fanfold(options, folder, "--threads", "1"))
        contests.append(contest)
    return contests
