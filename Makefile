PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo test

install: .venv/installed

# torch goes first and alone, so that pip keeps the build that it finds for this machine.
.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet torch==2.13.0
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[lit,lora,dev]"
	touch $@

demo: install
	$(BIN)/humor-audit demo

test: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(BIN)/mypy
	$(BIN)/pytest
