PYTHON ?= python3
BIN := .venv/bin

# llama-cpp-python is compiled as it installs. trustgap needs none of its image support.
export CMAKE_ARGS := -DLLAVA_BUILD=OFF $(CMAKE_ARGS)

.PHONY: install demo test mypy pytest
install: .venv/installed

demo: install
	$(BIN)/trustgap audit HuggingFaceTB/SmolLM2-135M-Instruct --limit 40

test: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(MAKE) --jobs 2 mypy pytest

mypy:
	$(BIN)/mypy

pytest:
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --constraint constraints.txt --editable .
	touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/pip install --constraint constraints.txt --editable ".[dev]"
	sh scripts/install_browser.sh
	sh scripts/install_servers.sh
	touch $@
