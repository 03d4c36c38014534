"""Small changes to a case."""

from __future__ import annotations

from typing import Any

from shapewright.facts import Fact
from shapewright.verify.cases import Case, Place
from shapewright.verify.generate import data
from shapewright.verify.generate.numbers import numbers, renumbered
from shapewright.verify.generate.sampling import SIZES, Sampler


class Mutator:
    def __init__(self, sampler: Sampler) -> None:
        self.sampler, self.choose = sampler, sampler.choose
        loose = any(p.arity for definition in sampler.definitions for p in definition.inputs)
        self._on_tensors = (
            *[self._one_size, self._equal_sizes, self._element, self._rank] * 3,
            *[self._all_ranks, self._data, self._copy] * 2,
            self._dtype,
            self._exchange,
            self._other_sizes,
            *[self._members] * (4 if loose else 1),
        )

    def mutated(self, case: Case) -> Case:
        choose = self.choose
        self.sampler.like(case)
        tensors = list(case.tensors())
        if case.outputs and choose.chance(0.08):
            return self._node(case)
        if not tensors or choose.chance(0.3 if self.sampler.declared else 0.05):
            return self._setting(case)
        return choose.one(self._on_tensors)(case, *choose.one(tensors))

    def perturbed(self, case: Case) -> Case:
        """A change of the kind that a typo in a rule makes: an exchange, or a number off by one."""
        choose, tensors, found = self.choose, list(case.tensors()), numbers(case)
        if not found:
            return self.mutated(case)
        if tensors and choose.chance(0.4):
            return self._exchange(case, *choose.one(tensors))
        found[choose.below(len(found))] += choose.one((-1, 1))
        return renumbered(choose, case, found)

    def _node(self, case: Case) -> Case:
        other = self.choose.one(self.sampler.definitions)
        same_inputs = [p.type for p in other.inputs] == [p.type for p in case.definition.inputs]
        if same_inputs and case.settings.keys() <= other.attributes.keys():
            case = case._replace(definition=other)
        return case._replace(outputs=self.sampler.outputs(case.definition))

    def _setting(self, case: Case) -> Case:
        choose = self.choose
        if not (attribute := self.sampler.attribute(case.definition)):
            return case
        old = case.settings.get(attribute.name)
        if old is not None and not attribute.required and choose.chance(0.2):
            return case.with_setting(attribute.name, None)
        if old and attribute.is_list and attribute.kind == "int" and choose.chance(0.6):
            return case.with_setting(attribute.name, self._nudged(old))
        return case.with_setting(attribute.name, self.sampler.setting(attribute))

    def _nudged(self, items: tuple[Any, ...]) -> tuple[Any, ...]:
        i = self.choose.below(len(items))
        old, size = items[i], self.sampler.size()
        new = self.choose.one((old + 1, old + 1, old - 1, old + 2, -old, 0, 1, -1, size, -size))
        return (*items[:i], new, *items[i + 1 :])

    def _one_size(self, case: Case, place: Place, fact: Any) -> Case:
        if not fact.shape:
            return self._element(case, place, fact)
        shape, choose = list(fact.shape), self.choose
        usual = self.sampler.subject.numbers if choose.chance(0.15) else SIZES
        new = self.sampler.size() if choose.chance(0.5) else choose.one(usual)
        shape[choose.below(len(shape))] = new
        return data.with_shape(self.choose, case, place, fact, shape)

    def _equal_sizes(self, case: Case, _place: Place, fact: Any) -> Case:
        """Changes a size wherever it stands, or wherever it stands on one axis."""
        if not fact.shape:
            return self._setting(case)
        axis, new = self.choose.below(len(fact.shape)), self.choose.one(SIZES)
        old, axes = fact.shape[axis], range(99) if self.choose.chance(0.5) else [axis]
        return data.reshaped(
            self.choose,
            case,
            lambda shape: [new if n == old and i in axes else n for i, n in enumerate(shape)],
        )

    def _other_sizes(self, case: Case, _place: Place, _fact: Any) -> Case:
        """Renames all sizes but 1, so that those that must agree still do."""
        old = sorted({n for _, fact in case.tensors() for n in fact.shape} - {1})
        new = dict(zip(old, self.choose.shuffled(range(2, 10)), strict=False))
        return data.reshaped(self.choose, case, lambda shape: [new.get(n, n) for n in shape])

    def _exchange(self, case: Case, place: Place, fact: Any) -> Case:
        """Two neighbouring sizes or elements change places."""
        by_value = fact.value and "int" in fact.dtype and len(fact.shape) == 1
        items = list(fact.value if by_value else fact.shape)
        if len(items) < 2:
            return self._element(case, place, fact)
        i = self.choose.below(len(items) - 1)
        items[i : i + 2] = items[i + 1], items[i]
        if by_value:
            return case.with_tensor(place, fact._replace(value=tuple(items)))
        return data.with_shape(self.choose, case, place, fact, items)

    def _rank(self, case: Case, place: Place, fact: Any) -> Case:
        shape, choose = list(fact.shape), self.choose
        if choose.chance(0.3):
            shape = list(self.sampler.shape(choose.one((0, 1, 1, 2, None))))
        elif shape and choose.chance(0.5):
            del shape[choose.below(len(shape))]
        else:
            shape.insert(choose.below(len(shape) + 1), choose.one((1, self.sampler.size())))
        # Inputs often come in pairs of one shape, as a scale and its zero point do.
        twins = [(p, f) for p, f in case.tensors() if p > place and f.shape == fact.shape]
        for twin in twins[: choose.one((0, 0, 1))]:
            case = data.with_shape(self.choose, case, *twin, shape)
        return data.with_shape(self.choose, case, place, fact, shape)

    def _all_ranks(self, case: Case, _place: Place, fact: Any) -> Case:
        """Adds or drops an axis in all tensors of one rank, and an item in lists of that length."""
        rank, size = len(fact.shape), self.choose.one(SIZES)
        drop = rank > 0 and self.choose.chance(0.45)
        axis = self.choose.one((0, self.choose.below(rank - drop + 1)))

        def change(_place: Place, other: Any) -> Fact:
            shape = other.shape
            if shape[:1] == (rank,) and len(shape) < rank and "int" in other.dtype:
                shape = (rank - 1 if drop else rank + 1, *shape[1:])
            elif len(shape) == rank:
                shape = (*shape[:axis], *(() if drop else (size,)), *shape[axis + drop :])
            return data.resized(self.choose, other, shape)

        return case.mapped(change)

    def _element(self, case: Case, place: Place, fact: Any) -> Case:
        if not fact.value or "int" not in fact.dtype:
            return self._data(case, place, fact)
        return case.with_tensor(
            place, data.holding(fact.dtype, fact.shape, self._nudged(fact.value))
        )

    def _data(self, case: Case, place: Place, fact: Any) -> Case:
        return case.with_tensor(place, self.sampler.tensor(fact.dtype, fact.shape))

    def _copy(self, case: Case, place: Place, fact: Any) -> Case:
        """Takes another tensor's shape, or part of it, as a shape or as a value."""
        choose = self.choose
        shape = choose.one([other.shape for _, other in case.tensors()])
        shape = choose.one((shape, shape, shape, shape[:1], shape[-1:], shape[1:], shape[:-1]))
        if "int" in fact.dtype and choose.chance(0.5):
            return case.with_tensor(place, data.holding(fact.dtype, (len(shape),), shape))
        return data.with_shape(self.choose, case, place, fact, shape)

    def _dtype(self, case: Case, place: Place, _fact: Any) -> Case:
        parameter = case.definition.inputs[place[0]]
        dtype = self.sampler.dtype(case.definition.types[parameter.type] or ("float32",))
        return data.with_dtype(self.choose, case, place, dtype)

    def _members(self, case: Case, _place: Place, fact: Any) -> Case:
        """Adds or drops an optional input, or a member of the variadic ones."""
        inputs, choose = case.definition.inputs, self.choose
        loose = [i for i, p in enumerate(inputs) if p.arity and case.definition.types[p.type]]
        if not loose:
            return self._setting(case)
        index, grow = choose.one(loose), choose.chance(0.5)
        parameter = inputs[index]
        dtype = self.sampler.dtype_in(case, index)
        new = self.sampler.tensor(dtype, choose.one(((), (1,), self.sampler.shape(1), fact.shape)))
        if parameter.arity == "?":
            return case.with_group(index, () if case.groups[index] else (new,))
        for i in loose:
            if i == index or (parameter.counter and inputs[i].counter == parameter.counter):
                group = case.groups[i]
                grow = grow or len(group) <= parameter.least
                case = case.with_group(i, (*group, *(group[-1:] or (new,))) if grow else group[1:])
        return case
