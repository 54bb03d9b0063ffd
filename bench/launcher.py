"""Runs a command, and then prints its seconds and its peak resident bytes as a last line.

Linux starts a process's peak at its parent's, so the benchmark, which is large, measures through this small process.
"""

import os
import sys
import time


def main() -> None:
    began = time.perf_counter()
    _, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
    print(f"\n{time.perf_counter() - began} {usage.ru_maxrss * 1024}")
    code = os.waitstatus_to_exitcode(status)
    sys.exit(code if code >= 0 else 128 - code)


if __name__ == "__main__":
    main()
