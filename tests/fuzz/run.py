"""Builds the fuzzers with clang, libFuzzer, ASan and UBSan, and runs each in turn. It fails if any finds something.

Corpora, logs and findings are kept in the build cache, in fuzz/TARGET/.
"""

import argparse
import os
import re
import resource
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import seeds

ROOT = seeds.ROOT
FUZZER = ROOT / "build-fuzz/bin/fuzzer"
TARGETS = ["dml", "matrix", "csv", "tables", "trace", "resume", "wire"]
# No input is longer than a few KiB, so a larger allocation is out of all proportion.
LIMITS = ["-max_len=6000", "-malloc_limit_mb=512", "-rss_limit_mb=3072", "-timeout=120"]


def clang():
    command = [ROOT / "tools/environment", ROOT / "tools/fuzz-environment.yml"]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout.strip()


def build():
    """What is not instrumented comes from the release build."""
    subprocess.run([ROOT / "tools/build", "release", "fanfold_jobs", "fanfold_pool"], check=True)
    variables = {"FANFOLD_CLANG": clang(), "CCACHE_SLOPPINESS": "pch_defines,time_macros"}
    subprocess.run([ROOT / "tools/build", "fuzz", "fuzzer"], env=os.environ | variables, check=True)


def cpu_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def fuzz(target, seconds, arguments, scratch):
    home = Path(os.environ["FANFOLD_BUILD_CACHE"]) / "fuzz" / target
    corpus, own_seeds, words, log = home / "corpus", scratch / "seeds", scratch / "words", home / "log"
    corpus.mkdir(parents=True, exist_ok=True)
    own_seeds.mkdir()
    for case in ROOT.glob(f"tests/fuzz/cases/{target}/*"):
        shutil.copy(case, own_seeds)
    seeds.write(target, own_seeds, words)
    variables = {
        "TMPDIR": str(scratch),
        "ARROW_DEFAULT_MEMORY_POOL": "system",
        "ASAN_SYMBOLIZER_PATH": f"{clang()}/bin/llvm-symbolizer",
        "ASAN_OPTIONS": "allocator_may_return_null=1 quarantine_size_mb=32 malloc_context_size=8",
        "UBSAN_OPTIONS": "print_stacktrace=1",
    }
    if target == "tables":
        # Arrow believes a size on which the footer and a page agree, so it is refused that memory instead.
        variables["ASAN_OPTIONS"] += " max_allocation_size_mb=400"
    command = [FUZZER, target, str(seconds), own_seeds, f"-artifact_prefix={home}/"]
    command += [f"-dict={words}", "-print_final_stats=1", *LIMITS, *arguments]
    if all(word.startswith("-") for word in arguments):
        command += [corpus, own_seeds]
    before = cpu_seconds()
    with log.open("w") as output:
        status = subprocess.run(command, stderr=output, env=os.environ | variables, check=False).returncode
    said = log.read_text(errors="replace")
    progress = list(re.finditer(r"(?m)^#\d+\s.* cov: (\d+) .*$", said))
    runs = re.search(r"number_of_executed_units: (\d+)", said)
    if status != 0 or not runs or not progress:
        print(said[progress[-1].end() if progress else 0 :])
    figures = f", {runs[1]} inputs, {progress[-1][1]} edges" if runs and progress else ""
    print(
        f"{target}: {'FAILED' if status else 'clean'} after {cpu_seconds() - before:.0f} s of CPU{figures}; see {log}"
    )
    return status == 0


def main():
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other flags go to libFuzzer.")
    parser.add_argument("targets", nargs="*", choices=TARGETS, help="the default is all")
    parser.add_argument("--seconds", type=int, default=600, help="of CPU time for each target")
    parser.add_argument("--input", type=Path, help="run only this input, such as a finding")
    parser.add_argument("--no-build", action="store_true")
    options, flags = parser.parse_known_args()
    if options.input:
        flags.append(str(options.input.resolve()))
    if not options.no_build:
        build()
    clean = True
    for target in options.targets or TARGETS:
        # The targets write their inputs to files, which is quickest in memory.
        with tempfile.TemporaryDirectory(dir="/dev/shm" if os.access("/dev/shm", os.W_OK) else None) as scratch:
            clean &= fuzz(target, options.seconds, flags, Path(scratch))
    sys.exit(0 if clean else 1)


if __name__ == "__main__":
    main()
