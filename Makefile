# Everything happens in .venv, which the first target to need it makes.
PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check
EXTRA = $(BIN)/python -c 'import sys, tomllib; extras = tomllib.load(open("pyproject.toml", "rb"))["project"]["optional-dependencies"]; print(*(need for name in sys.argv[1:] for need in extras[name] if not need.startswith("mrcore")), sep="\n")'

.PHONY: run build test lint clean

run: build
	$(BIN)/mrcore demo

build: .venv/built
	@$(BIN)/python -m compileall -q mrcore

test: build .venv/has-test
	$(BIN)/python -m pytest -n 2 --dist loadfile $(PYTEST_ARGS)

lint: build .venv/has-test .venv/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	PATH="$(CURDIR)/$(BIN):$$PATH" cython-lint ext/*.pyx ext/*.pxd
	$(BIN)/mypy

clean:
	rm -rf .venv build dist mrcore.egg-info mrcore/_native/*.so

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(PIP) "setuptools>=77" "Cython>=3.1"
	@echo "Compiling the extensions, which takes a minute or two"
	$(PIP) --no-build-isolation --editable .
	touch $@ .venv/built

.venv/built: setup.py $(wildcard ext/*) | .venv/installed
	@test $@ -nt $(lastword $(shell ls -tr $^)) || $(BIN)/python setup.py --quiet build_ext --inplace
	@touch $@

# An extra's packages, without building mrcore again.
.venv/has-test: EXTRAS = test arrow mrjob spark
.venv/has-%: .venv/installed
	$(EXTRA) $(or $(EXTRAS),$*) > $@.txt
	$(PIP) --requirement $@.txt
	touch $@
