PYTHON ?= python3
BIN = .venv/bin
TORCH = $(shell grep '^torch==' requirements-dev.txt)

demo: .venv/base.stamp
	$(BIN)/python scripts/make_scene.py demo/scene_20270101_213000.wav
	$(BIN)/earmark detect demo/scene_20270101_213000.wav --format table --report demo/report.html
	@echo "Open demo/report.html to see and hear these events."

test: .venv/dev.stamp
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/pytest

dev: .venv/dev.stamp

# The peers of the speed benchmarks get an environment of their own.
peers: .venv-peers/peers.stamp

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/base.stamp: pyproject.toml requirements-dev.txt | $(BIN)/python
	$(BIN)/pip install --quiet --constraint requirements-dev.txt --editable .
	touch $@

# On Linux a plain `torch` is a CUDA build of several GB. One that is already installed is left as it is.
.venv/dev.stamp: .venv/base.stamp
ifeq ($(shell uname),Linux)
	$(BIN)/pip show --quiet torch 2>/dev/null \
		|| $(BIN)/pip install --quiet $(TORCH)+cpu 2>/dev/null \
		|| $(BIN)/pip install --quiet $(TORCH)+cpu --extra-index-url https://download.pytorch.org/whl/cpu
endif
	$(BIN)/pip install --quiet --requirement requirements-dev.txt
	touch $@

.venv-peers/peers.stamp: benchmarks/requirements-peers.txt
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/pip install --quiet --requirement $<
	touch $@

.PHONY: demo test dev peers
