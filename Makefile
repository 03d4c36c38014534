# Every target sets up what it needs in .venv.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint verify verify-rules docs bench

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

DIALECTS ?= tf onnx torch tflite
# Cases for each rule, and whole graphs. Larger numbers search longer.
EXAMPLES ?= 50
RANDOM_GRAPHS ?= 2000
VERIFY = $(BIN)/shapewright verify --examples $(EXAMPLES) --jobs 2 --dialect

verify: verify-rules
	GRAPHS=$(RANDOM_GRAPHS) $(BIN)/pytest -q -n auto tests/graphs tests/dialects/*/test_random_graphs.py
	ARCHITECTURES=all OP_SAMPLES=16 $(BIN)/pytest -q -n auto tests/dialects/torch
	SIZE_TERMS=20000 PAGE_TERMS=20000 $(BIN)/pytest -q -s tests/sizes/test_proofs.py tests/page/test_arithmetic.py

verify-rules: $(VENV)/.full
	for dialect in $(DIALECTS); do $(VERIFY) $$dialect || exit; done

docs: $(VENV)/.full
	for dialect in $(DIALECTS); do $(VERIFY) $$dialect --json > $(VENV)/$$dialect.json || exit; done
	$(BIN)/python docs/generate.py $(DIALECTS:%=$(VENV)/%.json)

bench: $(VENV)/.full
	$(BIN)/pip install -q -e '.[bench]'
	$(BIN)/python benchmarks/speed.py $(FOLDERS)
	$(BIN)/python benchmarks/new_sizes.py $(FOLDERS)
	$(BIN)/python benchmarks/simplifying.py $(FOLDERS)
	$(BIN)/python benchmarks/exported_programs.py
	$(BIN)/python benchmarks/weights.py
	$(BIN)/python benchmarks/scale.py
	$(BIN)/python benchmarks/families.py

$(VENV)/.base: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install -q -e .
	touch $@

$(VENV)/.full: $(VENV)/.base
	$(BIN)/pip install -q -e '.[dev,tf-cpu,ort,litert]'
	touch $@
