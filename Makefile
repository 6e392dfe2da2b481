PYTHON ?= python3
VENV ?= .venv
# Extras to install beside the development tools, as in `make test EXTRAS=all`.
EXTRAS ?=
# Passed to pytest, as in `make test ARGS="-m 'not neo4j'"`. With `-n 0`, the tests run in one process.
ARGS ?=
NEO4J_PORT ?= 7687

comma := ,
BIN := $(VENV)/bin
DEV := $(VENV)/.installed-dev$(if $(EXTRAS),$(comma)$(EXTRAS))
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --editable

.PHONY: demo dev test lint neo4j

demo: $(VENV)/.installed
	@rm -rf .cache/demo && $(BIN)/graphmem --store .cache/demo demo
	@printf '\nTo have graphmem on your PATH, first run: . $(BIN)/activate\n'

dev: $(DEV)

test: $(DEV)
	$(BIN)/python -m pytest -n auto --maxprocesses 4 --dist worksteal $(ARGS)

lint: $(DEV)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

neo4j: $(VENV)/.installed
	$(BIN)/python -m tests.support.neo4j_server --home .cache/neo4j --port $(NEO4J_PORT)

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "graphmem needs Python 3.11 or newer: name one, as in make PYTHON=python3.12")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/pip
	$(INSTALL) .
	@touch $@

$(VENV)/.installed-%: pyproject.toml | $(BIN)/pip
	$(INSTALL) '.[$*]'
	@touch $@
