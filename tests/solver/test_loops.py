"""What loops and branches of either style give, exactly."""

import itertools
import random
import re

import pytest

from building import constant, function, node, placeholder, shape, solved, weights
from looping import appending, dataflow, functional, rows
from shapewright.graph import FunctionRef

both_styles = pytest.mark.parametrize("loop", [functional, dataflow])

INPUTS = [placeholder("x"), placeholder("y"), *rows("m", "y"), placeholder("fed", [], "int32")]
GROW = [weights("row", 1, 3), *appending("row")]
BROKEN = [weights("w", 7, 3), node("bad", "MatMul", "state", "w")]


def run(*parts, x="[n, 3]", y="[m, 3]"):
    return solved(*INPUTS, *parts, x=x, y=y)


def anonymous(result, name):
    return re.sub(r"_n\d+", "?", shape(result, name))


@both_styles
@pytest.mark.parametrize(("trips", "expected"), [(5, "n + 5"), (1, "n + 1"), (0, "n"), (-2, "n")])
def test_growth_over_a_constant_number_of_trips(loop, trips, expected):
    result = run(constant("trips", trips), *loop("out", "x", "trips", GROW))
    assert shape(result, "out") == f"[{expected}, 3]"
    assert not result.errors + result.warnings + result.requires


@both_styles
def test_growth_over_a_symbolic_number_of_trips(loop):
    assert shape(run(*loop("out", "x", "m", GROW)), "out") == "[m + n, 3]"


@both_styles
def test_growth_that_is_not_linear_is_unknown(loop):
    result = run(*loop("out", "x", "m", appending("state")), y="[m + 1, 3]")
    assert anonymous(result, "out") == "[2 * ?, 3]"


@both_styles
def test_growth_that_only_starts_linear_is_unknown(loop):
    capped = [
        *GROW,
        constant("first", [0, 0]),
        constant("most", [4, 3]),
        node("now", "Shape", "grown"),
    ]
    capped += [
        node("size", "Minimum", "now", "most"),
        node("cut", "Slice", "grown", "first", "size"),
    ]
    result = run(constant("trips", 9), *loop("out", "x", "trips", capped), x="[1, 3]")
    assert anonymous(result, "out") == "[min(? + 1, 4), 3]"


@both_styles
def test_a_test_on_the_size_counts_the_trips(loop):
    test = [*rows("size", "state"), node("short", "Less", "size", "limit")]
    result = run(constant("most", 7), *loop("out", "x", "most", GROW, test))
    assert shape(result, "out") == "[n + max(7 - n, 0), 3]"


@both_styles
def test_a_growing_rank_is_unknown(loop):
    body = [constant("axis", 0), node("deeper", "ExpandDims", "state", "axis")]
    assert run(*loop("out", "x", "fed", body))["out"].shape is None


def list_loop(loop, body, uses):
    return [
        constant("any", [-1, 64]),
        node("empty", "TensorListReserve", "any", "m", element_dtype="float32"),
        *loop("full", "empty", "m", body, uses=uses),
    ]


@both_styles
def test_a_stacked_list_has_the_trip_count(loop):
    body = [node("set", "TensorListSetItem", "state", "i", "x")]
    stack = node("out", "TensorListStack", "full", "any", element_dtype="float32")
    result = run(*list_loop(loop, body, ["x"]), stack, x="[batch, 64]", y="[seq]")
    assert shape(result, "out") == "[seq, batch, 64]"


@both_styles
def test_items_of_different_sizes_do_not_share_one(loop):
    body = [
        constant("width", 64),
        node("size", "Pack", "i", "width"),
        constant("zero", 0.0, "float32"),
    ]
    body += [
        node("item", "Fill", "size", "zero"),
        node("set", "TensorListSetItem", "state", "i", "item"),
    ]
    reads = [
        part
        for i, name in enumerate("ab")
        for part in (
            constant(f"at_{name}", i),
            node(name, "TensorListGetItem", "full", f"at_{name}", "any", element_dtype="float32"),
        )
    ]
    result = run(*list_loop(loop, body, []), *reads)
    assert anonymous(result, "a") == anonymous(result, "b") == "[?, 64]"
    assert result["a"].shape != result["b"].shape


@both_styles
def test_a_body_that_must_run_and_fails_is_an_error(loop):
    (error,) = run(*loop("out", "x", "m", BROKEN), y="[m + 1, 3]").errors
    assert error.op == "MatMul"


@both_styles
def test_a_body_that_may_run_and_fails_is_a_warning(loop):
    result = run(*loop("out", "x", "fed", BROKEN))
    assert not result.errors and [warning.op for warning in result.warnings] == ["MatMul"]
    assert shape(result, "out") == "[n, 3]"


@both_styles
def test_a_body_that_never_runs_raises_nothing(loop):
    result = run(constant("none", 0), *loop("out", "x", "none", BROKEN))
    assert not result.errors + result.warnings


