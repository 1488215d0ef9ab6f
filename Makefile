PYTHON ?= python3
BIN := .venv/bin
INTERFACES := $(shell find ros_ws/src/skill_interfaces ros_ws/wheels -type f)

.PHONY: install demo test lint style types pytest format

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt $(INTERFACES)
	@$(PYTHON) -c 'import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 13))' || \
		{ echo "Python 3.11 or 3.12 is needed; try: make PYTHON=python3.12"; exit 2; }
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	@echo "Installing into .venv. This takes a few minutes, once."
	env -u ROS_DISTRO -u PYTHONPATH -u AMENT_PREFIX_PATH -u CMAKE_PREFIX_PATH \
		$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[all,dev]'
	touch $@

demo: install
	$(BIN)/skill-nodes demo

# mypy is slow and uses one core, so it runs beside the tests.
test: style
	$(MAKE) --no-print-directory --jobs 2 types pytest

lint: style types

style: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-logo

types: install
	nice $(BIN)/mypy

# Under PYTHONDONTWRITEBYTECODE, every node that a test starts would compile the package anew.
pytest: install
	$(BIN)/python -m compileall -q skill_nodes
	$(BIN)/pytest --numprocesses 2 --dist loadfile

format: install
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .
