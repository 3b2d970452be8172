# `make` runs the analyses and `make test` the tests. Both first build .venv from the lock.

PYTHON ?= python3
VENV := .venv/bin/python
INSTALL := $(VENV) -m pip install --quiet --disable-pip-version-check --constraint requirements.lock --editable

# The tests start hundreds of processes. Each would otherwise compile all that it imports.
unexport PYTHONDONTWRITEBYTECODE
PYTEST := -m pytest --numprocesses auto --maxprocesses 4 --dist loadfile
COMPILE := .venv/bin/uv pip compile pyproject.toml --no-header --no-annotate --quiet
PROJECT_LOCK := scripts/ratepool/project/template/ratepool.lock

.PHONY: all test test-lowest calibration lint lock

all: .venv/installed
	$(VENV) -m snakemake

test: .venv/installed-test
	OPENBLAS_NUM_THREADS=1 $(VENV) $(PYTEST) $(PYTEST_ARGS)

# The tests again, in an environment that has the lowest version of each dependency that pyproject.toml allows.
# The test libraries come second, so that none of them can raise a version.
test-lowest: .venv/installed-test
	rm -rf .venv/lowest
	.venv/bin/uv venv --quiet --python $(VENV) .venv/lowest
	$(COMPILE) --python $(VENV) --resolution lowest-direct --output-file .venv/lowest/versions.txt
	.venv/bin/uv pip install --quiet --python .venv/lowest --constraint .venv/lowest/versions.txt --editable ".[test]"
	OPENBLAS_NUM_THREADS=1 .venv/lowest/bin/python $(PYTEST) $(PYTEST_ARGS)

calibration: .venv/installed-test
	OPENBLAS_NUM_THREADS=1 $(VENV) -m pytest --numprocesses auto -m slow -rP tests/samplers/test_calibration.py

lint: .venv/installed-lint
	.venv/bin/ruff check
	.venv/bin/ruff format --check
	.venv/bin/snakefmt --check Snakefile scripts/ratepool/project/template/Snakefile
	.venv/bin/mypy
	.venv/bin/lint-imports

# Keeps the locked versions where it can. `make lock LOCK_ARGS=--upgrade` takes the newest.
# A new project's lock is the part of ours that running needs.
lock: | .venv/bin/uv
	$(COMPILE) --universal --python-version 3.11 --all-extras --output-file requirements.lock $(LOCK_ARGS)
	$(COMPILE) --universal --python-version 3.11 --constraint requirements.lock --upgrade --output-file $(PROJECT_LOCK)

.venv/installed: pyproject.toml requirements.lock | .venv/bin/pip
	@echo "Installing the locked packages into .venv"
	$(INSTALL) .
	touch $@

.venv/installed-%: pyproject.toml requirements.lock | .venv/bin/pip
	@echo "Installing the locked packages for '$*' into .venv"
	$(INSTALL) ".[$*]"
	touch .venv/installed $@

.venv/bin/uv: | .venv/bin/pip
	$(VENV) -m pip install --quiet uv

# Debian's python3 has no ensurepip without python3-venv. Its python3-pip serves too.
.venv/bin/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "ratepool needs Python 3.11 or later. Name one: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv || $(PYTHON) -m pip --python $(VENV) install --quiet pip
