PYTHON ?= python3
BIN := .venv/bin
export PATH := $(CURDIR)/.venv/bin:$(CURDIR)/.tools/bin:$(PATH)

.PHONY: run test test-slow lint install tools pipelines

# MFEFNet is narrowed to a quarter of its width, so that it learns something in a minute on a CPU.
run: install
	$(BIN)/aerodet run --data demo --detectors scout-n,mfp-yolo,mfefnet --minutes 1 --set mfefnet:width=0.25
	@echo "(These commands need: source .venv/bin/activate)"

test: install tools
	$(BIN)/pytest -m "not slow"

test-slow: install
	$(BIN)/pytest -m slow

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: .venv/.installed

.venv/.installed: pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

# MinIO and a pretrained backbone for the tests. Where one cannot be had, the tests that need it are skipped.
tools: install
	$(BIN)/python -c "import huggingface_hub as hub; file = 'timm/resnet18.a1_in1k', 'model.safetensors'; \
		hub.try_to_load_from_cache(*file) or hub.hf_hub_download(*file)" || true
	command -v minio || ! command -v micromamba || \
		micromamba create --yes --quiet --override-channels --channel conda-forge --prefix "$(CURDIR)/.tools" minio-server

pipelines: install
	$(BIN)/python -m pipelines
