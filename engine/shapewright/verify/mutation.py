"""Small random changes to a case."""

from __future__ import annotations

from typing import Any

from shapewright.facts import Fact
from shapewright.verify import data
from shapewright.verify.cases import Case, Place
from shapewright.verify.drawing import SIZES, Drawer


class Mutator:
    def __init__(self, drawer: Drawer) -> None:
        self.drawer, self.random = drawer, drawer.random
        loose = any(p.arity for definition in drawer.definitions for p in definition.inputs)
        self._on_tensors = (
            *[self._one_size, self._equal_sizes, self._element, self._rank] * 3,
            *[self._all_ranks, self._data, self._copy] * 2,
            self._dtype,
            *[self._members] * (4 if loose else 1),
        )

    def mutated(self, case: Case) -> Case:
        random = self.random
        self.drawer.like(case)
        tensors = list(case.tensors())
        if case.outputs and random.random() < 0.08:
            return self._node(case)
        if not tensors or random.random() < (0.3 if self.drawer.declared else 0.05):
            return self._setting(case)
        return random.choice(self._on_tensors)(case, *random.choice(tensors))

    def _node(self, case: Case) -> Case:
        other = self.random.choice(self.drawer.definitions)
        same_inputs = [p.type for p in other.inputs] == [p.type for p in case.definition.inputs]
        if same_inputs and case.settings.keys() <= other.attributes.keys():
            case = case._replace(definition=other)
        return case._replace(outputs=self.drawer.outputs(case.definition))

    def _setting(self, case: Case) -> Case:
        random, attributes = self.random, case.definition.attributes
        free = sorted(attributes.keys() - case.definition.implied())
        declared = [name for name in free if name in self.drawer.declared]
        if not free:
            return case
        attribute = attributes[
            random.choice(declared if declared and random.random() < 0.8 else free)
        ]
        old = case.settings.get(attribute.name)
        if old is not None and not attribute.required and random.random() < 0.2:
            return case.with_setting(attribute.name, None)
        if old and attribute.is_list and attribute.kind == "int" and random.random() < 0.6:
            return case.with_setting(attribute.name, self._nudged(old))
        return case.with_setting(attribute.name, self.drawer.setting(attribute))

    def _nudged(self, items: tuple[Any, ...]) -> tuple[Any, ...]:
        i = self.random.randrange(len(items))
        old, size = items[i], self.drawer.size()
        new = self.random.choice((old + 1, old + 1, old - 1, old + 2, -old, 0, 1, -1, size, -size))
        return (*items[:i], new, *items[i + 1 :])

    def _resized(self, case: Case, place: Place, fact: Fact, shape: Any) -> Case:
        return case.with_tensor(place, data.resized(self.random, fact, shape))

    def _new_size(self) -> int:
        pool = self.drawer.numbers if self.random.random() < 0.1 else SIZES
        return self.random.choice((self.drawer.size(), self.random.choice(pool)))

    def _one_size(self, case: Case, place: Place, fact: Any) -> Case:
        if not fact.shape:
            return self._element(case, place, fact)
        shape = list(fact.shape)
        shape[self.random.randrange(len(shape))] = self._new_size()
        return self._resized(case, place, fact, shape)

    def _equal_sizes(self, case: Case, _place: Place, fact: Any) -> Case:
        """Changes a size wherever it stands, or wherever it stands on one axis."""
        if not fact.shape:
            return self._setting(case)
        axis, new = self.random.randrange(len(fact.shape)), self.random.choice(SIZES)
        old, everywhere = fact.shape[axis], self.random.random() < 0.5

        def change(_place: Place, other: Any) -> Fact:
            hit = [n == old and (everywhere or i == axis) for i, n in enumerate(other.shape)]
            shape = [new if h else n for h, n in zip(hit, other.shape, strict=True)]
            return data.resized(self.random, other, shape)

        return case.mapped(change)

    def _rank(self, case: Case, place: Place, fact: Any) -> Case:
        shape, random = list(fact.shape), self.random
        if random.random() < 0.3:
            shape = list(self.drawer.shape(random.choice((0, 1, 1, 2, None))))
        elif shape and random.random() < 0.5:
            del shape[random.randrange(len(shape))]
        else:
            shape.insert(random.randint(0, len(shape)), random.choice((1, self.drawer.size())))
        return self._resized(case, place, fact, shape)

    def _all_ranks(self, case: Case, _place: Place, fact: Any) -> Case:
        """Adds or drops an axis in all tensors of one rank, and an item in lists of that length."""
        rank, size = len(fact.shape), self.random.choice(SIZES)
        drop = rank > 0 and self.random.random() < 0.45
        axis = self.random.choice((0, self.random.randint(0, rank - drop)))

        def change(_place: Place, other: Any) -> Fact:
            shape = other.shape
            if shape[:1] == (rank,) and len(shape) < rank and "int" in other.dtype:
                shape = (rank - 1 if drop else rank + 1, *shape[1:])
            elif len(shape) == rank:
                shape = (*shape[:axis], *(() if drop else (size,)), *shape[axis + drop :])
            return data.resized(self.random, other, shape)

        return case.mapped(change)

    def _element(self, case: Case, place: Place, fact: Any) -> Case:
        if not fact.value or "int" not in fact.dtype:
            return self._data(case, place, fact)
        return case.with_tensor(
            place, data.holding(fact.dtype, fact.shape, self._nudged(fact.value))
        )

    def _data(self, case: Case, place: Place, fact: Any) -> Case:
        return case.with_tensor(place, self.drawer.tensor(fact.dtype, fact.shape))

    def _copy(self, case: Case, place: Place, fact: Any) -> Case:
        """Takes another tensor's shape, or part of it, as a shape or as a value."""
        random = self.random
        shape = random.choice([other.shape for _, other in case.tensors()])
        shape = random.choice((shape, shape, shape, shape[:1], shape[-1:], shape[1:], shape[:-1]))
        if "int" in fact.dtype and random.random() < 0.5:
            return case.with_tensor(place, data.holding(fact.dtype, (len(shape),), shape))
        return self._resized(case, place, fact, shape)

    def _dtype(self, case: Case, place: Place, _fact: Any) -> Case:
        parameter = case.definition.inputs[place[0]]
        dtype = self.drawer.dtype(case.definition.types[parameter.type] or ("float32",))
        return with_dtype(self.drawer, case, place, dtype)

    def _members(self, case: Case, _place: Place, fact: Any) -> Case:
        """Adds or drops an optional input, or a member of the variadic ones."""
        inputs, random = case.definition.inputs, self.random
        loose = [i for i, p in enumerate(inputs) if p.arity and case.definition.types[p.type]]
        if not loose:
            return self._setting(case)
        index, grow = random.choice(loose), random.random() < 0.5
        parameter = inputs[index]
        peers = [f.dtype for (i, _), f in case.tensors() if inputs[i].type == parameter.type]
        dtype = peers[0] if peers else self.drawer.dtype(case.definition.types[parameter.type])
        new = self.drawer.tensor(dtype, random.choice(((), (1,), self.drawer.shape(1), fact.shape)))
        if parameter.arity == "?":
            return case.with_group(index, () if case.groups[index] else (new,))
        for i in loose:
            if i == index or (parameter.counter and inputs[i].counter == parameter.counter):
                group = case.groups[i]
                grow = grow or len(group) <= parameter.least
                case = case.with_group(i, (*group, *(group[-1:] or (new,))) if grow else group[1:])
        return case


def with_dtype(drawer: Drawer, case: Case, place: Place, dtype: str) -> Case:
    """Retypes a tensor, and all those that must have the same dtype."""
    inputs = case.definition.inputs
    parameter = inputs[place[0]]

    def change(other: Place, fact: Fact) -> Fact:
        tied = not parameter.mixed and inputs[other[0]].type == parameter.type
        return data.retyped(drawer.random, fact, dtype) if tied or other == place else fact

    return case.mapped(change)