@both_styles
@pytest.mark.parametrize(("limit", "requires"), [("m", ("n == 7",)), ("fed", ())])
def test_only_a_body_that_must_run_teaches(loop, limit, requires):
    body = [weights("w", 7, 7), node("product", "MatMul", "w", "state")]
    assert run(*loop("out", "x", limit, body), y="[m + 1, 3]").requires == requires


def sliced(begin, end, stride):
    def build(name, source):
        ends = {"begin": begin or 0, "end": end or 0, "stride": stride}
        bounds = [constant(f"{name}/{key}", [value]) for key, value in ends.items()]
        masks = {"begin_mask": int(begin is None), "end_mask": int(end is None)}
        return [*bounds, node(name, "StridedSlice", source, *[b.name for b in bounds], **masks)]

    return build, lambda size, _i, _m: len(range(size)[begin:end:stride])


def joined(other):
    def build(name, source):
        parts = (source, other or source, f"{name}/axis")
        return [constant(f"{name}/axis", 0), node(name, "ConcatV2", *parts)]

    return build


def first_rows(name, source):
    ends = [
        constant(f"{name}/zero", [0]),
        constant(f"{name}/one", [1]),
        node(f"{name}/i", "Pack", "i"),
    ]
    cut = node(name, "StridedSlice", source, f"{name}/zero", f"{name}/i", f"{name}/one")
    return [*ends, cut]


# Each step of a body, as nodes and as what it does to the number of rows on trip `i`.
STEPS = [
    sliced(1, None, 1),
    sliced(None, 3, 1),
    sliced(None, None, 2),
    sliced(-2, None, 1),
    (joined("y"), lambda size, _i, m: size + m),
    (joined("row"), lambda size, _i, _m: size + 1),
    (joined("row"), lambda size, _i, _m: size + 1),
    (joined(None), lambda size, _i, _m: 2 * size),
    (first_rows, lambda size, i, _m: min(size, i)),
]


@both_styles
@pytest.mark.parametrize("seed", range(60))
def test_random_loops_admit_their_simulation(loop, seed):
    draw = random.Random(seed)
    steps, offset = draw.choices(STEPS, k=draw.randint(1, 3)), draw.randint(-3, 2)
    body = [weights("row", 1, 3), node("start", "Identity", "state")]
    for number, (build, _) in enumerate(steps):
        body += build(f"step{number}", body[-1].name)
    count = [constant("offset", offset), node("trips", "AddV2", "m", "offset")]
    result = run(*count, *loop("out", "x", "trips", body, uses=["y"]))
    assert not result.errors + result.warnings + result.requires
    formula = shape(result, "out")
    unknowns = sorted(set(re.findall(r"_n\d+", formula)))
    for n, m in itertools.product([1, 2, 5], [1, 2, 3, 4]):
        size = n
        for i, (_, change) in itertools.product(range(m + offset), steps):
            size = change(size, i, m)
        guesses = itertools.product(range(2 * size + 9), repeat=len(unknowns))
        names = ({"n": n, "m": m, **dict(zip(unknowns, g, strict=True))} for g in guesses)
        assert any(eval(formula, each) == [size, 3] for each in names), (formula, n, m)


def branch(op, selector, *names):
    functions = [
        function("keep", ["state"], ["state"]),
        function("grow", ["state"], ["grown"], *GROW),
        function("broken", ["state"], ["bad"], *BROKEN),
    ]
    refs = list(map(FunctionRef, names))
    attrs = {"branches": refs} if op == "Case" else {"then_branch": refs[0], "else_branch": refs[1]}
    return [*functions, node("out", op, selector, "x", **attrs)]


def test_a_dead_branch_raises_no_error():
    result = run(*branch("If", "m", "grow", "broken"))
    assert shape(result, "out") == "[n + 1, 3]" and not result.errors + result.warnings


@pytest.mark.parametrize("op", ["If", "Case"])
def test_a_failure_under_an_undecided_branch_is_a_warning(op):
    result = run(*branch(op, "fed", "grow", "broken"))
    assert shape(result, "out") == "[n + 1, 3]" and not result.errors
    assert [warning.path for warning in result.warnings] == [("out", "bad")]


def test_a_warning_outlives_what_its_branch_implies_of_the_data():
    result = run(placeholder("flag", [], "bool"), *branch("If", "flag", "grow", "broken"))
    assert [warning.path for warning in result.warnings] == [("out", "bad")]


def test_a_failure_in_every_branch_is_an_error():
    assert run(*branch("Case", "fed", "broken", "broken")).errors


@pytest.mark.parametrize(
    ("index", "expected"), [(0, "n"), (2, "n + 1"), (9, "n + 1"), (-1, "n + 1")]
)
def test_an_index_picks_its_branch_or_the_last(index, expected):
    result = run(constant("index", index), *branch("Case", "index", "keep", "broken", "grow"))
    assert shape(result, "out") == f"[{expected}, 3]" and not result.errors + result.warnings
