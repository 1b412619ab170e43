PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip install --constraint constraints.txt

# `make study TORCH=cpu` takes torch from here. On Linux, PyPI's torch brings gigabytes of CUDA.
TORCH_CPU_INDEX ?= https://download.pytorch.org/whl/cpu

# Written so that any Python can run it, however old.
CHECK_VERSION := import sys; sys.exit(None if (3, 11) <= sys.version_info[:2] <= (3, 14) else \
	"depthsep needs Python 3.11 to 3.14, not %d.%d. Name one, as in: make PYTHON=python3.12" \
	% sys.version_info[:2])

# What an install is made from. The last holds the version.
METADATA := pyproject.toml constraints.txt depthsep/__init__.py

.PHONY: study test test-quick lint install dev venv torch

study: install
	$(BIN)/python study/run.py $(ARGS)

# WRAP goes in front of pytest, for example to run it in a network namespace.
test: dev
	$(WRAP) $(BIN)/pytest -n 2 --dist worksteal $(ARGS)

# For the edit loop: leaves out the tests that start Ray or take seconds.
test-quick: dev
	$(WRAP) $(BIN)/pytest -n 2 --dist worksteal -m 'not ray and not slow' $(ARGS)

lint: dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: $(VENV)/.installed
dev: $(VENV)/.installed-dev

# Keeps an environment that works. One that does not is moved aside, as it may be the user's own.
venv:
	@$(BIN)/python -c 'import pip; $(CHECK_VERSION)' 2>/dev/null && exit; \
	$(PYTHON) -c '$(CHECK_VERSION)' || exit; \
	if [ -e $(VENV) ]; then echo "Moving an unusable $(VENV) to $(VENV).$$$$"; mv $(VENV) $(VENV).$$$$; fi; \
	$(PYTHON) -m venv $(VENV) || { rm -rf $(VENV); exit 1; }

torch: venv
ifeq ($(TORCH),cpu)
	$(PIP) --index-url $(TORCH_CPU_INDEX) torch
else
	@[ "$$(uname)" != Linux ] || $(BIN)/python -m pip show --quiet torch 2>/dev/null || \
	echo "On Linux, torch from PyPI brings about 3 GB of CUDA. With no NVIDIA GPU, add TORCH=cpu."
endif

$(VENV)/.installed: $(METADATA)
	@$(MAKE) --no-print-directory torch
	$(PIP) --editable .
	@touch $@

$(VENV)/.installed-dev: $(METADATA)
	@$(MAKE) --no-print-directory torch
	$(PIP) --editable '.[dev]'
	@touch $@ $(VENV)/.installed
