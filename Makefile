# Each target installs what it needs into .venv.
PYTHON ?= python3
RKNN_VERSION ?= 2.3.2
BOARD_PYTHON ?= 3.11
BIN := .venv/bin
PIP := $(BIN)/pip install --quiet --disable-pip-version-check
TOOLKIT := .venv/.toolkit-$(RKNN_VERSION)

.PHONY: demo test test-slow test-system lint bench peers train export bundle

demo: .venv/.runtime
	mkdir -p build
	$(BIN)/focuslock focus --sim aerial --controller grbl --report build/demo.html
	@echo "The report is in build/demo.html"

test: $(TOOLKIT)
	OMP_NUM_THREADS=1 $(BIN)/pytest -n auto

test-slow: $(TOOLKIT)
	$(BIN)/pytest -m slow

test-system: $(TOOLKIT)
	$(if $(filter 0,$(shell id -u)),,sudo) sh -c \
	  'apt-get update -qq && apt-get install -qqy --no-install-recommends $$(cat tests/system/packages-*.txt)'
	$(BIN)/pytest -m system

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.bench
	$(BIN)/python -m benchmarks $(if $(ONLY),--only $(ONLY)) $(if $(RUNS),--runs $(RUNS)) \
	  $(if $(STACKS),--stacks "$(STACKS)") $(if $(CONFIG),--config "$(CONFIG)")

# astrafocus asks for the windowed OpenCV, which would overwrite the headless one.
peers: .venv/.bench
	$(PIP) -c constraints.txt astropy cabaret pandas 'photutils>=3' sqlite3worker statsmodels
	$(PIP) --no-deps astrafocus==0.1.5

# Keeping freed memory makes PyTorch much faster on a CPU.
train: export MALLOC_MMAP_MAX_ = 0
train: export MALLOC_TRIM_THRESHOLD_ = 8000000000
train: .venv/.dev
	$(BIN)/focuslock-train --network cnn --out build/train/cnn
	$(BIN)/focuslock-train --network edge --out build/train/edge

export: $(TOOLKIT)
	$(BIN)/focuslock-export $(MODEL) --out build

bundle: export
	$(BIN)/python packaging/bundle.py --python $(BOARD_PYTHON) --models build --out dist

.venv/.runtime: pyproject.toml
	$(PYTHON) -m venv .venv
	$(PIP) -e .
	touch $@

.venv/.bench: .venv/.runtime
	$(PIP) -c constraints.txt -e '.[bench]'
	touch $@

.venv/.dev: .venv/.runtime constraints.txt
	$(PIP) -c constraints.txt -e '.[bench,dev,genicam,train]' setuptools
	touch $@

# The toolkit's own pins are older than it needs, so its dependencies are named here.
$(TOOLKIT): .venv/.dev
	$(PIP) -c constraints.txt fast-histogram psutil ruamel.yaml
	$(PIP) --no-deps rknn-toolkit2==$(RKNN_VERSION)
	rm -f .venv/.toolkit-*
	touch $@
