PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lowest check bench pictures

demo: .venv/demos.installed
	$(BIN)/python demos/mpg.py

test: .venv/dev.installed
	$(BIN)/python -m pytest -n auto --maxprocesses 4

# The tests, with each dependency at the lowest version that pyproject.toml allows.
lowest:
	$(PYTHON) -m venv --clear .venv/lowest
	.venv/lowest/bin/pip install --quiet --editable ".[dev]" $$(grep -oE '[a-z]+>=[0-9.]+' pyproject.toml | grep -v hatchling | sed 's/>/=/')
	PATH="$$PWD/.venv/lowest/bin:$$PATH" python -m pytest -n auto --maxprocesses 4

check: .venv/dev.installed node_modules
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	node_modules/.bin/eslint viz

bench: .venv/bench.installed
	$(BIN)/python benchmarks/compare.py
	$(BIN)/python benchmarks/under_load.py
	$(BIN)/python benchmarks/scaling.py

pictures: .venv/dev.installed
	$(BIN)/python docs/make_pictures.py

.venv/%.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@

node_modules: package.json
	npm install --no-package-lock --no-audit --no-fund
	touch $@

$(BIN)/python:
	$(PYTHON) -m venv .venv
