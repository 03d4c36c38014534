"""A damaged archive is an InputError, or a model like any other. DAMAGE scales the search."""

import json
import os
from pathlib import Path
from random import Random

import pytest

import shapewright
from damaging import NUMBERS
from dialects.torch.programs import edited, members, zipped
from dialects.torch.random_programs import archive, grow
from shapewright import InputError

ROUNDS = int(os.environ.get("DAMAGE", "20"))
TAGGER = (Path(__file__).parents[3] / "examples" / "tagger.pt2").read_bytes()
ODD_VALUES = (None, True, 0.5, "", "x", "\ud800", [], {}, [[]], {"as_int": -1}, {"as_none": True})

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture
def is_read(run, tmp_path):
    """Takes the bytes of a file through the commands, where any traceback fails the test."""

    def attempt(data):
        (path := tmp_path / "in.pt2").write_bytes(data)
        status = run("infer", path, "--nested").exit_code
        if status == 0:
            run("cost", path, "--json")
        return status != 2

    return attempt


def places(tree):
    """Each container in some JSON, with each of its keys."""
    for key in range(len(tree)) if type(tree) is list else tree if type(tree) is dict else ():
        yield tree, key
        yield from places(tree[key])


def damage(random, tree):
    found = list(places(tree))
    (container, key), (other, its_key) = random.choices(found, k=2)
    if random.random() < 0.2:
        del container[key]
    else:
        options = [random.choice(NUMBERS), random.choice(ODD_VALUES), other[its_key]]
        container[key] = json.loads(json.dumps(random.choice(options)))


def test_a_truncated_file_is_refused(tmp_path):
    for length in [1, 2, 4, *range(30, len(TAGGER), len(TAGGER) // 30)]:
        (path := tmp_path / "cut.pt2").write_bytes(TAGGER[:length])
        with pytest.raises(InputError, match=r"cut\.pt2: .*(truncated|no zip archive)"):
            shapewright.infer(path)


def test_changed_bytes(is_read):
    random, refused = Random(0), 0
    for _ in range(ROUNDS):
        data = bytearray(TAGGER)
        for _ in range(random.randint(1, 3)):
            # The directory of the members is at the end.
            data[-random.randint(1, random.choice([2000, len(data)]))] = random.randrange(256)
        refused += not is_read(data)
    assert 0.1 < refused / ROUNDS < 0.95


def test_changed_json(is_read):
    random, read = Random(0), 0
    contents = members(TAGGER)
    tables = sorted(name for name in contents if name.endswith(".json"))
    for name in random.choices(tables, [len(contents[name]) ** 0.5 for name in tables], k=ROUNDS):
        damage(random, tree := json.loads(contents[name]))
        read += is_read(zipped(contents | {name: json.dumps(tree)}))
    assert 0.2 < read / ROUNDS < 0.95


def test_changed_ops_and_subgraphs(is_read):
    random, ops, read = Random(0), sorted(shapewright.load_rules("torch")), 0

    def change(program):
        nodes = [node for node, key in places(program) if key == "target"]
        for node in random.choices(nodes, k=2) if nodes else ():
            node["target"] = random.choice(ops)
        if random.random() < 0.5:
            damage(random, program["graph_module"]["graph"])

    for _ in range(ROUNDS):
        read += is_read(edited(archive(grow(random)[0]), change))
    assert read > ROUNDS / 5


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda nodes: nodes.reverse(), r"in node 'linear_\d': nothing defines 'layer_norm_1'"),
        (lambda nodes: nodes.append(nodes[-1]), r"the value 'linear_\d' is defined twice"),
        (lambda nodes: nodes[2].pop("target"), "node 2 is malformed: 'target' is missing"),
    ],
)
def test_the_message_names_the_node(change, message):
    data = edited(TAGGER, lambda program: change(program["graph_module"]["graph"]["nodes"]))
    with pytest.raises(InputError, match=message):
        shapewright.infer(data)
