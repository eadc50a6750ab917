PYTHON ?= python$(file < .python-version)
BIN := .venv/bin
export PATH := $(CURDIR)/.venv/bin:$(CURDIR)/.tools/bin:$(PATH)
PYTEST := $(BIN)/pytest --numprocesses 2 --dist loadfile
from_conda_forge = ! command -v micromamba || micromamba $(if $(wildcard .tools/conda-meta),install,create) \
	--yes --quiet --override-channels --channel conda-forge --prefix "$(CURDIR)/.tools" $(1)

.PHONY: run test test-slow test-long test-cluster lint install tools cluster-tools pipelines

# MFEFNet is narrowed to a quarter of its width, so that it learns something in a minute on a CPU.
run: install
	$(BIN)/aerodet run --data demo --detectors scout-n,mfp-yolo,mfefnet --minutes 1 --set mfefnet:width=0.25
	@echo "(These commands need: source .venv/bin/activate)"

test: install tools
	$(PYTEST) -m "not slow and not cluster and not long"

test-slow: install tools
	$(PYTEST) -m "slow and not long"

test-long: install
	$(PYTEST) -m long --dist load

test-cluster: install cluster-tools
	AERODET_TEST_NAMESPACES=1 unshare --map-root-user --net --mount sh -c 'ip link set lo up && $(BIN)/pytest -m cluster'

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
	command -v minio || $(call from_conda_forge,minio-server)

cluster-tools: tools
	test -x .tools/bin/kube-apiserver || $(call from_conda_forge,kubernetes-server kubernetes-client etcd postgresql)

pipelines: install
	$(BIN)/python -m pipelines
