"""What the dialect states of LiteRT is what the installed one has."""

import pytest
from ai_edge_litert import schema_py_generated as objects

import shapewright
from dialects.tflite.models import interpreter
from shapewright.dialects.tflite import schema, writer
from shapewright.dialects.tflite.building import ModelBuilder
from shapewright.dialects.tflite.operators import OPERATORS
from shapewright.facts.dtypes import DTYPES
from shapewright.verify import verify


def members(enumeration):
    return {code: name for name, code in vars(enumeration).items() if type(code) is int}


def test_the_schema_is_current():
    assert members(objects.BuiltinOperator) == schema.OPS
    assert members(objects.TensorType).keys() == schema.DTYPES.keys()
    assert set(schema.DTYPES.values()) <= DTYPES
    unions = {objects.BuiltinOptions: schema.OPTIONS, objects.BuiltinOptions2: schema.MORE_OPTIONS}
    for union, tables in unions.items():
        assert members(union) == {0: "NONE"} | {code: x.__name__ for code, x in tables.items()}
    for layout in (writer.MODEL, writer.SUBGRAPH, writer.TENSOR):
        defaults = vars(getattr(objects, f"{layout.name}T")()).values()
        assert [code == "o" for code in layout.fields] == [each is None for each in defaults]


def has_kernel(op):
    """The model only lists the op, so that none of its code runs."""
    builder = ModelBuilder()
    builder.subgraph()
    builder.code(op)
    try:
        return bool(interpreter(builder.serialized()))
    except ValueError:
        return False


def test_every_builtin_op_with_a_kernel_has_a_rule():
    rules = set(shapewright.load_rules("tflite"))
    builtin = set(schema.OPS.values()) - {"CUSTOM"}
    assert {op for op in builtin if has_kernel(op)} == rules & builtin
    assert rules == set(OPERATORS)


@pytest.mark.parametrize("wrong", [False, True])
def test_the_oracle(wrong, tmp_path):
    (tmp_path / "rule.shp").write_text(
        f"""dialect tflite
        override op MATRIX_DIAG(x: T[*batch, n]) -> (y: T[*batch, n, {"1" if wrong else "n"}])"""
    )
    [report] = verify(tmp_path / "rule.shp", examples=10)
    assert report.status == ("failed" if wrong else "passed")


def test_a_wrong_greatest_index_is_caught(tmp_path):
    (tmp_path / "rule.shp").write_text(
        """dialect tflite
        import "positions.shp"
        override op RANK(x: [*s]) -> (y: int32[] holds up_to(len(s) + 1))"""
    )
    [report] = verify(tmp_path / "rule.shp", examples=3)
    assert "the contents of output 0" in report.failures[0].message
