PYTHON ?= python3

# Which ROS 2's wheels to use, as in `make demo ROS=kilted`. Each has an environment of its own.
ROS := jazzy
# What `make install` adds, as in `make install EXTRAS=view,ray`.
EXTRAS := all,dev
# PyPI's torch includes CUDA and takes several GB.
TORCH_INDEX := https://download.pytorch.org/whl/cpu

ifeq ($(ROS),jazzy)
VENV := .venv
else ifeq ($(ROS),kilted)
VENV := .venv-kilted
else
$(error ROS must be jazzy or kilted, not "$(ROS)")
endif

BIN := $(VENV)/bin
AS_ROOT := $(if $(filter 0,$(shell id -u)),,sudo)
INTERFACES := $(shell find ros_ws/src/skill_interfaces ros_ws/wheels -type f)
PIP_INSTALL := env -u ROS_DISTRO -u PYTHONPATH -u AMENT_PREFIX_PATH -u CMAKE_PREFIX_PATH \
	SKILL_NODES_WHEELS=$(ROS) flock $(VENV) \
	$(BIN)/pip install --quiet --constraint $(VENV)/constraints.txt

# A file for each extra lists its packages once they are installed. They are added apart from the
# project, because pip would compile the ROS interfaces again each time.
comma := ,
extras = $(patsubst %,$(VENV)/extras/%.txt,$(patsubst all,sim ros train view lerobot,$(1)))

.PHONY: install opengl demo test lint style types pytest format

install: $(call extras,$(subst $(comma), ,$(EXTRAS))) opengl

demo: $(call extras,sim ros train)
	$(BIN)/skill-nodes demo

# Simulated cameras need OpenGL, which no wheel has. All else works without it.
opengl:
	@test -n "$$DISPLAY" || /sbin/ldconfig -p | grep --quiet libOSMesa || { \
		echo "There is no screen, so simulated cameras need the package libosmesa6. Installing it."; \
		$(AS_ROOT) sh -c 'apt-get update -qq && apt-get install -qq --no-install-recommends libosmesa6' \
		|| echo "That failed. Install OSMesa with your package manager before you use a camera."; }

$(VENV)/installed: pyproject.toml constraints.txt requirements-kilted.txt $(INTERFACES)
	@$(PYTHON) -c 'import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 13))' || \
		{ echo "The ROS 2 wheels need Python 3.11 or 3.12; try: make PYTHON=python3.12"; exit 2; }
	@test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	@echo "Installing into $(VENV). This takes a few minutes, once."
	@sed '$(if $(filter kilted,$(ROS)),/^ros-/d)' constraints.txt > $(VENV)/constraints.txt
	@$(PIP_INSTALL) --editable .
	@mkdir -p $(VENV)/extras
	@touch $@

$(VENV)/extras/%.txt: $(VENV)/installed
	@$(BIN)/python -c 'import tomllib; \
		extras = tomllib.load(open("pyproject.toml", "rb"))["project"]["optional-dependencies"]; \
		"$*" in extras or exit("There is no extra $*; choose from " + ", ".join(extras)); \
		print(*extras["$*"], sep="\n")' > $@.new
	@echo "Adding the extra $*."
	@$(PIP_INSTALL) --requirement $@.new
	@mv $@.new $@

.venv-kilted/extras/ros.txt: .venv-kilted/installed
	@echo "Adding the wheels of Kilted."
	@$(PIP_INSTALL) --requirement requirements-kilted.txt
	@cp requirements-kilted.txt $@

# A torch that is installed already, or that pip finds on disk, is kept.
$(call extras,train dev): $(VENV)/torch
$(VENV)/torch: $(VENV)/installed
	@echo "Adding torch."
	@$(PIP_INSTALL) --no-deps --no-index torch 2>/dev/null \
		|| $(PIP_INSTALL) --no-deps --retries 1 --index-url $(TORCH_INDEX) torch \
		|| echo "$(TORCH_INDEX) gave no torch, so it will come from PyPI, with CUDA."
	@touch $@

# mypy is slow and uses one core, so it runs beside the tests.
test: style
	$(MAKE) --no-print-directory --jobs 2 types pytest

lint: style types

style: $(call extras,all dev)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-logo

types: $(call extras,all dev)
	nice $(BIN)/mypy

# Under PYTHONDONTWRITEBYTECODE, every worker and node would compile the sources anew.
# Compiling them first saves each worker doing so. tests/scheduling.py says how they share the tests.
# A busy machine can still hold up a test in real time, so those alone get a second run, by themselves.
pytest: $(call extras,all dev) opengl
	$(BIN)/python -m compileall -q skill_nodes
	env -u PYTHONDONTWRITEBYTECODE \
		$(BIN)/pytest --numprocesses 3 --dist loadgroup --no-loadscope-reorder \
		|| { test $$? = 1 && $(BIN)/pytest --last-failed --second-chance; }

format: $(call extras,all dev)
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .
