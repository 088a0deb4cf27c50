# The recipes of quickstart and setup need no POSIX shell, which make on Windows may lack.
ifeq ($(OS),Windows_NT)
PYTHON ?= python
BIN := .venv/Scripts
else
PYTHON ?= python3
BIN := .venv/bin
endif
PIP := $(wildcard $(BIN)/pip $(BIN)/pip.exe)
READY := .venv/.ready
RESEARCH := tests/openspiel tests/datasets
WEB := tests/web tests/browser
CORE := $(addprefix --ignore ,tests/accelerator $(WEB) $(RESEARCH))

# An existing .venv would silently stand in for the Python that was asked for.
ifeq ($(origin PYTHON) $(if $(PIP),exists),command line exists)
ifneq ($(shell $(PYTHON) -V),$(shell $(BIN)/python -V))
$(error .venv has another version than $(PYTHON). Delete .venv, and run this again)
endif
endif

.PHONY: quickstart test test-slow test-jax test-browser setup test-arena test-research test-install benchmarks notebooks

# Each quickstart trains in a folder of its own, so no run is ever overwritten.
quickstart: RUN := runs/$(shell $(PYTHON) -c "import time; print('{1:02}{2:02}-{3:02}{4:02}{5:02}'.format(*time.localtime()))")
quickstart: $(READY)
	$(BIN)/nimmt-train quickstart --run $(RUN)
	$(BIN)/nimmt arena $(RUN)/agent.npz heuristic greedy random highest lowest --deals 2000
	$(BIN)/nimmt arena $(RUN)/agent.npz --against greedy

test: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -q -n 2 --dist worksteal -m "not slow" $(CORE)

test-slow: $(READY)
	$(BIN)/pytest -q -n 2 --dist worksteal -m slow $(CORE)

# These spend most of their time compiling.
test-jax: $(READY)
	$(BIN)/pytest -q -n 2 --dist worksteal tests/accelerator

# The page's tests need Chromium and Firefox: on PATH, or named in CHROMIUM and FIREFOX.
test-browser: $(READY)
	$(BIN)/pytest -q -n 2 --dist worksteal $(WEB)

setup: $(READY)

$(READY): pyproject.toml constraints.txt
	$(if $(PIP),,$(PYTHON) -m venv .venv)
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	$(BIN)/python -c "import pathlib; pathlib.Path('$@').touch()"

test-arena: $(READY)
	$(BIN)/pytest -q integration/test_arena.py

test-research: $(READY)
	OMP_NUM_THREADS=1 $(BIN)/pytest -q -n 2 --dist worksteal \
		integration/test_research.py $(RESEARCH)

# Builds the wheel and runs the main job from it, outside the checkout.
test-install: $(READY)
	$(BIN)/pytest -q integration/test_install.py

benchmarks: $(READY)
	$(BIN)/python benchmarks/speed.py

notebooks: $(READY)
	PYTHONPATH=tests $(BIN)/python tests/project/test_notebooks.py

include integration/integration.mk
