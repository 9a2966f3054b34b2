# Each target installs what it needs into .venv. PYTHON=python3.12 picks another interpreter.
VERSION := $(shell cat .python-version)
RKNN_VERSION ?= 2.3.2
BIN := .venv/bin
INSTALL := -m pip install --quiet --disable-pip-version-check
# Rockchip's libraries stop at this Python. Its converter has an environment of its own.
NPU_PYTHON := 3.12
CONVERTER := .venv/converter
TOOLKIT := $(CONVERTER)/.toolkit-$(RKNN_VERSION)

.PHONY: demo test test-board-python test-converter test-slow test-system lint bench peers train \
  export bundle always

demo: .venv/.runtime
	mkdir -p build
	$(BIN)/focuslock focus --sim aerial --controller grbl --report build/demo.html
	@echo "The report is in build/demo.html"

test: .venv/.dev
	OMP_NUM_THREADS=1 $(BIN)/pytest -n auto

# The runtime and the bridge, without PyTorch, on the Python that the board runs.
test-board-python: .venv-board/.dev
	OMP_NUM_THREADS=1 .venv-board/bin/pytest -n auto --ignore tests/export --ignore tests/models

test-converter: .venv/.dev $(TOOLKIT)
	OMP_NUM_THREADS=1 $(BIN)/pytest -n auto -m 'converter and not slow'

test-slow: .venv/.dev $(TOOLKIT)
	$(BIN)/pytest -m slow

test-system: .venv/.dev $(TOOLKIT)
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
	  $(if $(STACKS),--stacks "$(STACKS)") $(if $(CASES),--cases "$(CASES)") \
	  $(if $(CONFIG),--config "$(CONFIG)")

# astrafocus asks for the windowed OpenCV, which would overwrite the headless one.
peers: .venv/.bench
	$(BIN)/python $(INSTALL) astropy cabaret pandas 'photutils>=3' sqlite3worker statsmodels
	$(BIN)/python $(INSTALL) --no-deps astrafocus==0.1.5

# Keeping freed memory makes PyTorch much faster on a CPU.
train: export MALLOC_MMAP_MAX_ = 0
train: export MALLOC_TRIM_THRESHOLD_ = 8000000000
train: .venv/.dev
	$(BIN)/focuslock-train --network cnn --out build/train/cnn
	$(BIN)/focuslock-train --network edge --out build/train/edge

# A model of your own is checked against PyTorch. The tests do that for the shipped ones.
export: $(if $(MODEL),.venv/.dev) $(TOOLKIT)
	$(BIN)/focuslock-export $(MODEL) --out build

bundle: export
	$(BIN)/python packaging/bundle.py --models build --out dist

.venv/pyvenv.cfg: always
	@packaging/make-venv.sh .venv $(VERSION) $(PYTHON)

.venv/.runtime: .venv/pyvenv.cfg pyproject.toml
	$(BIN)/python $(INSTALL) -e .
	touch $@

.venv/.bench .venv/.export: .venv/.%: .venv/.runtime
	$(BIN)/python $(INSTALL) -e '.[$*]'
	touch $@

.venv/.dev: .venv/.runtime
	$(BIN)/python $(INSTALL) -e '.[bench,dev,export,genicam,train]'
	touch $@

.venv-board/pyvenv.cfg: always
	@packaging/make-venv.sh .venv-board $(NPU_PYTHON)

.venv-board/.dev: .venv-board/pyvenv.cfg pyproject.toml
	.venv-board/bin/python $(INSTALL) -e '.[bench,dev,genicam]'
	touch $@

# The toolkit imports PyTorch even to read ONNX. conda-forge's build leaves out 5 GB of CUDA.
$(CONVERTER)/.libraries: export/converter-requirements.txt .venv/pyvenv.cfg | .venv/.export
	$(BIN)/python packaging/conda_prefix.py $(CONVERTER) python=$(NPU_PYTHON) pip \
	  'pytorch 2.13.* cpu_generic*' 'setuptools<81'
	$(CONVERTER)/bin/python -I $(INSTALL) --root-user-action ignore -r $<
	touch $@

$(TOOLKIT): $(CONVERTER)/.libraries | .venv/.export
	$(CONVERTER)/bin/python -I $(INSTALL) --root-user-action ignore --no-deps \
	  rknn-toolkit2==$(RKNN_VERSION)
	rm -f $(CONVERTER)/.toolkit-*
	touch $@
