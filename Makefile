# Each target installs what it needs into .venv. Pass arguments as in: make run ARGS="ads.zip"
BIN := .venv/bin
REQUIREMENTS := pyproject.toml $(wildcard */requirements*.txt */*/requirements*.txt)

# The first allowed interpreter: .venv's own, the pinned version, any other. Override with PYTHON=...
CANDIDATES := $(BIN)/python python$(shell cat .python-version) python3 python3.15 python3.13 python
GET_VERSION := -c 'import sys; assert sys.version_info >= (3, 13); print(*sys.version_info[:2], sep=".")'
PYTHON ?= $(shell for name in $(CANDIDATES); do $$name $(GET_VERSION) >/dev/null 2>&1 && echo $$name && break; done)
VERSION := $(shell $(or $(PYTHON),false) $(GET_VERSION) 2>/dev/null)
VENV := .venv/python-$(or $(VERSION),$(error Python 3.13 or later was not found. Install it, or pass PYTHON=/path/to/python))

# The extra "encoder" needs ONNX Runtime, which has no build for Python 3.15.
COMMA := ,
EXTRAS := dev,spark$(if $(filter 3.13 3.14,$(VERSION)),$(COMMA)encoder)

.PHONY: run pack test test-all lint bench

run: $(VENV)-run
	$(BIN)/jobads run $(ARGS)

pack: $(VENV)-run
	$(BIN)/jobads pack $(ARGS)

test: lint
	$(BIN)/pytest -m "not slow" $(ARGS)

test-all: lint
	$(BIN)/pytest $(ARGS)

lint: $(VENV)-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy

bench: $(VENV)-dev
	$(BIN)/python -m benchmarks.speed $(ARGS)

# A .venv of another Python version is replaced.
$(VENV):
	test "$$($(BIN)/python $(GET_VERSION) 2>/dev/null)" = $(VERSION) || $(PYTHON) -m venv --clear .venv
	touch $@

$(VENV)-run: $(REQUIREMENTS) | $(VENV)
	$(BIN)/python -m pip install --editable .
	touch $@

$(VENV)-dev: $(REQUIREMENTS) | $(VENV)
	$(BIN)/python -m pip install --editable ".[$(EXTRAS)]"
	touch $@ $(VENV)-run
