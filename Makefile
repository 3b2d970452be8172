# `make` runs the analyses and `make test` the tests. Both first build .venv from the lock.

VERSION := $(shell cat .python-version)
PYTHON ?= python$(VERSION)
VENV := .venv/bin/python
INSTALL := $(VENV) -m pip install --quiet --disable-pip-version-check --constraint requirements.lock --editable

# The tests start hundreds of processes. Each would otherwise compile all that it imports.
unexport PYTHONDONTWRITEBYTECODE
PYTEST := -m pytest --numprocesses auto --maxprocesses 4 --dist loadfile
COMPILE := .venv/bin/uv pip compile pyproject.toml --universal --python-version $(VERSION) --no-header --no-annotate --quiet
PROJECT_LOCK := scripts/ratepool/project/template/ratepool.lock

.PHONY: all test calibration lint lock

all: .venv/installed
	.venv/bin/ratepool run

test: .venv/installed-test
	OPENBLAS_NUM_THREADS=1 $(VENV) $(PYTEST) $(PYTEST_ARGS)

calibration: .venv/installed-test
	OPENBLAS_NUM_THREADS=1 $(VENV) -m pytest --numprocesses auto -m slow -rP tests/*/test_*calibration.py

lint: .venv/installed-lint
	.venv/bin/ruff check
	.venv/bin/ruff format --check
	.venv/bin/snakefmt --check Snakefile scripts/ratepool/project/template/Snakefile
	.venv/bin/mypy
	.venv/bin/lint-imports

# Keeps the locked versions where it can. `make lock LOCK_ARGS=--upgrade` takes the newest.
# A new project's lock is the part of ours that running needs.
lock: | .venv/bin/uv
	$(COMPILE) --all-extras --output-file requirements.lock $(LOCK_ARGS)
	$(COMPILE) --constraint requirements.lock --upgrade --output-file $(PROJECT_LOCK)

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
	@$(PYTHON) -c '' || { echo "ratepool needs Python $(VERSION). Install it, or name it: make PYTHON=path/to/python"; exit 1; }
	$(PYTHON) -m venv .venv || $(PYTHON) -m pip --python $(VENV) install --quiet pip
