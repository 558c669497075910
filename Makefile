# Each target does its own set-up, into .venv.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --constraint constraints.txt --editable
NO_LLM := The model library did not install (see above). It needs the network and a C++ compiler (on Debian: apt install build-essential)

.PHONY: demo test lint llm

demo: .venv/.base
	$(BIN)/waypost demo --part mail
	@echo; echo "Next is the agent. Its library is compiled once, which takes some minutes."
	@if $(MAKE) --no-print-directory llm; then $(BIN)/waypost demo --part agent; \
	else echo "Could not play the agent's part. $(NO_LLM); then run make demo again."; fi

test: .venv/.dev
	@$(MAKE) --no-print-directory llm || echo "Skipping the model's tests. $(NO_LLM)."
# More workers than a small machine has cores, since many tests wait on real radios' timing.
	$(BIN)/python -m pytest --numprocesses 4 --dist loadgroup

lint: .venv/.dev llm
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
# mypy cannot follow the mapping from folders to packages, so it gets them as links.
	rm -rf .venv/typed && mkdir -p .venv/typed/waypost
	ln -s $(addprefix ../../../,tools daemon microapps providers mesh) .venv/typed/waypost
	ln -s ../../../firmware-profiles .venv/typed/waypost/profiles
	cd .venv/typed && ../bin/mypy --config-file ../../pyproject.toml --cache-dir ../mypy \
		$(addprefix -p waypost.,tools daemon microapps providers mesh profiles)

llm: .venv/.llm

.venv/.base: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Waypost needs Python 3.11 or later; try: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(INSTALL) . --quiet
	$(BIN)/python -m compileall -q tools daemon microapps providers mesh firmware-profiles
	@touch $@

.venv/.dev: .venv/.base
	$(INSTALL) '.[dev]' --quiet
	@touch $@

.venv/.llm: .venv/.base
	$(INSTALL) '.[llm]'
	@touch $@
