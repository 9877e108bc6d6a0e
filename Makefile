PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt

.PHONY: run test drill lint bench pins

run: .venv/.product
	@exec $(BIN)/tellwhy serve $(ARGS)

test: .venv/.dev
	$(BIN)/pytest $(ARGS)

# `make test` runs the short form.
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
