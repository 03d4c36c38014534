"""A model on its way from a source to a copy of the same kind."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any, Final

from shapewright.dialects.onnx import reader
from shapewright.dialects.onnx.encodings import load_text
from shapewright.dialects.onnx.files import encoding_of, is_ir_model
from shapewright.dialects.onnx.operators import Operators, qualified
from shapewright.dialects.onnx.schema import TENSOR_FIELDS, messages
from shapewright.dialects.onnx.writing import editing, files, records, steps, weights, withholding
from shapewright.dialects.onnx.writing.traversal import bodies, subgraphs
from shapewright.formats import protobuf
from shapewright.formats.files import blaming
from shapewright.formats.weights import Weights
from shapewright.graph import Model
from shapewright.graph.dialect import ReadOptions, Shapes
from shapewright.graph.edits import Edits, Kind

_REFUSES_A_BODY: Final = "a runtime may refuse a branch or a loop body that need not run"
_MISCOUNTS: Final = "onnxruntime may infer a wrong Size of a shape"


class OnnxDraft:
    """The source is a path, bytes, a ModelProto or an `onnx_ir.Model`, and is never changed."""

    def __init__(self, source: Any, options: ReadOptions) -> None:
        self._source, self._options = source, options
        self._folder = source.parent if isinstance(source, Path) else None
        self._is_ir = is_ir_model(source)
        self._in_file = Weights()
        with blaming(options.name):
            if self._is_ir:
                from shapewright.dialects.onnx.writing import ir_models

                self.skeleton, self._weights = ir_models.split(source)
            else:
                self.skeleton, self._weights = weights.split(self._message())
        self._before = self.skeleton.SerializeToString()
        self._added: Shapes | None = None

    @property
    def kinds(self) -> Collection[Kind]:
        return steps.kinds_of(min(self._opsets()))

    def _opsets(self) -> list[int]:
        """Those of the default domain, in the model and then in each function."""
        own = Operators(self.skeleton.opset_import, {"": 0}).opsets
        inner = [Operators(each.opset_import, own).opsets for each in self.skeleton.functions]
        return [opsets[""] for opsets in (own, *inner)]

    def model(self) -> Model:
        name, limit = self._options.name, self._options.value_limit
        with blaming(name):
            return reader.convert(self.skeleton, name, self._folder, limit)

    def ops(self) -> Counter[str]:
        nodes = (node for body in bodies(self.skeleton) for node in body.node)
        return Counter(qualified(node.domain, node.op_type, "") for node in nodes)

    def edit(self, model: Model, edits: Mapping[str, Edits]) -> None:
        with blaming(self._options.name):
            editing.edit(self.skeleton, self._opsets()[0], model, edits)

    def inline_functions(self, has_rule: Callable[[str], bool]) -> None:
        if self.skeleton.functions:
            from shapewright.dialects.onnx.writing import ir_models

            with blaming(self._options.name):
                ir_models.inline_functions(self.skeleton, has_rule)

    def is_uniform(self, tensor: str, axis: int) -> bool:
        from shapewright.dialects.onnx.writing import contents

        stored = contents.stored(self.skeleton.graph, tensor, self._weights)
        if isinstance(stored, messages.TensorProto):
            stored = self._in_file.restored(stored)
        return stored is not None and contents.is_uniform(stored, axis, self._folder)

    def record(self, shapes: Shapes, everywhere: bool = True) -> None:
        self._added = shapes if everywhere else self._added
        (records.record if everywhere else records.correct)(self.skeleton, shapes)

    def finish(self, target: Path | None) -> tuple[Any, list[str]]:
        warnings = [*self._withhold(self._added), *self._objections()] if self._added else []
        if self._is_ir:
            from shapewright.dialects.onnx.writing import ir_models

            return ir_models.join(self.skeleton, self._weights), warnings
        weights.join(self.skeleton, self._weights)
        self._weights.clear()
        if target is not None:
            return target, warnings + files.save(self.skeleton, self._in_file, self._source, target)
        is_bytes = isinstance(self._source, bytes)
        return protobuf.dump(self.skeleton, binary=True) if is_bytes else self.skeleton, warnings

    def _message(self) -> Any:
        source = self._source
        if isinstance(source, bytes):
            return protobuf.parse_binary(messages.ModelProto, source)
        if not isinstance(source, Path):
            return source
        if encoding_of(source) != "protobuf":
            return load_text(source)
        # A tensor that leaves its elements in the file must be one that the skeleton sets aside.
        limit = weights.MAX_INLINE_ELEMENTS
        return self._in_file.load(source, messages.ModelProto, TENSOR_FIELDS, limit)

    def _withhold(self, shapes: Shapes) -> list[str]:
        """A runtime infers shapes in a branch that is never taken too, and refuses what fails."""
        counted = withholding.miscounted(self.skeleton, shapes.facts)
        nodes = (node for body in bodies(self.skeleton) for node in body.node)
        if not counted and not any(map(subgraphs, nodes)):
            return []
        original = messages.ModelProto.FromString(self._before).graph
        if counted or shapes.trips_a_loader():
            if not shapes.stated:
                for info, before in zip(self.skeleton.graph.input, original.input, strict=True):
                    info.CopyFrom(before)
            reason = _MISCOUNTS if counted else _REFUSES_A_BODY
            count = withholding.withhold(self.skeleton, original, counted)
            said = [f"the copy leaves out {count:,} shapes, with which {reason}"] if count else []
            return [*said, f"with the given input shapes, {reason}"] if shapes.stated else said
        objection = _objection(self.skeleton.SerializeToString(), follows_values=True)
        if objection is None or objection == (earlier := _objection(self._before, True)):
            return []
        plainer = messages.ModelProto.FromString(self.skeleton.SerializeToString())
        count = withholding.withhold(plainer, original)
        if _objection(plainer.SerializeToString(), True) != earlier:
            return []
        self.skeleton = plainer
        return [f"the copy leaves out {count:,} shapes, with which onnx fails: {objection}"]

    def _objections(self) -> list[str]:
        objection = _objection(self.skeleton.SerializeToString())
        if objection is None:
            return []
        if _objection(self._before) is not None:
            return [f"onnx's full check refuses the copy, as it does the original: {objection}"]
        return [
            "onnx's full check will refuse the copy, because onnx's own inference disagrees with"
            f" the kernel: {objection}"
        ]


def _objection(model: bytes, follows_values: bool = False) -> str | None:
    """What the checker's `full_check` adds to its plain check. A runtime also follows values."""
    from onnx import checker, shape_inference

    try:
        shape_inference.infer_shapes(
            model, check_type=True, strict_mode=True, data_prop=follows_values
        )
    except (shape_inference.InferenceError, checker.ValidationError, ValueError) as error:
        return str(error).partition("\n")[0][:400]
    return None
