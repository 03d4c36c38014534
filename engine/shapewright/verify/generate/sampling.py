"""Draws new cases from an op's definition and a rule's signature. They may need repair."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any, Final

from shapewright import sizes
from shapewright.facts import ANY_LIST, UNKNOWN, Fact, Open, Record, lattice
from shapewright.language import syntax as s
from shapewright.language.authoring import examples
from shapewright.language.codegen import signature
from shapewright.language.runtime.trial import MISUSES, Failure
from shapewright.verify.cases import Case, stored
from shapewright.verify.choices import Choices
from shapewright.verify.coverage.subject import Subject
from shapewright.verify.definitions import USUAL_DTYPES, Attribute, Definition, Parameter
from shapewright.verify.generate import data

SIZES: Final = (1, 1, 1, 2, 2, 2, 2, 3, 3, 3, 4, 4, 5, 6, 7, 0)
RANKS: Final = (0, 1, 1, 2, 2, 2, 3, 3, 4, 4, 5)


class Sampler:
    def __init__(
        self, subject: Subject, definitions: Sequence[Definition], choose: Choices
    ) -> None:
        self.subject, self.definitions, self.choose = subject, definitions, choose
        self.declared: dict[str, s.Attribute] = {a.name: a for a in subject.rule.attributes}
        self._rank, self._sizes = 2, [1, 2]
        self._free: Sequence[int] = ()

    def case(self) -> Case:
        """A case whose tensors mostly share a rank and a few sizes."""
        choose = self.choose
        definition = choose.one(self.definitions)
        self._rank = choose.one(RANKS)
        self._sizes = choose.several(SIZES, choose.one((1, 2, 3, 4)))
        case = self._skeleton(definition, {})
        names: dict[str, Any] = dict(case.settings)
        dtypes = {
            name: self.dtype(allowed) for name, allowed in definition.types.items() if allowed
        }
        groups = []
        counts: dict[str, int] = {}
        for i, parameter in enumerate(definition.inputs):
            count = self._count(parameter) if parameter.type in dtypes else 0
            if parameter.arity == "...":
                count = counts.setdefault(parameter.counter or parameter.type, count)
            group = []
            for _ in range(count):
                dtype = dtypes[parameter.type]
                if parameter.mixed:
                    dtype = self.dtype(definition.types[parameter.type])
                group.append(self._tensor(self.port(i), dtype, names))
            groups.append(tuple(group))
        return case._replace(groups=tuple(groups))

    def like(self, case: Case) -> None:
        """Makes later draws fit in with this case."""
        shapes = [fact.shape for _, fact in case.tensors()] or [(1, 2)]
        self._rank = len(self.choose.one(shapes))
        self._sizes = [size for shape in shapes for size in shape] or [1, 2]

    def port(self, index: int) -> s.Port | None:
        ports = self.subject.rule.inputs
        return ports[index] if index < len(ports) else None

    def dtype(self, allowed: Sequence[str]) -> str:
        usual = [dtype for dtype in allowed if dtype in USUAL_DTYPES]
        return self.choose.one(allowed if not usual or self.choose.chance(0.2) else usual)

    def dtype_in(self, case: Case, index: int) -> str:
        """The dtype for a new member of an input: that of its peers, if it has any."""
        inputs, name = case.definition.inputs, case.definition.inputs[index].type
        peers: list[str] = [f.dtype for (i, _), f in case.tensors() if inputs[i].type == name]
        return peers[0] if peers else self.dtype(case.definition.types[name])

    def size(self) -> int:
        return self.choose.one(SIZES if self.choose.chance(0.2) else self._sizes)

    def shape(self, rank: int | None = None) -> tuple[int, ...]:
        return tuple([self.size() for _ in range(self._any_rank() if rank is None else rank)])

    def tensor(self, dtype: str, shape: Sequence[int]) -> Fact:
        return data.filled(self.choose, dtype, shape, self._sizes)

    def outputs(self, definition: Definition) -> int | None:
        if definition.version is None:
            return None
        arities = [parameter.arity for parameter in definition.outputs]
        most = len(arities) + 3 * ("..." in arities)
        if "..." not in arities and self.choose.chance(0.6):
            return max(most, 1)
        return self.choose.one(range(max(len(arities) - arities.count("?"), 1), max(most, 1) + 1))

    def attribute(self, definition: Definition) -> Attribute | None:
        """Mostly one that the rule reads, but it may have forgotten another."""
        free = definition.free()
        declared = [name for name in free if name in self.declared]
        names = declared if declared and self.choose.chance(0.8) else free
        return definition.attributes[self.choose.one(names)] if names else None

    def setting(self, attribute: Attribute) -> Any:
        """A value from the rule's domain or the definition's, or None if there is no drawing it."""
        choose, declared = self.choose, self.declared.get(attribute.name)
        choices = declared.choices if declared and choose.chance(0.9) else ()
        choice = choose.one(choices) if choices else None
        if not attribute.is_list:
            return self._item(attribute, choice)
        inner, length = choice[:2] if isinstance(choice, s.ListKind) else ((), None)
        if length is None:
            rank, usual = self._rank, len(attribute.default or ())
            lengths = (rank, rank, rank - 2, rank - 2, 2 * rank - 4, 2 * rank, 1, 1, 2, 0, 4)
            length = usual if usual and choose.chance(0.8) else choose.one(lengths)
            length = max(length, attribute.least or 0)
        if attribute.kind == "int" and not any(isinstance(c, s.Literal) for c in inner):
            least = _least(inner[0]) if inner else None
            items = data.integers(choose, length, self._sizes)
            if length >= 4 and choose.chance(0.5):
                edge = choose.one((0, 1, 1, 1))
                items[0] = items[choose.one((-1, -1, 1))] = edge
            return tuple(items if least is None else [max(x, least) for x in items])
        each = attribute._replace(least=None, default=None)
        items = [self._item(each, choose.one(inner) if inner else None) for _ in range(length)]
        return None if None in items else tuple(items)

    def _item(self, attribute: Attribute, choice: Any) -> Any:
        choose, kind = self.choose, attribute.kind
        if isinstance(choice, s.Literal):
            return choice.value
        if kind == "type" and isinstance(choice, s.Kind) and choice.name in attribute.allowed:
            return choice.name
        if attribute.allowed:
            return (self.dtype if kind == "type" else choose.one)(attribute.allowed)
        match kind:
            case "int":
                least = max(x for x in (_least(choice), attribute.least, -99) if x is not None)
                options = (0, 0, 1, 1, 1, 2, 2, 3, -1, -1, -2, self.size(), choose.below(14) - 4)
                number = choose.one((*options, choose.one(self.subject.numbers)))
                return number if number >= least else least + choose.below(3)
            case "float":
                return choose.one((0.0, 0.25, 0.5, 0.5, 1.0, 1.0, 2.0, -1.0))
            case "bool":
                return choose.chance(0.5)
            case "string":
                return choose.one([*self.subject.strings, attribute.default or ""])
            case "shape" if choose.chance(0.1):
                return ANY_LIST
            case "shape":
                return tuple(UNKNOWN if choose.chance(0.1) else n for n in self.shape())
            case "tensor":
                return self.tensor(choose.one(USUAL_DTYPES), choose.one(((1,), self.shape())))
        return None

    def _skeleton(self, definition: Definition, stated: dict[str, Any]) -> Case:
        """Draws the attributes that are needed. With nothing stated, it draws some others too."""
        settings = {}
        eagerness = 0 if stated else self.choose.one((0.15, 0.5, 0.9))
        for name in definition.free():
            attribute, declared = definition.attributes[name], self.declared.get(name)
            needed = attribute.required or (declared and declared.default is None and not stated)
            if stated.get(name) is not None:
                settings[name] = stated[name]
            elif needed or self.choose.chance(eagerness * (1 if declared else 0.15)):
                settings[name] = self.setting(attribute)
        drawn = Record({name: value for name, value in settings.items() if value is not None})
        return Case(definition, drawn, (), self.outputs(definition))

    def _count(self, parameter: Parameter) -> int:
        if parameter.arity == "?":
            return self.choose.below(2)
        return max(self.choose.one((0, 1, 2, 2, 2, 3)), parameter.least) if parameter.arity else 1

    def _any_rank(self) -> int:
        return self.choose.one((0, 0, 1, *RANKS)) if self.choose.chance(0.35) else self._rank

    def _tensor(self, port: s.Port | None, dtype: str, names: dict[str, Any]) -> Fact:
        if port and port.shape:
            shape = self._instance(port.shape, names)
        elif port and isinstance(port.value, s.ListOf) and len(port.value.items) == 1:
            shape = self.choose.one(((), (), (1,)))
        elif (port and port.value) or self.choose.chance(0.2):
            shape = self.choose.one(((), (self._rank,), (self._rank,), self.shape(1)))
        else:
            shape = self.shape()
        return self.tensor(dtype, shape)

    def _instance(self, pattern: s.ListOf, names: dict[str, Any]) -> tuple[int, ...]:
        """A shape that fits a pattern, as far as its names and numbers tell."""
        shape: list[Any] = []
        for item in pattern.items:
            match item:
                case s.Run(s.Name(name), length):
                    rank = length.value if isinstance(length, s.Literal) else None
                    run = self.shape(rank if type(rank) is int else None)
                    run = run if name == "_" else names.setdefault(name, run)
                    shape += run if type(run) is tuple else ()
                case s.Run():
                    shape += self.shape()
                case s.Literal(value):
                    shape.append(value)
                case s.Name(name) if name != "_":
                    shape.append(names.setdefault(name, self._length()))
                case s.FunctionCall("len", (s.Name(name),)) if type(names.get(name)) is tuple:
                    shape.append(len(names[name]))
                case _:
                    shape.append(self._length())
        return tuple([n if type(n) is int and n >= 0 else self.size() for n in shape])

    def _length(self) -> int:
        return self._rank if self.choose.chance(0.25) else self.size()

    def from_examples(self, alike: bool) -> Iterator[Case]:
        """The rule's own examples, with numbers for their names and unknowns.

        If these are all `alike`, sizes that must agree do so without the help of the rule.
        """
        for example in self.subject.rule.examples:
            stated = [x.value for x in s.walk(example.inputs) if isinstance(x, s.Literal)]
            usual = [x for x in stated if type(x) is int and 2 <= x <= 8]
            self._free = (
                (self.choose.one((*usual, 2, 3, 5)),) if alike else (*range(1, 7),) * 2 + (0,)
            )
            if example.error is None:
                with contextlib.suppress(Failure, *MISUSES):
                    yield self._from_example(example, self.choose.one(self.definitions))

    def _from_example(self, example: s.Example, definition: Definition) -> Case:
        unit, rule, choose = self.subject.unit, self.subject.rule, self.choose
        numbers: dict[sizes.Symbol, int] = {}

        def number(symbol: sizes.Symbol) -> int:
            return numbers.setdefault(symbol, choose.one(self._free))

        stated = {each.name: examples.evaluate(unit, each.value) for each in example.settings}
        stated = {name: lattice.substitute(value, number) for name, value in stated.items()}
        lists = [name for name, each in definition.attributes.items() if each.is_list]
        stated |= {name: (stated[name],) for name in lists if type(stated.get(name)) is int}
        case = self._skeleton(definition, {"": None, **stated})
        facts = [examples.sample(unit, port, rule.dialect) for port in example.inputs]
        facts = [fact and lattice.substitute(fact, number) for fact in facts]
        facts = [fact and stored(fact) for fact in facts]
        if any(fact and fact.contents is not UNKNOWN for fact in facts):
            raise ValueError("only a variable's contents can be supplied")
        ports: Any = definition.inputs
        dealt = signature.deal(
            ports, [self._stated_count(definition, i, stated) for i in range(len(ports))], facts
        )
        dtypes: dict[str, str] = {}
        groups = []
        for parameter, given in zip(definition.inputs, dealt, strict=True):
            allowed = definition.types[parameter.type]
            group: list[Fact] = []
            for fact in filter(None, given if parameter.arity == "..." else [given]):
                wanted = stated.get(parameter.type, fact.dtype)
                wanted = wanted[len(group)] if type(wanted) is tuple else wanted
                dtype = wanted if wanted in allowed else self.dtype(allowed or USUAL_DTYPES)
                dtype = dtype if parameter.mixed else dtypes.setdefault(parameter.type, dtype)
                group.append(self._completed(fact, dtype))
            groups.append(tuple(group))
        outputs = case.outputs and (len(example.outputs) or case.outputs)
        return case._replace(groups=tuple(groups), outputs=outputs)

    def _stated_count(self, definition: Definition, index: int, stated: dict[str, Any]) -> Any:
        """How many members the attributes of an example give a variadic input, if they say."""
        parameter, port = definition.inputs[index], self.port(index)
        match port and port.number:
            case s.FunctionCall("len", (s.Name(name),)) if name in stated:
                return len(stated[name])
            case s.Literal(int(count)):
                return count
        if parameter.mixed and parameter.type in stated:
            return len(stated[parameter.type])
        counter = definition.attributes.get(parameter.counter)
        several = sum(p.arity == "..." for p in definition.inputs) > 1
        return stated.get(parameter.counter, counter.default if counter and several else None)

    def _completed(self, fact: Any, dtype: str) -> Fact:
        shape = fact.shape
        if isinstance(shape, Open):
            shape = (*shape.head, *self.shape(self.choose.below(3)), *shape.tail)
        # A formula such as `n - 3` may have come out below 0.
        shape = tuple(self.choose.one(self._free) if n is UNKNOWN else max(n, 0) for n in shape)
        if type(fact.value) is not tuple:
            # As indices, zeros are always in range.
            is_plain = "int" in dtype and self.choose.chance(0.5)
            return data.zeros(dtype, shape) if is_plain else self.tensor(dtype, shape)
        filler = self.choose.one((1, self.choose.one(self._free)))
        return data.holding(dtype, shape, [filler if x is UNKNOWN else x for x in fact.value])


def _least(choice: Any) -> int | None:
    match choice:
        case s.Kind(least=s.Literal(int(value))):
            return value
        case s.Kind(least=s.Unary("-", s.Literal(int(value)))):
            return -value
    return None
