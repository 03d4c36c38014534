"""Nodes, functions and whole models, in no framework's terms."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Final, NamedTuple, TypeAlias

from shapewright.facts import Fact, Record

INPUT: Final = "<input>"
"""The op of a graph's declared input or a function's parameter. Its attribute `fact` says what
is declared."""

CONSTANT: Final = "<constant>"
"""The op of a stored tensor that the file does not present as a node. Its attribute is `fact`.
A format may add `is_parameter`, and `tied_to` with the name of a node that has the same memory."""

NO_ATTRS: Final = Record()

Port: TypeAlias = int | tuple[str, int]
"""An output's position, or the name of one of the op's outputs and a position within that."""

WHOLE: Final = -1
"""The position that stands for all of a list, in a function that has `lists`."""

Ref: TypeAlias = tuple[str, Port]
"""A tensor: the name of the node that computes it, and the port."""


class AttrRef(NamedTuple):
    """An attribute that takes its value from an attribute of the enclosing function's caller."""

    name: str


class FunctionRef(NamedTuple):
    """An attribute that names a function of the model, and the attributes to call it with."""

    name: str
    attrs: Record = NO_ATTRS
    stated: Record = NO_ATTRS
    """For a subgraph, the types that it states for its `inputs` and `outputs`."""


@dataclass(frozen=True, slots=True)
class Operand:
    """An attribute, or an item of one, that the graph computes: the node's input at `position`.

    Only a dialect with `has_named_arguments` has these.
    """

    position: int
    is_number: bool = False
    """Whether the framework takes it for a plain number, and not for a tensor."""
    is_overwritten: bool = False
    """Whether its elements may have changed since it was computed."""


@dataclass(slots=True, unsafe_hash=True)
class Node:
    """One use of an op. None is ever changed; it is not frozen only to be quick to make.

    An attribute is an int, float, bool or str (a dtype is its name), a tuple of attributes, a
    shape, a `Fact`, a `FunctionRef`, an `AttrRef` or an `Operand`.
    """

    name: str
    op: str
    """Qualified by its domain outside the default one: `com.microsoft.Attention`."""
    inputs: tuple[Ref | None, ...] = ()
    """None stands for an optional input that is left out."""
    attrs: Record = NO_ATTRS
    controls: tuple[str, ...] = ()
    """The nodes that must run first."""
    version: int | None = None
    """The opset of the op's domain, or the graph's producer version. None means the latest."""
    outputs: tuple[str, ...] | None = None
    """The tensors' names, "" for one left out. With None they are `name:0`, `name:1` and so on."""
    captures: tuple[Ref, ...] = ()
    """Outer tensors that the node's subgraphs use. Each takes them all as its last parameters."""
    device: str = ""
    """Where the file places the node, as in `/device:GPU:0`."""

    def _replace(self, **changes: Any) -> Node:
        return Node(*[changes.get(name, getattr(self, name)) for name in self.__slots__])


@dataclass(frozen=True, eq=False)
class Graph:
    """Nodes by name, in any order: a model's main graph, or the body of a function."""

    nodes: Mapping[str, Node]
    name: str = ""
    """The function's name; "" for the main graph."""
    parameters: tuple[str, ...] = ()
    """The INPUT nodes that take a call's arguments."""
    returns: tuple[Ref, ...] = ()
    """A function's results, or the outputs that the file declares for the main graph."""
    return_names: tuple[str, ...] = ()
    """What ports of a call by op name are called, where the format names them."""
    effects: tuple[str, ...] = ()
    """Nodes of a function that run although no result needs them."""
    defaults: Record = NO_ATTRS
    """A function's default attributes."""
    annotations: Mapping[Ref, Fact] = field(default_factory=dict)
    """What the file claims of its tensors, which may be stale."""
    lists: Mapping[str, str] | None = None
    """The parameters that are lists, each with the attribute that is its length or has one item
    for each member. None if the function neither takes nor passes on a list as a whole."""
    name_scopes: Mapping[str, str] | None = None
    """By node, its whole name scope, as in `encoder/0/attention`. None if names have them."""


@dataclass(frozen=True, eq=False)
class Model:
    """A graph with the functions that it can call."""

    dialect: str
    graph: Graph
    functions: Mapping[str, Graph] = field(default_factory=dict)
    aliases: Mapping[str, Ref] = field(default_factory=dict)
    """More names for tensors of the main graph, such as the keys of a signature."""
    source: str = "the model"
    """How messages name the model: its path, if it has one."""
    signature: str | None = None
    """The one that picked `graph`, or cut it down."""
    traced_sizes: Mapping[str, int] | None = None
    """The named sizes' values in the run that was traced, if annotations need only hold there."""
