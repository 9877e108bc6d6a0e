# The Pythons for which every pinned package has a wheel. `make PYTHON=…` names another to use.
PYTHON ?= python3 python3.14 python3.13 python3.12 python3.11
IS_SUPPORTED := -c 'import sys, sysconfig, ensurepip, sqlite3; sys.exit( \
	not (3, 11) <= sys.version_info < (3, 15) or sysconfig.get_config_var("Py_GIL_DISABLED") == 1)'
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt
# Every core has a test of its own, so scikit-learn's and BLAS's threads would only compete.
# The tests start hundreds of processes, each of which would compile the sources without bytecode.
PYTEST := OMP_NUM_THREADS=1 PYTHONDONTWRITEBYTECODE= \
	$(BIN)/pytest --numprocesses=logical --maxprocesses=8 --dist=worksteal

# Makes the environment $(@D) with the first Python that will do, unless a sound one is there.
define make_venv
@if ! { $(@D)/bin/python $(IS_SUPPORTED) && test -e $(@D)/bin/pip; } 2>/dev/null; then \
	for python in $(PYTHON); do \
		$$python $(IS_SUPPORTED) 2>/dev/null && exec $$python -m venv --clear $(@D); \
	done; \
	echo "Tellwhy needs Python 3.11 to 3.14 with its venv and sqlite3 modules, and tried:" \
		"$(PYTHON). Install one (on Debian, python3-venv), or give its path as PYTHON=PATH." >&2; \
	exit 1; \
fi
endef

.PHONY: run test test-all test-slow test-bounds drill lint docs bench pins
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
		$(PYTEST) -m 'not slow' tests/bounds_checks.py tests/models tests/app/datasets $(ARGS)

# `make test-all` runs the short form.
drill: .venv/.dev
	DRILL_SIZE=full $(BIN)/pytest tests/drill $(ARGS)

lint: .venv/.dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# After changing a setting, a route or a code.
docs: .venv/.product
	$(BIN)/python -m docs.generate

bench: .venv/.dev .venv-peers/.installed .venv-mlserver/.installed .venv-evidently/.installed
	$(BIN)/python -m benchmarks $(ARGS)

# After changing pyproject.toml's dependencies.
pins: .venv/.dev
	$(BIN)/python -m pip freeze --exclude-editable > constraints.txt

# A link to a Python that has gone counts as missing, so the environment is made again.
.venv/bin/python:
.venv/.product: pyproject.toml constraints.txt .venv/bin/python
	$(make_venv)
	@echo "Installing into .venv"
	$(PIP) --only-binary :all: --editable .
	@touch $@

.venv/.dev: .venv/.product
	$(PIP) --editable '.[dev]'
	@touch $@

.venv-%/.installed: benchmarks/%.txt
	$(make_venv)
	$(@D)/bin/python -m pip install --quiet --requirement $<
	@touch $@
