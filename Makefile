# Each target sets up what it needs in .venv. See CONTRIBUTING.md.
PYTHON ?= python3
BIN := .venv/bin
SOURCES := pyproject.toml CMakeLists.txt $(shell find cpp python -type f ! -name '*.pyc')

.PHONY: quickstart test lint docs benchmark

quickstart: .venv/built
	$(BIN)/python examples/quickstart.py $(ARGS)

test: .venv/built .venv/group-test
	$(BIN)/python -m pytest $(ARGS)

lint: .venv/built .venv/group-lint .venv/group-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/stubtest resemblance._core
	find cpp -name '*.[ch]pp' | xargs $(BIN)/clang-format --dry-run --Werror

docs: .venv/built .venv/group-docs
	$(BIN)/mkdocs build --strict

benchmark: .venv/built .venv/peers
	$(BIN)/python -m benchmarks $(ARGS)

# The last release, which some benchmarks take as their peer; see docs/benchmarks.md.
build/released: | $(BIN)/python
	$(BIN)/pip install --quiet --no-deps --target $@ 'git+file://$(CURDIR)@6b5a8e5'

$(BIN)/python:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet 'pip>=25.1'

.venv/built: $(SOURCES) | $(BIN)/python
	$(BIN)/pip install --quiet --config-settings=build-dir=build/venv .
	touch $@

.venv/peers: pyproject.toml | .venv/built
	$(BIN)/pip install --quiet --config-settings=build-dir=build/venv '.[benchmark]'
	touch $@

.venv/group-%: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --group $*
	touch $@
