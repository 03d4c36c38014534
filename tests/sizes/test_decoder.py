"""A decoder like Whisper's: a cache, a position table, a causal mask, and cross-attention."""

import json
import re

import numpy as np
import onnx.parser
import pytest
from click.testing import CliRunner

import shapewright
from shapewright.cli.main import main

RELATION = "past + seq <= 448"
# `{p}` is the prefix of one attention's tensors. Its keys serve as its values too.
ATTENTION = """
  {p}lead = Shape <end = 2> ({x})
  {p}apart = Concat <axis = 0> ({p}lead, heads)
  {p}split = Reshape ({x}, {p}apart)
  {p}queries = Transpose <perm = [0, 2, 1, 3]> ({p}split)
  {p}keys = {keys}
  {p}turned = Transpose <perm = [0, 1, 3, 2]> ({p}keys)
  {p}scores = MatMul ({p}queries, {p}turned)
  {p}masked = Add ({p}scores, {mask})
  {p}mixed = MatMul ({p}masked, {p}keys)
  {p}back = Transpose <perm = [0, 2, 1, 3]> ({p}mixed)
  {p}whole = Concat <axis = 0> ({p}lead, rest)
  {p}joined = Reshape ({p}back, {p}whole)
  {p}out = Add ({p}joined, {x})
"""
# Exporters cut the mask out of a table, or else compare positions.
MASKS = {
    "sliced": "rows = Slice (causal, old, total, zero)  mask = Slice (rows, zero, total, one)",
    "compared": """
      first = Squeeze (old)  last = Squeeze (total)
      asked = Range (first, last, step)  seen = Range (origin, last, step)
      column = Unsqueeze (asked, one)  ahead = Greater (seen, column)  mask = Cast <to = 1> (ahead)
    """,
}


def layer(i):
    own, x = f"own{i}_", f"cross{i - 1}_out" if i else "placed"
    keys = f"Concat <axis = 2> (cache{i}, {own}queries)"
    return ATTENTION.format(p=own, x=x, keys=keys, mask="mask") + ATTENTION.format(
        p=f"cross{i}_", x=f"{own}out", keys="Identity (audio)", mask="nothing"
    )


def decoder(mask):
    caches = ", ".join(f"float[batch, 2, past, 4] cache{i}" for i in range(3))
    return onnx.parser.parse_model(f"""
    <ir_version: 9, opset_import: ["": 18]>
    decoder (int64[batch, seq] ids, float[batch, 2, frames, 4] audio, {caches},
        float[9, 8] words, float[448, 8] places, float[448, 448] causal) => (float[?, ?, ?] y)
    <int64[1] zero = {{0}}, int64[1] one = {{1}}, int64[2] heads = {{2, 4}}, int64[1] rest = {{-1}},
        int64 origin = {{0}}, int64 step = {{1}}, float nothing = {{0}}> {{
      new = Shape <start = 1> (ids)
      old = Shape <start = 2, end = 3> (cache0)
      total = Add (old, new)
      said = Gather (words, ids)
      positions = Slice (places, old, total, zero)
      placed = Add (said, positions)
      {MASKS[mask]}
      {"".join(map(layer, range(3)))}
      y = Identity (cross2_out)
    }}""")


def printed(model, folder, *words):
    onnx.save(model, folder / "decoder.onnx")
    ran = CliRunner().invoke(main, ["infer", str(folder / "decoder.onnx"), *words])
    assert ran.exit_code == 0
    return ran.output


def json_axes(text):
    return {
        str(axis) for tensor in json.loads(text)["tensors"].values() for axis in tensor["shape"]
    }


@pytest.mark.parametrize("mask", MASKS)
def test_no_printed_axis_is_longer_than_40_characters(tmp_path, mask):
    model = decoder(mask)
    axes = json_axes(printed(model, tmp_path, "--json", "--assume", RELATION))
    assert max(map(len, axes)) <= 40 < max(map(len, json_axes(printed(model, tmp_path, "--json"))))
    table = printed(model, tmp_path, "--all", "--assume", RELATION)
    shown = {axis for shape in re.findall(r"\[(.+)\]", table) for axis in shape.split(", ")}
    assert {axis for axis in axes | shown if not axis.isdigit()} == {
        "batch",
        "frames",
        "past",
        "past + seq",
        "seq",
    }


@pytest.mark.parametrize("mask", MASKS)
def test_the_short_formulas_are_right_on_an_empty_and_a_full_cache(mask):
    runtime = pytest.importorskip("onnxruntime")
    model = decoder(mask)
    result = shapewright.infer(model, assume=RELATION)
    names = [name for node in model.graph.node for name in node.output]
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names[:-1])
    session = runtime.InferenceSession(model.SerializeToString())
    for past, seq in ((0, 3), (447, 1), (5, 2)):
        values = {"batch": 2, "frames": 7, "past": past, "seq": seq}
        shapes = result.at(**values)
        ran = session.run(names, {n: np.zeros(shapes[n], result[n].dtype) for n in result.inputs})
        assert [shapes[name] for name in names] == [tensor.shape for tensor in ran]
