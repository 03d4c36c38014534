"""Files that cannot be read, and what reading one imports."""

import subprocess
import sys

import onnx
import pytest
from tensorboard.compat.proto.graph_pb2 import GraphDef

from shapewright.errors import InputError
from shapewright.formats import read_model

TEXT = '# A graph.\nnode {\n\tname: "é"\n\top: "NoOp"\n}'


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("m.pb", b"", "empty"),
        ("m.pb", b"\x0a\x20\x0a\x01x", "not a valid GraphDef: truncated"),
        ("m.onnx", b"\x08\x08", "no graph"),
        ("m.onnx", b"<html>", "not a valid ModelProto"),
        ("m.meta", b"\x0a\x00", "no nodes"),
        ("saved_model.pb", b"\x08\x01", "holds no graph"),
        ("m.pbtxt", b"node {\n nam: 1 }", "2:2.*nam"),
        ("m.pbtxt", b"\xff\xfe", "not UTF-8"),
        ("m.pbtxt", b"node { attr { value {" + b"func { attr { value {" * 999, "not a valid"),
        ("m.json", b"[1]", "JSON"),
        ("m.json", b"3", "JSON"),
        ("m.onnxtxt", b"g (float x", "not valid ONNX text"),
        ("m.onnxtxt", b"g (" + b"seq(" * 10**5, "nested more than"),
        ("m.onnx", b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        ("m.pb", b"\x89HDF\r\n\x1a\n", "model.export"),
        ("m.keras", b"PK\x03\x04....metadata.json", "model.export"),
        ("m.pb", b"\x1c\0\0\0TFL3", "truncated or damaged"),
        ("m.tflite", b"\x89HDF\r\n\x1a\n", "model.export"),
    ],
    ids=lambda each: repr(each)[:24],
)
def test_refusals(tmp_path, name, data, message):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(InputError, match=f"{name}: .*{message}"):
        read_model(tmp_path / name)


def test_no_model_at_all(tmp_path):
    with pytest.raises(InputError, match=r"absent\.pb: no such file"):
        read_model(tmp_path / "absent.pb")
    with pytest.raises(InputError, match="not a SavedModel"):
        read_model(tmp_path)
    with pytest.raises(InputError, match="not a dict"):
        read_model({})


def test_text_from_any_editor(tmp_path):
    (tmp_path / "m.pbtxt").write_bytes(TEXT.replace("\n", "\r\n").encode("utf-8-sig"))
    assert list(read_model(tmp_path / "m.pbtxt").graph.nodes) == ["é"]


def test_reading_imports_nothing_heavy(tmp_path):
    (tmp_path / "m.pb").write_bytes(GraphDef(node=[{"name": "n", "op": "A"}]).SerializeToString())
    onnx.save(onnx.helper.make_model(onnx.GraphProto(name="g")), tmp_path / "m.onnx")
    script = """if True:
        import sys
        from shapewright.formats import read_model
        read_model("m.pb"), read_model("m.onnx")
        print(sorted({"numpy", "onnx", "tensorflow"} & set(sys.modules)))
        import onnx
        print(read_model(onnx.load("m.onnx")).dialect)"""
    output = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert output.split() == ["[]", "onnx"]
