PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --editable
EXTRAS := dev,envs,flower,ray,serve
MONTAGE := ../shared/data/wfformat/montage-chameleon-2mass-04d-001.json
SERVERS := ../shared/data/four-relay.toml

.PHONY: demo test

# The recorded Montage run where the public data lies beside the checkout, else the bundled example.
demo: .venv/.installed
	$(BIN)/edgewise plan $(if $(wildcard $(MONTAGE)),$(MONTAGE) --servers $(SERVERS))

test: .venv/.installed-extras
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest --numprocesses 2

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv

.venv/.installed: pyproject.toml | $(BIN)/uv
	$(INSTALL) .
	touch $@

.venv/.installed-extras: pyproject.toml | $(BIN)/uv
	$(INSTALL) ".[$(EXTRAS)]"
	touch $@ .venv/.installed
