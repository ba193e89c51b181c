# Each target sets up .venv first. README.md says what they do.
DEVICE ?= xc7z020
export PATH := $(CURDIR)/.venv/bin:$(PATH)
PYTHON := .venv/bin/python
READY := .venv/.ready

.PHONY: demo test regress lint bench synth setup clean
.DEFAULT_GOAL := demo

setup: $(READY)
$(READY): environment.yml pyproject.toml
	python3 ci/setup.py
	@touch $@

export IMAGE
demo: $(READY)
	@$(PYTHON) -m ci.demo

test: $(READY)
	OMP_NUM_THREADS=1 $(PYTHON) -m pytest -q -n auto

regress: $(READY)
	OMP_NUM_THREADS=1 $(PYTHON) -m pytest -q -n auto -m long

lint: $(READY)
	$(PYTHON) -m ruff check .
	$(PYTHON) -m ruff format --check .
	$(PYTHON) -m mypy
	lint-imports --no-cache --no-logo
	$(PYTHON) -m ci.lint_rtl

bench: $(READY)
	$(PYTHON) -m ci.bench $(if $(PEERS),--peers) $(NETWORKS)

synth: $(READY)
	$(PYTHON) -m ci.synth $(DEVICE)

clean:
	rm -rf build

include $(wildcard tb/*.mk constraints/*.mk)
