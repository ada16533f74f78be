PYTHON ?= python3
BIN := .venv/bin
# Each core has a test to run, so more threads in NumPy or PyTorch would only spin.
PYTEST := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n auto
# Tests start thousands of processes, and each would compile its source again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-slow test-sweeps test-install lint format docs vectors picture bench mutation

demo: .venv/base  ## run the conformance suite on the reference engines
	$(BIN)/pytest conformance

test: .venv/dev  ## the project's own tests
	$(PYTEST) --dist worksteal -m "not slow"

# A file stays with one worker, which makes its fixtures once. tests/conftest.py orders the files.
test-slow: .venv/dev-slow  ## PyTorch, browser, cluster, install and the fault banks
	$(PYTEST) --dist loadfile --no-loadscope-reorder -m "slow and not sweep"

test-sweeps: .venv/dev-slow  ## the rest of what test-slow samples, such as the whole check on each fault
	$(PYTEST) --dist worksteal -m sweep

test-install: .venv/dev-slow  ## install the last commit on the newest libraries, and do every job
	$(BIN)/pytest tests/release/newest_install.py

lint: .venv/dev .typecheck
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy -p flightspec
	PYTHONPATH=.typecheck $(BIN)/lint-imports

format: .venv/dev
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .

docs: .venv/dev  ## regenerate the pages that come from the spec
	$(BIN)/python -m tools.spec_pages

vectors: .venv/dev  ## regenerate the test vectors from the references
	$(BIN)/python -m tools.vectors

picture: .venv/dev-slow  ## the README's picture; needs Chromium
	$(BIN)/python tools/picture.py

bench: .venv/dev-slow
	$(BIN)/pytest tests/benchmarks

mutation: .venv/dev  ## mutate the references, and see that the suite notices; ARGS="--sample 30"
	$(BIN)/pip install --quiet --editable ".[dev-mutation]"
	$(BIN)/python -m tools.mutate $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/base: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

# Most of these files are never imported, and Python compiles the others as it needs them.
.venv/dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --no-compile --editable ".[dev]"
	touch $@

.venv/dev-slow: pyproject.toml | .venv/dev-jax
	$(BIN)/pip install --quiet --no-compile torch==2.13.0
	$(BIN)/pip install --quiet --no-compile --editable ".[dev-slow]"
	touch $@

.venv/dev-jax: tests/functional/requirements.txt | $(BIN)/python
	$(BIN)/pip install --quiet --no-deps --upgrade --target .venv/jax -r tests/functional/requirements.txt
	touch $@

# mypy and import-linter do not follow setuptools' folder mapping, so links repeat it.
.typecheck:
	mkdir -p $@/flightspec
	ln -s ../../spec ../../reference ../../conformance $@/flightspec/
