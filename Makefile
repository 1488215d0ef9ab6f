PYTHON ?= python3

# Which ROS 2's wheels to use, as in `make demo ROS=kilted`. Each has an environment of its own.
ROS := jazzy
ifeq ($(ROS),jazzy)
VENV := .venv
PACKAGES := --constraint constraints.txt --editable '.[all,dev]'
else ifeq ($(ROS),kilted)
VENV := .venv-kilted
PACKAGES := --constraint $(VENV)/constraints.txt --requirement requirements-kilted.txt \
	--editable '.[sim,train,view,lerobot,dev]'
else
$(error ROS must be jazzy or kilted, not "$(ROS)")
endif

BIN := $(VENV)/bin
AS_ROOT := $(if $(filter 0,$(shell id -u)),,sudo)
INTERFACES := $(shell find ros_ws/src/skill_interfaces ros_ws/wheels -type f)

.PHONY: install opengl demo test lint style types pytest format

install: $(VENV)/installed opengl

# Simulated cameras need OpenGL, which no wheel has. All else works without it.
opengl:
	@test -n "$$DISPLAY" || /sbin/ldconfig -p | grep --quiet libOSMesa || { \
		echo "There is no screen, so simulated cameras need the package libosmesa6. Installing it."; \
		$(AS_ROOT) sh -c 'apt-get update -qq && apt-get install -qq --no-install-recommends libosmesa6' \
		|| echo "That failed. Install OSMesa with your package manager before you use a camera."; }

$(VENV)/installed: pyproject.toml constraints.txt requirements-kilted.txt $(INTERFACES)
	@$(PYTHON) -c 'import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 13))' || \
		{ echo "Python 3.11 or 3.12 is needed; try: make PYTHON=python3.12"; exit 2; }
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	@echo "Installing into $(VENV). This takes a few minutes, once."
ifeq ($(ROS),kilted)
	grep --invert-match '^ros-' constraints.txt > $(VENV)/constraints.txt
endif
	env -u ROS_DISTRO -u PYTHONPATH -u AMENT_PREFIX_PATH -u CMAKE_PREFIX_PATH \
		SKILL_NODES_WHEELS=$(ROS) $(BIN)/pip install --quiet $(PACKAGES)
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

# Under PYTHONDONTWRITEBYTECODE, every worker and node would compile the sources anew.
# tests/scheduling.py says how the workers share the tests.
pytest: install
	env -u PYTHONDONTWRITEBYTECODE \
		$(BIN)/pytest --numprocesses 3 --dist loadgroup --no-loadscope-reorder

format: install
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .
