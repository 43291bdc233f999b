PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test check bench pictures

demo: $(VENV)/demo.installed
	$(BIN)/python demos/mpg.py

test: $(VENV)/test.installed
	$(BIN)/python -m pytest -n auto --maxprocesses 4

check: $(VENV)/lint.installed node_modules
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	npm run --silent check

bench: $(VENV)/bench.installed
	$(BIN)/python benchmarks/compare.py
	$(BIN)/python benchmarks/under_load.py
	$(BIN)/python benchmarks/scaling.py

pictures: $(VENV)/test.installed
	$(BIN)/python docs/make_pictures.py

$(VENV)/demo.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[demos,onnx]"
	touch $@

# One of the dependency groups in pyproject.toml.
$(VENV)/%.installed: $(VENV)/demo.installed
	$(BIN)/python -m pip install --quiet --group $*
	touch $@

node_modules: package.json
	npm install --no-package-lock --no-audit --no-fund
	touch $@

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)
