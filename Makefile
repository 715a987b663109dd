PYTHON ?= $(shell command -v python3.11 || command -v python3)
BIN := .venv/bin

.PHONY: install demo up test lint bench bench-quick bench-wide lock

install: .venv/installed

.venv/installed: requirements.txt pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	test -x $(BIN)/uv || $(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode -r requirements.txt
	$(BIN)/python -m compileall -q src
	touch $@

demo: install
	$(BIN)/lakemint demo --airflow

up: install
	$(BIN)/lakemint up .

# In three parts, each with new processes: Sail's SQL parser never frees its memory, about 12 MB for each small run.
# The longest files come first, so that both workers end together.
WITH_SERVERS := $(addprefix tests/,airflow compose retail databricks_runs page jobs serving azure_lake sources)
OF_PROMISES := $(addprefix tests/,properties parity public_data ledger)
PYTEST := $(BIN)/pytest -q -n 2 --dist loadgroup --no-loadscope-reorder

test: install
	$(PYTEST) $(addprefix --ignore ,$(WITH_SERVERS) $(OF_PROMISES))
	$(PYTEST) $(OF_PROMISES)
	$(PYTEST) $(WITH_SERVERS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# See docs/speed.md. Options go in ARGS, as in: make bench ARGS="--only night10"
bench: install
	$(BIN)/python -m benchmarks.targets $(ARGS)

bench-quick: install
	$(BIN)/python -m benchmarks.targets --quick $(ARGS)

bench-wide: install
	$(BIN)/python -m benchmarks.wide $(ARGS)

# requirements.txt is the one lock. It keeps its pins unless pyproject.toml rules them out.
lock:
	printf -- '-e .[spark,airflow,cluster,lineage,synapse,azure,databricks,sql,sftp,rest,kafka]' | $(BIN)/uv pip compile --quiet - --group dev \
		--universal --python-version 3.11 --no-annotate --custom-compile-command 'make lock' -o requirements.txt
