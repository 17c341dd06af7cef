# ONNX Runtime and LiteRT have no build for a later Python than the one in .python-version.
PYTHON_VERSION := $(shell cat .python-version)
PYTHON ?= python$(PYTHON_VERSION)
# On Linux, PyPI's PyTorch is a CUDA build of several GB. Set this empty to take that one.
CPU_TORCH_INDEX ?= https://download.pytorch.org/whl/cpu

BIN = .venv/bin
INSTALL = $(BIN)/uv pip install --quiet --python
pinned = $(shell grep '^$(1)==' requirements-dev.txt)

# uv compiles nothing as it installs. Without bytecode, each program that a test starts would compile its imports anew.
unexport PYTHONDONTWRITEBYTECODE

demo: .venv/base.stamp
	$(BIN)/python -m scripts.make_street demo/street
	$(BIN)/earmark detect demo/street --store demo/site.db -o demo/events.csv
	$(BIN)/earmark diary demo/site.db --format table
	$(BIN)/earmark review demo/site.db --report demo/report.html $(if $(MAKE_TERMOUT),--open)
	@echo "To play any moment and correct the events, run: $(BIN)/earmark review demo/site.db --open"

test: .venv/dev.stamp
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/pytest

dev: .venv/dev.stamp

# The peers of the speed benchmarks get an environment of their own.
peers: .venv-peers/peers.stamp

# An environment of another Python is made anew.
.venv/uv.stamp: .python-version
	@$(PYTHON) -c '' || { echo "earmark needs Python $(PYTHON_VERSION). Install it, or run make PYTHON=/path/to/it" >&2; exit 1; }
	grep -qs '^version = $(PYTHON_VERSION)\.' .venv/pyvenv.cfg || $(PYTHON) -m venv --clear .venv
	$(BIN)/pip install --quiet --disable-pip-version-check $(call pinned,uv)
	touch $@

.venv/base.stamp: .venv/uv.stamp pyproject.toml requirements-dev.txt
	$(INSTALL) .venv --constraints requirements-dev.txt --editable '.[review]'
	touch $@

.venv/dev.stamp: .venv/base.stamp
ifeq ($(if $(CPU_TORCH_INDEX),$(shell uname)),Linux)
	$(INSTALL) .venv --no-deps --default-index $(CPU_TORCH_INDEX) $(call pinned,torch) 2>/dev/null \
		|| echo "PyTorch's CPU build cannot be had from $(CPU_TORCH_INDEX), so PyPI's larger one is installed."
endif
	$(INSTALL) .venv --requirements requirements-dev.txt
	touch $@

.venv-peers/peers.stamp: benchmarks/requirements-peers.txt .venv/uv.stamp
	$(PYTHON) -m venv --clear --without-pip .venv-peers
	$(INSTALL) .venv-peers --compile-bytecode --requirements $<
	touch $@

.PHONY: demo test dev peers
