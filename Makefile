# Everything happens in .venv, which the first target to need it makes.
PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check
EXTRA = $(BIN)/python -c 'import sys, tomllib; extras = tomllib.load(open("pyproject.toml", "rb"))["project"]["optional-dependencies"]; print(*(need for name in sys.argv[1:] for need in extras[name] if not need.startswith("mrcore")), sep="\n")'

# A second copy of the project, whose extensions have bounds checks, ASan and UBSan. Python itself has none of them,
# so their runtime is preloaded, with the C++ one that it must see before any library throws.
SANITIZED := build/sanitized
IN_SANITIZED = cd $(SANITIZED) && PYTHONPATH="$$PWD" PYTHONMALLOC=malloc \
	LD_PRELOAD="$$($(CC) -print-file-name=libasan.so) libstdc++.so.6" \
	ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1 UBSAN_OPTIONS=print_stacktrace=1 "$(CURDIR)/$(BIN)/python"
FUZZ_SECONDS ?= 600
FUZZ_TARGETS ?= delimited json_lines sequence_files keys spills

ROWS ?= 1000000

.PHONY: run build test lint bench sanitize fuzz clean

run: build
	$(BIN)/mrcore demo

build: .venv/built
	@$(BIN)/python -m compileall -q mrcore

test: build .venv/has-test
	$(BIN)/python -m pytest -n 2 --dist loadfile $(PYTEST_ARGS)

lint: build .venv/has-test .venv/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	PATH="$(CURDIR)/$(BIN):$$PATH" cython-lint ext/*/*.pyx ext/*/*.pxd
	$(BIN)/mypy
	$(BIN)/python -m mypy.stubtest mrcore._native --concise --mypy-config-file pyproject.toml --ignore-missing-stub \
		--ignore-disjoint-bases --allowlist mrcore/_native/stubtest.txt
	$(BIN)/lint-imports --no-cache

bench: build .venv/has-bench
	$(BIN)/python -m pytest benchmarks --rows $(ROWS) --benchmark-json build/benchmarks.json
	$(BIN)/python benchmarks/report.py build/benchmarks.json docs

# A sanitizer's report ends the process, so pytest must not capture the descriptor it is written to.
sanitize: $(SANITIZED) .venv/has-test
	$(IN_SANITIZED) -m pytest -n 2 --capture=sys -m "not jvm" -k "not the_budget_holds and not within_the_budget" $(PYTEST_ARGS)

fuzz: $(SANITIZED)
	$(IN_SANITIZED) -m fuzz --seconds $(FUZZ_SECONDS) $(FUZZ_TARGETS)

.PHONY: $(SANITIZED)
$(SANITIZED): | .venv/installed
	mkdir -p $@
	find $@ -path $@/build -prune -o -type f ! -name '*.so' -exec rm {} +
	tar -c --exclude='*.so' --exclude=__pycache__ setup.py pyproject.toml README.md benchmarks docs ext fuzz mrcore tests \
		| tar -x -C $@
	cd $@ && MRCORE_SANITIZE=1 "$(CURDIR)/$(BIN)/python" setup.py --quiet build_ext --inplace

clean:
	rm -rf .venv build dist mrcore.egg-info mrcore/_native/*/*.so

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(PIP) "setuptools>=77" "Cython>=3.1"
	@echo "Compiling the extensions, which takes a minute or two"
	$(PIP) --no-build-isolation --editable . --config-settings editable_mode=compat
	touch $@ .venv/built

.venv/built: setup.py $(wildcard ext/*/*) | .venv/installed
	@test $@ -nt $(lastword $(shell ls -tr $^)) || $(BIN)/python setup.py --quiet build_ext --inplace
	@touch $@

# An extra's packages, without building mrcore again.
.venv/has-test: EXTRAS = test arrow mrjob spark
.venv/has-%: .venv/installed
	$(EXTRA) $(or $(EXTRAS),$*) > $@.txt
	$(PIP) --requirement $@.txt
	touch $@
