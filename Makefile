PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test network

demo: .venv/.installed
	$(BIN)/stainwise demo --out demo

test: .venv/.installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	PATH="$(CURDIR)/$(BIN):$$PATH" $(BIN)/pytest

network: .venv/.installed-test
	$(BIN)/python -m stainwise.cellnet.rebuild src/stainwise/cellnet/builtin.zip

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/.installed-test: pyproject.toml requirements/constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --constraint requirements/constraints.txt --editable '.[train,test]'
	touch $@ .venv/.installed
