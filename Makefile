PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready
# The tests start many processes. Without stored bytecode, each would compile all that it imports.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: setup demo test lint real-server

setup: $(READY)

$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	.ci/cpu-torch $(BIN)/python
	$(BIN)/pip install --quiet $(PIP_OPTIONS) --constraint constraints.txt --editable '.[dev]'
	touch $@

demo: $(READY)
	$(BIN)/fairgate demo

# Four processes keep two cores busy, as the tests often wait for their servers.
test: $(READY)
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --numprocesses 4 --dist loadfile

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# make real-server DATA=data/ml-100k URL=http://127.0.0.1:8000/v1 [KEY=…] [MODEL=…]
real-server: $(READY)
	$(if $(and $(DATA),$(URL)),,$(error give DATA, a prepared folder, and URL, an OpenAI-compatible server))
	@$(BIN)/python -m benchmarks.real_server '$(DATA)' '$(URL)' --key '$(KEY)' --model '$(MODEL)'
