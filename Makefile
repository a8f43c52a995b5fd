PYTHON ?= python3
BIN := .venv/bin
NATIVE := $(shell find csrc sim -name '*.[ch]pp' -o -name '*.pyx' -o -name '*.pxi')
CPP := $(filter csrc/%,$(NATIVE))

.PHONY: demo test real-time faults bench lint format oldest-runtime packages aarch64

demo: .venv/built
	$(BIN)/aeroctl fly examples/aero.svg --robot flexible --mocap sim --beam nominal --condition gusty

test: .venv/tools .venv/built
	$(BIN)/pytest --numprocesses=logical --maxprocesses=4 --dist=worksteal

# Flights in real time, which need an idle computer. AEROCTL_PX4 adds those against PX4 SITL.
real-time: .venv/tools .venv/built
	$(BIN)/pytest -m real_time

# The manual's table of faults on a real PX4 SITL: make faults PX4=.../bin/px4
faults: .venv/tools .venv/built
	@test -x "$(PX4)" || { echo 'give PX4=BINARY, a PX4 SITL build' >&2; exit 1; }
	$(BIN)/python tests/benchmarks/faults.py "$(PX4)"

bench: .venv/tools .venv/built
	$(BIN)/pytest tests/benchmarks -o addopts=--import-mode=importlib \
		--benchmark-columns=median,mean,max --benchmark-sort=mean --benchmark-time-unit=us

# `test` runs on the newest ONNX Runtime. This is JetPack 6's.
oldest-runtime: .venv/tools .venv/built
	$(BIN)/pip install --quiet --upgrade --no-deps --target build/oldest 'onnxruntime==1.23.*'
	PYTHONPATH=build/oldest $(BIN)/pytest tests/export tests/csrc/test_planner.py

packages aarch64: .venv/built
	.ci/$@

# mypy and import-linter cannot follow an editable install's mapping of the sibling folders, so they
# read the layout that a wheel has.
lint: .venv/tools .venv/built
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/clang-format --dry-run --Werror $(CPP)
	rm -rf build/lint && mkdir -p build/lint
	cp -r aeroctl build/lint/ && cp -r sim export firmware_bridge build/lint/aeroctl/
	cd build/lint && ../../$(BIN)/mypy --config-file ../../pyproject.toml \
		--cache-dir ../../.mypy_cache -p aeroctl
	touch build/lint/aeroctl/_core.py build/lint/aeroctl/sim/physics/_inner.py  # the extensions
	cd build/lint && ../../$(BIN)/lint-imports --no-cache --config ../../pyproject.toml

format: .venv/tools
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .
	$(BIN)/clang-format -i $(CPP)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/built: pyproject.toml setup.py $(NATIVE) | $(BIN)/python
	$(BIN)/pip install --quiet --editable '.[sim,search]'
	touch $@

.venv/tools: requirements-dev.txt | $(BIN)/python
	$(BIN)/pip install --quiet --requirement requirements-dev.txt
	touch $@
