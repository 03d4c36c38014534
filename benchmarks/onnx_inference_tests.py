"""Compares shapewright with ONNX's own shape inference, on the graphs of ONNX's own tests.

The tests are run from an unpacked source distribution of the installed `onnx`, and each model that
they pass to strict inference is recorded with the answer that it got.
"""

import contextlib
import io
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

import click
import onnx
import pytest

import shapewright
from shapewright.dialects.onnx.tensors import read_type
from shapewright.facts import DEAD, UNKNOWN, Fact, Record

FILES = ("shape_inference", "symbolic_shape", "data_propagation", "model_inference")
SAME, LESS, OTHER = "we say as much or more", "we say less", "we say something else"
BOTH_REJECT, WE_ACCEPT, WE_REJECT = "both reject", "only ONNX rejects", "only we reject"


class Sample(NamedTuple):
    test: str
    model: onnx.ModelProto
    answer: onnx.ModelProto | str
    """The model with its inferred types, or why it was rejected."""


class Recorder:
    """A pytest plugin."""

    def __init__(self) -> None:
        self.samples: list[Sample] = []

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Iterator[None]:
        infer_shapes = onnx.shape_inference.infer_shapes

        def recorded(model: Any, *arguments: Any, **options: Any) -> Any:
            if not (isinstance(model, onnx.ModelProto) and options.get("strict_mode")):
                return infer_shapes(model, *arguments, **options)
            try:
                answer = infer_shapes(model, *arguments, **options)
            except onnx.shape_inference.InferenceError as error:
                self.samples.append(Sample(item.name, with_inputs(model), str(error)))
                raise
            self.samples.append(Sample(item.name, with_inputs(model), answer))
            return answer

        with mock.patch.object(onnx.shape_inference, "infer_shapes", recorded):
            return (yield)


def with_inputs(original: onnx.ModelProto) -> onnx.ModelProto:
    """The tests state an input as the annotation of a Reshape, which we would not believe."""
    model = onnx.ModelProto.FromString(original.SerializeToString())
    graph = model.graph
    seeds = [node for node in graph.node if node.input and node.input[0].startswith("SEED_")]
    for node in seeds:
        stated = next(info for info in graph.value_info if info.name == node.output[0])
        inputs = [info for info in graph.input if info.name not in node.input]
        graph.ClearField("input")
        graph.input.extend([*inputs, stated])
        graph.value_info.remove(stated)
        graph.node.remove(node)
    return model


def record(folder: Path) -> list[Sample]:
    files = [str(path) for name in FILES for path in folder.rglob(f"{name}_test.py")]
    if not files:
        raise click.ClickException(f"{folder} holds none of ONNX's shape inference tests")
    recorder = Recorder()
    with contextlib.redirect_stdout(io.StringIO()) as output:
        pytest.main(
            ["-c", "/dev/null", "-p", "no:cacheprovider", "--assert=plain", *files], [recorder]
        )
    if not recorder.samples:
        raise click.ClickException(f"ONNX's tests did not run:\n{output.getvalue()}")
    return recorder.samples


def differences(theirs: Any, ours: Any) -> Iterator[str]:
    """`LESS` or `OTHER`, for each part of a type that they state and we do not."""
    if isinstance(theirs, Fact):
        ours = ours if isinstance(ours, Fact) else Fact()
        yield from differences(theirs.dtype, ours.dtype)
        yield from differences(theirs.shape, ours.shape)
        if isinstance(theirs.contents, Record):
            held = ours.contents if isinstance(ours.contents, Record) else {}
            item = held.get("item", UNKNOWN)
            yield from differences(
                theirs.contents["item"], held.get("type") if item is DEAD else item
            )
    elif type(theirs) is tuple and type(ours) is tuple and len(theirs) == len(ours):
        for pair in zip(theirs, ours, strict=True):
            yield from differences(*pair)
    elif type(theirs) in (tuple, str, int) and theirs != ours:
        yield OTHER if type(theirs) is type(ours) else LESS


def compare(sample: Sample) -> tuple[str, str]:
    """The verdict on one graph, and its details."""
    try:
        result = shapewright.infer(sample.model)
        errors = [str(error) for error in result.errors]
    except shapewright.InputError as error:
        errors = [str(error)]
    if isinstance(sample.answer, str):
        return (BOTH_REJECT, "") if errors else (WE_ACCEPT, sample.answer)
    if errors:
        return WE_REJECT, errors[0]
    for info in (*sample.answer.graph.value_info, *sample.answer.graph.output):
        if info.name in result:
            ours = result[info.name]
            for verdict in differences(read_type(info.type), ours._fact):
                return (
                    verdict,
                    f"{info.name} is {ours}, for {onnx.helper.printable_type(info.type)}",
                )
    return SAME, ""


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--show", is_flag=True, help="List each graph on which the two differ.")
def main(folder: Path, show: bool) -> None:
    found = defaultdict(list)
    for sample in record(folder):
        verdict, details = compare(sample)
        found[verdict].append(f"{sample.test}: {' '.join(details.split())}")
    for verdict in (SAME, BOTH_REJECT, LESS, OTHER, WE_ACCEPT, WE_REJECT):
        click.echo(f"{len(found[verdict]):5}  {verdict}")
        if show and verdict not in (SAME, BOTH_REJECT):
            click.echo("".join(f"         {line}\n" for line in found[verdict]), nl=False)


if __name__ == "__main__":
    main()
