"""What shapewright must know of a framework."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from enum import IntEnum
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from shapewright.errors import InputError

if TYPE_CHECKING:
    from collections import Counter

    from shapewright.facts import Fact, Record, Shape
    from shapewright.facts.variants import Kind
    from shapewright.graph.edits import Edits
    from shapewright.graph.edits import Kind as StepKind
    from shapewright.graph.model import Model
    from shapewright.sizes import Symbol


class Match(IntEnum):
    """How sure a dialect is that a file is its own. The surest one reads it."""

    NO = 0
    FALLBACK = 1
    """The format has no mark, so any file might be of it."""
    GUESS = 2
    """The suffix or the first bytes fit, but other formats share them."""
    NAME = 3
    CONTENT = 4
    """The file has the format's own mark."""


class ReadOptions(NamedTuple):
    name: str = "the model"
    """How messages name the model."""
    signature: str | None = None
    tags: Sequence[str] | None = None
    value_limit: int = 256
    """The most elements that a stored integer tensor may have for them to be decoded."""

    def refuse_signatures(self, kind: str) -> None:
        """For a kind of model that has none to pick from."""
        if self.signature is not None or self.tags:
            raise InputError(f"{kind} has no signatures or tags")


class Shapes(NamedTuple):
    """What inference found, for a dialect to write."""

    facts: Mapping[str, Fact]
    """Those of the main graph by tensor name, with every output of a node, dead or not."""
    name_of: Callable[[Symbol], str]
    signature: str | None = None
    """The model's own, as the dialect read it."""
    is_input_size: Callable[[Symbol], bool] = lambda symbol: isinstance(symbol.name, str)
    """Whether a symbol is a size of an input, and so means something to the model's users."""
    stated: Mapping[str, Fact] = MappingProxyType({})
    """What the user said of some tensors, by name."""
    trips_a_loader: Callable[[], bool] = lambda: False
    """Whether a runtime that knows these shapes may refuse a body that need not run."""


class Draft(Protocol):
    """A model that is being changed, on its way to a copy of the kind that its source is."""

    @property
    def kinds(self) -> Collection[StepKind]:
        """The steps that an edit may add."""

    def model(self) -> Model:
        """As it is now."""

    def ops(self) -> Counter[str]:
        """How many nodes each op has, in subgraphs and functions too."""

    def edit(self, model: Model, edits: Mapping[str, Edits]) -> None:
        """`model` is the draft as it is now, and `edits` go by the names of its graphs."""

    def inline_functions(self, has_rule: Callable[[str], bool]) -> None:
        """Puts each function's body in the place of its calls, unless its op has a rule."""

    def is_uniform(self, tensor: str, axis: int) -> bool:
        """Whether a stored tensor of the main graph is known to be the same all along an axis."""

    def record(self, shapes: Shapes, everywhere: bool = True) -> None:
        """Records the shapes, or else only corrects those that the model records already."""

    def finish(self, target: Path | None) -> tuple[Any, list[str]]:
        """The copy and any warnings. A source that is a path has a `target`, and no other does."""


class HandleCodec(NamedTuple):
    """The tensors behind a handle, to and from the bytes in which a framework passes them on."""

    encode: Callable[[Sequence[Fact], str | None], bytes]
    """Also takes the kind of a variant's payload."""
    decode: Callable[[bytes], tuple[Sequence[Fact], str | None]]


class Dialect:
    """One framework: its files, its rules and its kernels. A subclass overrides what it has.

    Every command creates the shipped ones, so a method imports what it needs when it is called.
    """

    rules: Path | None = None
    """The folder of its `.shp` files."""
    borrows: Mapping[str, str] = MappingProxyType({})
    """Other dialects by prefix. An op that has no rule here, and is named by a prefix and then an
    op of that dialect, has that op's rule."""
    resizes_inputs = False
    """Whether an input's shape is only a default, so that the user's takes its place."""
    integer = "int64"
    """The dtype of a whole number that is written without one."""
    has_opsets = False
    """Whether an op belongs to a domain, and its definition to a version of that domain."""
    has_optional_inputs = True
    has_named_ports = False
    """Whether files refer to an op's ports by name, so that a rule must use the real names."""
    has_named_arguments = False
    """Whether a node has all its arguments as attributes, with an `Operand` for each input."""
    has_type_attributes = False
    """Whether an attribute can be a dtype or a shape."""
    precedence = 0
    """Of ops of one name in several dialects, the one with the highest is meant."""

    def __init__(self, name: str) -> None:
        self.name = name

    def recognise(self, path: Path, head: bytes) -> Match:
        """`head` is the start of the file, and empty for a folder."""
        return Match.NO

    def owns(self, model: object) -> bool:
        """Whether this is one of the framework's models, in memory."""
        return False

    def read(self, source: Any, options: ReadOptions) -> Model:
        """`source` is a `Path` that it recognises, the bytes of one, or a model that it owns."""
        raise InputError(f"the dialect {self.name!r} reads no models")

    def with_input_shapes(self, model: Model, shapes: Mapping[str, Shape]) -> Model:
        """Adapts a model to the shapes that the user gives its nodes, as to a size's new name."""
        return model

    def annotate(self, source: Path, target: Path, shapes: Shapes) -> Sequence[str]:
        """Writes a copy of `source` that records the shapes, and gives any warnings."""
        raise InputError(f"the dialect {self.name!r} writes no models")

    def draft(self, source: Any, options: ReadOptions) -> Draft:
        """`source` is as for `read`, and stays as it is."""
        raise InputError(f"models of the dialect {self.name!r} cannot be rewritten")

    def variant_kinds(self) -> Mapping[str, Kind]:
        """The types of payload that its rules make, by name."""
        return {}

    def handle_codec(self) -> HandleCodec | None:
        return None

    def summary(self, elements: tuple[int, ...]) -> Record | None:
        """What its rules may say that a tensor of these integers or flags holds, for `verify`.

        There is at least one element. The record has a `kind`, and a field is None if no value of
        it is true.
        """
        return None

    def oracle(self, libraries: Sequence[str]) -> Any:
        """Its real kernels, as `Kernels`, with those of the user's libraries."""
        raise InputError(f"the dialect {self.name!r} has no oracle; name one with --oracle")
