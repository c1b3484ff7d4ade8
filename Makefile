PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
PIP_INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt

.PHONY: demo test soak lint bench docs

demo: $(VENV)/.runtime
	$(BIN)/runlake demo

test: $(VENV)/.development
	$(BIN)/pytest --numprocesses auto --dist worksteal

soak: $(VENV)/.development
	SOAK=1 $(BIN)/pytest --numprocesses auto --dist worksteal $$(grep -rlw SOAK tests --include='test_*.py')

lint: $(VENV)/.development
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: $(VENV)/.development
	$(BIN)/python -m compileall -q pipelines
	PYTHONPATH=tests $(BIN)/python -m benchmarks $(ONLY)

docs: $(VENV)/.development
	PYTHONPATH=tests $(BIN)/python -m support.reference

$(BIN)/python:
	$(PYTHON) -c 'import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 15) and "runlake needs Python 3.11 to 3.14: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.runtime: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP_INSTALL) --editable .
	$(BIN)/python -m compileall -q pipelines
	touch $@

$(VENV)/.development: $(VENV)/.runtime
	$(PIP_INSTALL) --editable '.[dev]'
	touch $@
