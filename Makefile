PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt
# Every core has a test of its own, so scikit-learn's and BLAS's threads would only compete.
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses=logical --maxprocesses=8 --dist=worksteal

.PHONY: run test test-all test-slow test-bounds drill lint bench pins
.NOTPARALLEL:

run: .venv/.product
	@exec $(BIN)/tellwhy serve $(ARGS)

test: .venv/.dev
	$(PYTEST) -m 'not slow' $(ARGS)

test-all: test test-slow test-bounds

test-slow: .venv/.dev
	$(PYTEST) -m slow $(ARGS)

# Numba's cache does not tell checked code from unchecked, so this has a cache of its own.
test-bounds: .venv/.dev
	NUMBA_BOUNDSCHECK=1 TELLWHY_CACHE_DIR="$(CURDIR)/.bounds_cache" \
		$(PYTEST) tests/bounds_checks.py tests/models tests/app/datasets $(ARGS)

# `make test-all` runs the short form.
drill: .venv/.dev
	DRILL_SIZE=full $(BIN)/pytest tests/drill $(ARGS)

lint: .venv/.dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.dev .venv-peers/.installed .venv-mlserver/.installed
	$(BIN)/python -m benchmarks $(ARGS)

# After changing pyproject.toml's dependencies.
pins: .venv/.dev
	$(BIN)/python -m pip freeze --exclude-editable > constraints.txt

.venv/.product: pyproject.toml constraints.txt
	@echo "Installing into .venv"
	$(PYTHON) -m venv .venv
	$(PIP) --editable .
	@touch $@

.venv/.dev: .venv/.product
	$(PIP) --editable '.[dev]'
	@touch $@

.venv-%/.installed: benchmarks/%.txt
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet --requirement $<
	@touch $@
