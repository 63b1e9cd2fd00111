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
FUZZ_TARGETS ?= delimited json_lines sequence_files keys spills conditions

ROWS ?= 1000000

# Gives the folder $(1) the project's sources, and keeps what was built there.
COPY_TO = mkdir -p $(1) && find $(1) \( -path $(1)/build -o -path $(1)/.venv \) -prune -o -type f ! -name '*.so' -exec rm {} + \
	&& tar -c --exclude='*.so' --exclude=__pycache__ Makefile MANIFEST.in setup.py pyproject.toml *.md benchmarks docs ext fuzz mrcore tests \
	| tar -x -C $(1)
LOWEST_TESTS := tests/engine tests/shuffle tests/io tests/formats tests/release tests/hadoop -m 'not jvm' --ignore tests/io/test_s3.py
ARM := $(CURDIR)/build/arm
ARM_ROOT := $(CURDIR)/build/arm-root

.PHONY: run build quick test lint bench sanitize fuzz test-python test-lowest test-spark-3.5 test-arm wheel clean

run: build
	$(BIN)/mrcore demo

build: .venv/built
	@$(BIN)/python -m compileall -q mrcore

quick: build .venv/has-test
	$(BIN)/python -m pytest -n 2 --dist loadfile --quick $(PYTEST_ARGS)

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
	$(call COPY_TO,$@)
	cd $@ && MRCORE_SANITIZE=1 "$(CURDIR)/$(BIN)/python" setup.py --quiet build_ext --inplace

# All the tests on another Python, such as PYTHON=python3.14.
test-python:
	$(call COPY_TO,build/python)
	$(MAKE) -C build/python test

# Four tests are left out, in which an early pyarrow cannot make or read the input, or make the expected result.
test-lowest:
	$(call COPY_TO,build/lowest)
	sed -i -E '/^requires/! s/([a-z])>=([0-9])/\1==\2/g' build/lowest/pyproject.toml
	grep -oE '[a-z.]+==[0-9.]+' build/lowest/pyproject.toml > build/lowest/floors.txt
	PIP_CONSTRAINT=floors.txt $(MAKE) -C build/lowest test EXTRAS="test arrow" \
		PYTEST_ARGS="$(LOWEST_TESTS) -k 'not (parquet_to_parquet or what_pyarrow_makes or field_of_a_struct or test_polars[)'"

# PySpark comes from a folder that stands first on the path, so nothing is built again.
test-spark-3.5: build .venv/has-test
	test -d build/spark-3.5 || $(PIP) --target build/spark-3.5 "pyspark==3.5.*"
	PYTHONPATH="$(CURDIR)/build/spark-3.5" $(BIN)/python -m pytest tests/spark $(PYTEST_ARGS)

# It needs Debian 12 with Python 3.11, gcc-aarch64-linux-gnu, qemu-user and mmdebstrap.
test-arm: $(ARM_ROOT)/python | .venv/installed
	$(call COPY_TO,$(ARM))
	cd $(ARM) && CC=aarch64-linux-gnu-gcc LDSHARED="aarch64-linux-gnu-gcc -shared" SETUPTOOLS_EXT_SUFFIX=.cpython-311-aarch64-linux-gnu.so \
		CFLAGS="-I$(ARM_ROOT)/usr/include/python3.11 -idirafter $(ARM_ROOT)/usr/include" \
		"$(CURDIR)/$(BIN)/python" setup.py --quiet build_ext --inplace
	cd $(ARM) && $< -m mrcore --version && $< -m pytest -n 2 tests/engine/test_engine.py tests/engine/test_keys.py \
		tests/formats/test_scanner.py $(PYTEST_ARGS)

$(ARM_ROOT)/python: | .venv/installed
	rm -rf $(ARM_ROOT)
	mmdebstrap --variant=extract --arch=arm64 --include=python3.11,libpython3.11-dev,libstdc++6 bookworm $(ARM_ROOT)
	$(PIP) --target $(ARM_ROOT)/packages --platform manylinux2014_aarch64 --platform manylinux_2_28_aarch64 \
		--only-binary :all: cloudpickle cramjam numpy pytest pytest-xdist tzdata
	printf '#!/bin/sh\nPYTHONHOME=%s/usr PYTHONPATH=%s/packages:%s exec qemu-aarch64 -L %s -0 "$$0" %s/usr/bin/python3.11 "$$@"\n' \
		$(ARM_ROOT) $(ARM_ROOT) $(ARM) $(ARM_ROOT) $(ARM_ROOT) > $@
	chmod +x $@

# The wheel's manylinux tag follows this machine's C library. It is tried in an environment that has no compiler.
wheel: .venv/has-wheel
	rm -rf build/wheel
	$(call COPY_TO,build/wheel/source)
	$(BIN)/python -m pip wheel --quiet --no-deps --wheel-dir build/wheel build/wheel/source
	PATH="$(CURDIR)/$(BIN):$$PATH" auditwheel repair --wheel-dir build/wheel/repaired build/wheel/*.whl
	$(PYTHON) -m venv build/wheel/venv
	cd build/wheel && PATH= venv/bin/pip install --quiet --only-binary :all: repaired/*.whl && PATH= venv/bin/mrcore demo
	mkdir -p dist && cp build/wheel/repaired/*.whl dist && ls dist

clean:
	rm -rf .venv build dist mrcore.egg-info mrcore/_native/*.so

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(PIP) --no-compile "setuptools>=77" "Cython>=3.1"
	@echo "Compiling the extensions, which takes one to three minutes on two cores"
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
