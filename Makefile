PYTHON ?= python3
VENV ?= .venv
PY := $(VENV)/bin/python
INSTALLED := $(VENV)/.installed

.PHONY: setup demo test lint wheel-check

setup: $(INSTALLED)

# With a sourced ROS 2, the environment has to see ROS's own Python packages.
# An old pip, such as Python 3.10's, discards some wheels of PyTorch's index over their spelling.
$(INSTALLED): pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 10))' \
		|| { echo "Python 3.10 or newer is needed: make PYTHON=/path/to/python3"; exit 1; }
	@$(PYTHON) -c 'import ensurepip' 2>/dev/null \
		|| { echo "Python's venv module is missing: sudo apt install python3-venv"; exit 1; }
	test -x $(PY) || $(PYTHON) -m venv $(if $(ROS_DISTRO),--system-site-packages) $(VENV)
	$(if $(TORCH_INDEX),$(PY) -m pip install --quiet --upgrade pip)
	$(if $(TORCH_INDEX),$(PY) -m pip install torch torchvision --index-url $(TORCH_INDEX))
	$(PY) -m pip install --quiet --editable '.[dev,ray]'
	touch $@

demo: setup
	$(VENV)/bin/ell run --scene house:1 --scene house:2

include ros.mk

test: setup
	$(ROS_RUN) $(PY) -m pytest $(PYTEST_ARGS)

lint: setup
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy
	$(VENV)/bin/lint-imports

wheel-check: setup
	VENV=$(VENV) tools/check_wheel.sh
