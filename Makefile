PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready

.PHONY: book pdf test lab refresh lint bench clean

# These run several processes at once, so a library's idle threads must sleep instead of spinning.
book test: export OPENBLAS_THREAD_TIMEOUT = 4
book test: export OMP_WAIT_POLICY = passive

book: $(READY)
	$(BIN)/jupyter-book build . --all -W -n --keep-going

pdf: book
	$(BIN)/python -m tools.pdf

test: $(READY)
	$(BIN)/pytest --nbval -n auto --maxprocesses 4 --dist loadgroup --no-loadscope-reorder $(ARGS)

lab: $(READY)
	$(BIN)/jupyter-lab chapters $(ARGS)

refresh: $(READY)
	$(BIN)/python -m tools.refresh $(ARGS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: $(READY)
	$(BIN)/python -m benchmarks $(ARGS)

clean:
	rm -rf _build

# The last import builds matplotlib's font cache, whose notice would otherwise land in a chapter.
$(READY): requirements.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "mlbook needs Python 3.11 or later: make PYTHON=python3.11 ...")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet -r requirements.txt
	$(BIN)/python -c 'import matplotlib.font_manager'
	touch $@
