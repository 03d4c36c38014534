"""A damaged file is an InputError, or a model like any other. DAMAGE scales the search."""

import os
import struct
from random import Random

import pytest

import shapewright
from damaging import NUMBERS
from dialects.tflite.models import classifier, stateful, with_buffers_outside
from shapewright.dialects.tflite.operators import OPERATORS
from shapewright.errors import InputError

ROUNDS = int(os.environ.get("DAMAGE", "80"))
MODELS = {"classifier": classifier, "stateful": stateful}


@pytest.fixture
def is_read(run, tmp_path):
    """Takes the bytes of a file through the commands, where any traceback fails the test."""

    def attempt(data):
        (path := tmp_path / "in.tflite").write_bytes(data)
        if run("infer", path, "--nested").exit_code == 2:
            return False
        run("annotate", path, "-o", tmp_path / "out.tflite", "--json")
        return True

    return attempt


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("save", [lambda model: model.serialized(), with_buffers_outside])
def test_a_truncated_file_is_refused(name, save, tmp_path):
    data, path = save(MODELS[name]()), tmp_path / "cut.tflite"
    for length in [*range(1, 12), *range(12, len(data) - 8, len(data) // 40)]:
        path.write_bytes(data[:length])
        with pytest.raises(InputError, match=r"cut\.tflite: .*(truncated|lacks the mark)"):
            shapewright.infer(path)


@pytest.mark.parametrize("name", MODELS)
def test_changed_bytes(name, is_read):
    original, random, refused = MODELS[name]().serialized(), Random(name), 0
    for _ in range(ROUNDS):
        data = bytearray(original)
        for _ in range(random.randint(1, 3)):
            at = random.randrange(len(data) - 4)
            if random.random() < 0.5:
                data[at] = random.randrange(256)
            else:
                struct.pack_into("<I", data, at & ~3, random.choice(NUMBERS) % 2**32)
        refused += not is_read(data)
    assert 0.1 < refused / ROUNDS < 0.9


@pytest.mark.parametrize("name", MODELS)
def test_changed_ops_and_wiring(name, is_read):
    random, read = Random(name), 0
    for _ in range(ROUNDS):
        builder = MODELS[name]()
        graph = random.choice(builder.model.subgraphs)
        operator, count = random.choice(graph.operators), len(graph.tensors)
        if random.random() < 0.7:
            operator.opcodeIndex = builder.code(random.choice(sorted(OPERATORS)))
        ports = random.choice([operator.inputs, operator.inputs, operator.outputs, graph.outputs])
        at = random.randint(0, len(ports))
        ports[at : at + 1] = random.choices(range(-2, count + 1), k=random.randint(0, 2))
        read += is_read(builder.serialized())
    assert read > ROUNDS / 5


def test_a_tensor_that_is_read_too_early_or_defined_twice():
    builder = classifier()
    operators = builder.model.subgraphs[0].operators
    operators.append(operators[0])
    with pytest.raises(InputError, match="the tensor 'conv' is defined twice"):
        shapewright.infer(builder.serialized())
    del operators[0]
    with pytest.raises(InputError, match="in RESHAPE 'flat': it reads 'conv' before that is"):
        shapewright.infer(builder.serialized())
