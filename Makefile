# Each target sets up whatever it needs. Environments, caches and data live in ~/.cache/fanfold (FANFOLD_BUILD_CACHE).
IN_ENV := tools/in-env
TEST_JOBS ?= 2
PREFIX ?= $(HOME)/.local

.PHONY: build program python demo install wheel test test-installs test-asan test-tsan fuzz gpu-check lint format bench check-systemds clean help
.NOTPARALLEL:

build: ## build/bin/fanfold and the unit tests
	@$(IN_ENV) tools/build release

program: ## build/bin/fanfold alone
	@$(IN_ENV) tools/build release fanfold

python: ## the Python package alone, in build/python
	@$(IN_ENV) tools/build release _native

demo: program ## one delay model per aircraft, on the 2013 New York flights
	@$(IN_ENV) python -m demo

install: ## the program, libraries, headers and CMake package, under PREFIX (~/.local)
	@$(IN_ENV) tools/build release fanfold jobs_library ensemble_library cuda_module
	@$(IN_ENV) cmake --install build --prefix "$(PREFIX)"

wheel: ## a wheel in dist/ for Python 3.11 and later, which needs no conda
	@$(IN_ENV) python -m tools.wheel dist

test: build ## all tests; PYTEST="-k solve" narrows the Python ones
	@$(IN_ENV) ctest --test-dir build --output-on-failure --parallel $(TEST_JOBS)
	@$(IN_ENV) pytest -n $(TEST_JOBS) $(PYTEST)

test-installs: build ## also the slow installs: pip's from git, and the wheel beside PyPI's pyarrow, Numba and Ray
	@FANFOLD_TEST_INSTALLS=1 $(IN_ENV) pytest tests/install $(PYTEST)

test-asan: ## the tests under AddressSanitizer and UndefinedBehaviorSanitizer
test-tsan: ## the tests under ThreadSanitizer
# The sanitizers cannot see into Arrow's own allocator, which the unit tests would use. A damaged file can make Arrow ask
# for terabytes, and must be refused.
test-asan test-tsan: export ARROW_DEFAULT_MEMORY_POOL := system
test-asan: export ASAN_OPTIONS := allocator_may_return_null=1
test-tsan: export TSAN_OPTIONS := allocator_may_return_null=1 atexit_sleep_ms=0 die_after_fork=0 suppressions=$(CURDIR)/tools/tsan-suppressions
test-asan test-tsan: test-%:
	@$(IN_ENV) tools/build $*
	@$(IN_ENV) ctest --test-dir build-$* --output-on-failure --parallel $(TEST_JOBS)
	@FANFOLD_PROGRAM=build-$*/bin/fanfold $(IN_ENV) pytest -n $(TEST_JOBS) $(PYTEST)

fuzz: ## the parsers under libFuzzer, ten minutes each; FUZZ="csv wire --seconds 60" chooses
	@$(IN_ENV) python tests/fuzz/run.py $(FUZZ)

gpu-check: ## the device code against the host, and its speed; needs only nvcc; SYSTEM=host needs no GPU
	@$(MAKE) --no-print-directory --jobs=$$(nproc) --file=tests/gpu_check/Makefile

lint: build ## clang-format, clang-tidy, ruff and mypy; FILES="a.cpp b.py" checks only those
	@$(IN_ENV) python tools/lint.py $(FILES)

format: ## rewrite the code in the project's layout; takes FILES too
	@$(IN_ENV) python tools/lint.py --format $(FILES)

bench: program python ## fanfold beside its peers; BENCH="--help" lists the options
	@$(IN_ENV) tools/build release trace_event scheduling_cycle task_queue states_model preemption_baseline
	@peers=$$(tools/environment bench/environment.yml) && $(IN_ENV) "$$peers/bin/python" -m bench $(BENCH)

check-systemds: program ## SystemDS's script builtins on fanfold and on SystemDS; CHECK="lm pca" runs only those
	@$(IN_ENV) python -m bench.agreement $(CHECK)

clean: ## remove the build folders
	rm -rf build build-asan build-tsan build-fuzz build-pip dist

help: ## this list
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "make %-14s %s\n", $$1, $$2 }' Makefile
