"""Subgraphs as graphs: one is the main graph, and the others are functions."""

from collections import deque
from collections.abc import Iterable, Sequence
from typing import Any, Final, NamedTuple

from shapewright.dialects.tflite import FLEX, options, schema
from shapewright.dialects.tflite.flatbuffer import Flatbuffer, numbers, text, within
from shapewright.dialects.tflite.tensors import Tensor, read_tensors, stored, unique
from shapewright.errors import InputError
from shapewright.facts import Record
from shapewright.formats.elements import element_limits, stored_shape
from shapewright.graph import CONSTANT, INPUT, FunctionRef, Graph, Node, Ref

MAX_PORTS: Final = 1 << 16
"""The most inputs, and outputs, of an operator or a subgraph."""

KEEP_OUTPUT_SHAPE: Final = frozenset(
    {
        "SELECT",
        "SELECT_V2",
        "STABLEHLO_RNG_BIT_GENERATOR",
        "aeq.hadamard_rotation",
        "odml.scaled_dot_product_attention",
        "odml.update_external_kv_cache",
    }
)
"""The ops whose kernels may leave their last output with the `shape` that the file gives it."""

_ABSENT: Final = -1
_ALWAYS_COPIED: Final = ("string", "resource", "variant")


class _Operator(NamedTuple):
    """Its tensors are indices."""

    op: str
    version: int | None
    inputs: tuple[int, ...]
    outputs: tuple[int, ...]


class GraphReader:
    """Converts the subgraphs of one file."""

    def __init__(self, file: Flatbuffer, value_limit: int) -> None:
        model = file.model
        self._file, self._value_limit = file, value_limit
        self._limits = element_limits(value_limit)
        self._codes = [_op(model.OperatorCodes(i)) for i in range(model.OperatorCodesLength())]
        self._records: dict[Record, Record] = {}
        count = model.SubgraphsLength()
        stated = [text(model.Subgraphs(i).Name()) or f"subgraph_{i}" for i in range(count)]
        # An op without a rule would be taken for a call of the function that has its name.
        self.names = unique(stated, reserved=[op for op, _ in self._codes])
        self.indices = {name: i for i, name in enumerate(self.names)}

    def graph(self, index: int, is_main: bool) -> tuple[Graph, list[Ref]]:
        """A subgraph, and where each of its tensors is in it."""
        subgraph = self._file.model.Subgraphs(index)
        tensors = read_tensors(subgraph)
        inputs = _ports(subgraph.InputsAsNumpy(), tensors)
        outputs = _ports(subgraph.OutputsAsNumpy(), tensors)
        operators = self._operators(subgraph, tensors, outputs)
        refs: list[Any] = [None] * len(tensors)
        nodes: dict[str, Node] = {}
        for i, op in _sources(operators, inputs, len(tensors)).items():
            nodes[tensors[i].name] = self._source(op, tensors[i], subgraph.Tensors(i))
            refs[i] = (tensors[i].name, 0)
        sources, names = set(nodes), _node_names(operators, tensors)
        for i, name in enumerate(names):
            operator = operators.popleft()
            try:
                nodes[name] = self._node(name, operator, subgraph.Operators(i), tensors, refs)
            except InputError as error:
                raise InputError(f"in {operator.op} {name!r}: {error}") from None

        pairs = zip(refs, tensors, strict=True)
        graph = Graph(
            nodes,
            name="" if is_main else self.names[index],
            parameters=() if is_main else tuple([tensors[i].name for i in inputs]),
            returns=tuple([refs[i] for i in outputs]),
            return_names=tuple([tensors[i].name for i in outputs]),
            effects=() if is_main else tuple(names),
            annotations={ref: each.recorded for ref, each in pairs if each.name not in sources},
        )
        return graph, refs

    def _operators(
        self, subgraph: Any, tensors: list[Tensor], used: Sequence[int]
    ) -> deque[_Operator]:
        operators: deque[_Operator] = deque()
        for table in map(subgraph.Operators, range(subgraph.OperatorsLength())):
            op, version = self._codes[within(table.OpcodeIndex(), len(self._codes), "op")]
            inputs = _ports(table.InputsAsNumpy(), tensors, _ABSENT)
            outputs = _ports(table.OutputsAsNumpy(), tensors, _ABSENT)
            operators.append(_Operator(op, version, inputs, outputs))
        loops = {at: each for at, each in enumerate(operators) if each.op == "WHILE"}
        read = {*used, *(i for each in operators for i in each.inputs)} if loops else set()
        for at, loop in loops.items():
            # The kernel leaves out an output that only passes through the body and is never read.
            kept = list(loop.outputs)
            for port, passes in enumerate(self._passing(subgraph.Operators(at))[: len(kept)]):
                i = kept[port]
                if passes and i not in read and tensors[i].dtype not in _ALWAYS_COPIED:
                    kept[port] = _ABSENT
            operators[at] = loop._replace(outputs=tuple(kept))
        return operators

    def _passing(self, loop: Any) -> list[bool]:
        """For each input of a loop's body, whether it is the output in the same place."""
        function = options.builtin_options(loop, self._function).get("body_subgraph")
        if function is None:
            return []
        body = self._file.model.Subgraphs(self.indices[function.name])
        ends = (
            numbers(v, MAX_PORTS, "ports") for v in (body.InputsAsNumpy(), body.OutputsAsNumpy())
        )
        return [given == returned for given, returned in zip(*ends, strict=False)]

    def _node(
        self, name: str, operator: _Operator, table: Any, tensors: list[Tensor], refs: list[Any]
    ) -> Node:
        """Operators run in the order of the file, so `refs` has all that this one can read."""
        op, version, inputs, outputs = operator
        while inputs and inputs[-1] == _ABSENT:
            inputs = inputs[:-1]
        for i in inputs:
            if i != _ABSENT and not refs[i]:
                raise InputError(f"it reads {tensors[i].name!r} before that is computed")
        given = tuple([None if i == _ABSENT else refs[i] for i in inputs])
        for port, i in enumerate(outputs):
            if i != _ABSENT:
                if refs[i]:
                    raise InputError(f"the tensor {tensors[i].name!r} is defined twice")
                refs[i] = (name, port)
        attrs = self._attributes(op, table, [tensors[i] for i in outputs if i != _ABSENT])
        names = tuple(["" if i == _ABSENT else tensors[i].name for i in outputs])
        return Node(name, op, given, attrs, (), version, names)

    def _source(self, op: str, tensor: Tensor, table: Any) -> Node:
        is_input = op == INPUT
        try:
            fact = tensor.recorded if is_input else stored(tensor, table, self._file, self._limits)
        except InputError as error:
            raise InputError(f"in the tensor {tensor.name!r}: {error}") from None
        attrs = {"fact": fact}
        # The state of a recurrent op keeps its stored shape, unless the user resizes it too.
        if not is_input and table.IsVariable():
            attrs["declared"] = fact
        return Node(tensor.name, op, attrs=Record(attrs), outputs=(tensor.name,))

    def _attributes(self, op: str, operator: Any, outputs: list[Tensor]) -> Record:
        if op.startswith(FLEX):
            attrs = options.flex_options(self._custom_bytes(operator), self._value_limit)
        else:
            attrs = options.builtin_options(operator, self._function)
            attrs = attrs or options.custom_options(self._custom_bytes(operator))
            attrs |= _of_outputs(op, outputs)
        record = Record(attrs)
        return self._records.setdefault(record, record)

    def _custom_bytes(self, operator: Any) -> memoryview:
        if operator.CustomOptionsLength():
            return memoryview(operator.CustomOptionsAsNumpy())
        if (offset := operator.LargeCustomOptionsOffset()) > 1:
            return self._file.stretch(offset, operator.LargeCustomOptionsSize())
        return memoryview(b"")

    def _function(self, index: int) -> FunctionRef:
        return FunctionRef(self.names[within(index, len(self.names), "subgraph")])


