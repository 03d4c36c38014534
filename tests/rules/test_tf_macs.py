"""The multiply-adds that TensorFlow's rules declare, against counts made by hand."""

import pytest

from building import constant, model, node, placeholder
from shapewright.facts import UNKNOWN
from shapewright.language import load_rules
from shapewright.solver import Task

SAME = {"strides": [1, 2, 2, 1], "padding": "SAME"}
LSTM = [[2, 5], [2, 5], [8, 20], [5], [5], [5], [20]]


@pytest.mark.parametrize(
    ("op", "inputs", "attrs", "macs"),
    [
        ("MatMul", [[3, 2], [3, 5]], {"transpose_a": True}, 2 * 5 * 3),
        ("BatchMatMulV2", [[7, 1, 3, 2], [4, 3, 5]], {"adj_x": True}, 7 * 4 * 2 * 5 * 3),
        ("Einsum", [[7, 1, 2, 3], [4, 3, 5]], {"equation": "...ab,...bc->...ac"}, 7 * 4 * 30),
        ("Einsum", [[2, 3, 4], [3, 4, 5]], {"equation": "abc,bcd->ad"}, 2 * 5 * 12),
        ("Einsum", [[2, 3]], {"equation": "ab->ba"}, 0),
        ("Conv2D", [[1, 8, 8, 6], [3, 3, 2, 9]], SAME, 4 * 4 * 9 * 18),
        ("DepthwiseConv2dNative", [[1, 8, 8, 6], [3, 3, 6, 2]], SAME, 4 * 4 * 12 * 9),
        ("Conv2DBackpropInput", [(1, 8, 8, 2), [3, 3, 2, 9], [1, 4, 4, 9]], SAME, 4 * 4 * 9 * 18),
        ("Conv2DBackpropFilter", [[1, 8, 8, 2], (3, 3, 2, 9), [1, 4, 4, 9]], SAME, 4 * 4 * 9 * 18),
        ("LSTMBlockCell", [[2, 3], *LSTM], {}, 2 * 20 * 8),
        ("GRUBlockCell", [[2, 3], [2, 5], [8, 10], [8, 5], [10], [5]], {}, 2 * 15 * 8),
        ("SparseTensorDenseMatMul", [[6, 2], [6], (9, 4), [4, 3]], {}, 6 * 3),
        ("Cholesky", [[3, 3]], {}, UNKNOWN),
        ("Relu", [[3, 3]], {}, None),
    ],
)
def test_macs(op, inputs, attrs, macs):
    """A list stands for an input of that shape, and a tuple for a constant."""
    sources = [
        placeholder(f"x{i}", given) if type(given) is list else constant(f"x{i}", list(given))
        for i, given in enumerate(inputs)
    ]
    subject = node("y", op, *[source.name for source in sources], **attrs)
    scope = Task(model(*sources, subject), load_rules("tf")).solve()
    assert scope.declared(subject, "macs") == macs
