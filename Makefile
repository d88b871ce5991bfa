PYTHON ?= python3
BIN := .venv/bin

# pip leaves an editable package uncompiled, which slows its first start, and lets any folder named
# `yoker`, such as this checkout seen from above, hide it from an import.
FINISH_INSTALL = $(BIN)/python -m compileall -q core yoker_tui themes && \
	echo "$$PWD/core" >"$$(echo .venv/lib/python*/site-packages)/yoker-core.pth"

.PHONY: run demo test check snapshots screenshot bench eval

run: .venv/installed .venv/tried-local
	@$(BIN)/yoker $(ARGS)

demo: .venv/installed
	@$(BIN)/yoker --demo

test: .venv/installed-dev
	$(BIN)/pytest -q -n auto --dist worksteal $(ARGS)

check: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

snapshots: .venv/installed-dev
	$(BIN)/pytest -q tests/tui/test_*snapshots.py --snapshot-update

bench: .venv/installed-dev
	for script in tests/benchmarks/*.py; do echo "$$script"; $(BIN)/python $$script || exit; echo; done

eval: .venv/installed
	@$(BIN)/python eval/run.py --model "$(MODEL)" $(ARGS)

screenshot: .venv/installed
	$(BIN)/python docs/screenshot.py

# Not bin/python, which is left behind when venv fails, as on a Debian without python3-venv.
# After a Ctrl+C, pip's record may be there without its command, and venv would not put that right.
$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and \
		"Yoker needs Python 3.11 or newer. Name one: make run PYTHON=python3.12")'
	@echo "Installing into .venv. The first time takes about a minute." >&2
	@rm -rf .venv/lib/python*/site-packages/pip-*.dist-info
	$(PYTHON) -m venv .venv

# Without --use-pep517, the pip of Debian 12 greets a new user with a warning about dkimpy.
.venv/installed: pyproject.toml | $(BIN)/pip
	$(BIN)/python -m pip install -q --disable-pip-version-check --use-pep517 -e .
	@$(FINISH_INSTALL)
	@touch $@

# Yoker runs without the built-in engine, so a platform with no wheel for it compiles nothing.
.venv/tried-local: .venv/installed
	@$(BIN)/python -m pip install -q --only-binary xllamacpp -e '.[local]' >$@.log 2>&1 || \
		echo "The built-in engine (--local) could not be installed; all else works. See $@.log" >&2
	@touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/python -m pip install -q --disable-pip-version-check --use-pep517 -e '.[dev]'
	@$(FINISH_INSTALL)
	@touch $@