def _op(code: Any) -> tuple[str, int | None]:
    """The name and version of an operator code."""
    number = max(code.BuiltinCode(), code.DeprecatedBuiltinCode())
    name = schema.OPS.get(number, f"BUILTIN_{number}")
    if name != "CUSTOM":
        return name, code.Version()
    custom = text(code.CustomCode())
    if not custom or custom in (INPUT, CONSTANT):
        raise InputError(f"a custom op is named {custom!r}")
    # TensorFlow's rules go by the version of a whole graph, which the file does not keep.
    return custom, None if custom.startswith(FLEX) else code.Version()


def _ports(vector: Any, tensors: list[Tensor], allowed: int | None = None) -> tuple[int, ...]:
    indices = numbers(vector, MAX_PORTS, "inputs or outputs")
    return tuple([i if i == allowed else within(i, len(tensors), "tensor") for i in indices])


def _sources(operators: Iterable[_Operator], inputs: Sequence[int], count: int) -> dict[int, str]:
    """The tensors that are fed, and then those that no operator computes, each with its op."""
    computed = {i for each in operators for i in each.outputs}
    fed = dict.fromkeys(inputs, INPUT)
    return fed | {i: CONSTANT for i in range(count) if i not in computed and i not in fed}


def _node_names(operators: Sequence[_Operator], tensors: list[Tensor]) -> list[str]:
    """A node is named after its first output, or after its op if it has none."""
    firsts = [
        next((tensors[i].name for i in each.outputs if i != _ABSENT), "") for each in operators
    ]
    ops = [each.op for each, first in zip(operators, firsts, strict=True) if not first]
    spare = iter(unique(ops, reserved=[tensor.name for tensor in tensors]))
    return [first or next(spare) for first in firsts]


def _of_outputs(op: str, outputs: list[Tensor]) -> dict[str, Any]:
    """What kernels learn from the tensors that they are to fill."""
    names = ("output_dtype", "second_output_dtype")
    attrs: dict[str, Any] = {name: each.dtype for name, each in zip(names, outputs, strict=False)}
    if outputs and op in KEEP_OUTPUT_SHAPE:
        attrs["output_shape"] = stored_shape(outputs[-1].shape)
    if outputs and op == "READ_VARIABLE":
        attrs["output_signature"] = outputs[0].recorded.shape
    return attrs
