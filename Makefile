# Every target sets up what it needs in .venv.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint verify docs bench

demo: $(VENV)/.base
	$(BIN)/shapewright infer examples/unet.onnx
	$(BIN)/shapewright infer examples/classifier.pb --input 'image=[batch, h, w, 3]'

test: $(VENV)/.full
	$(BIN)/pytest -q -n auto --dist loadfile

lint: $(VENV)/.full
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/shapewright fmt --check rules

# Cases for each rule. A larger number searches longer.
EXAMPLES ?= 50

verify: $(VENV)/.full
	$(BIN)/shapewright verify --dialect tf --examples $(EXAMPLES) --jobs 2
	$(BIN)/shapewright verify --dialect onnx --examples $(EXAMPLES) --jobs 2
	GRAPHS=$$((10 * $(EXAMPLES))) $(BIN)/pytest -q tests/graphs

docs: $(VENV)/.full
	$(BIN)/shapewright verify --dialect tf --examples $(EXAMPLES) --jobs 2 --json > $(VENV)/tf.json
	$(BIN)/shapewright verify --dialect onnx --examples $(EXAMPLES) --jobs 2 --json > $(VENV)/onnx.json
	$(BIN)/python docs/generate.py $(VENV)/tf.json $(VENV)/onnx.json

bench: $(VENV)/.full
	$(BIN)/pip install -q -e '.[bench]'
	$(BIN)/python benchmarks/speed.py $(FOLDERS)
	$(BIN)/python benchmarks/scale.py

$(VENV)/.base: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install -q -e .
	touch $@

$(VENV)/.full: $(VENV)/.base
	$(BIN)/pip install -q -e '.[dev,tf-cpu,ort]'
	touch $@
