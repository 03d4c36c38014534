"""Plants type faults in the shipped rules, and counts those that the static check finds.

    python benchmarks/planted_type_faults.py [--seed N] [--faults N] [--show]

docs/authoring.md gives the method and the result.
"""

from __future__ import annotations

import argparse
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from random import Random
from typing import Any, NamedTuple

from shapewright.language import syntax as s
from shapewright.language.authoring.examples import example_problem
from shapewright.language.check import check
from shapewright.language.library.files import LIBRARY, shipped
from shapewright.language.library.ruleset import Entry
from shapewright.language.runtime.trial import Failure, Overrun, Unreached
from shapewright.language.syntax.unit import Unit

KINDS = ("field", "operand", "argument", "branch")
RUN = ("outputs", "statements")


class Site(NamedTuple):
    unit: Unit
    owner: s.Rule | s.Definition
    node: Any


class Planted(NamedTuple):
    kind: str
    site: Site
    new: Any
    found: bool

    def __str__(self) -> str:
        source, at = self.site.unit.source, self.site.node.at
        line = source.text.split("\n")[at.line - 1].strip()
        return f"{source.name}:{at.line}:{at.column}: {self.kind} {self.new} in `{line}`"


def sites(files: Sequence[str]) -> dict[str, list[Site]]:
    found = defaultdict(list)
    for unit in map(shipped, files):
        for owner in (*unit.module.definitions, *unit.module.rules):
            code = owner if isinstance(owner, s.Node) else [getattr(owner, name) for name in RUN]
            for node in s.walk(code):
                for kind, part in _parts(node):
                    found[kind].append(Site(unit, owner, part))
    return found


def _parts(node: Any) -> Iterator[tuple[str, Any]]:
    match node:
        case s.Field():
            yield "field", node
        case s.Binary(_, left, right):
            yield from (("operand", left), ("operand", right))
        case s.Unary(_, operand) | s.Slice(operand):
            yield "operand", operand
        case s.Subscript(base, items):
            yield from (("operand", part) for part in (base, *items) if type(part) is not s.Run)
        case s.FunctionCall(_, arguments):
            yield from (("argument", part) for part in arguments if type(part) is not s.Run)
        case s.If(_, then, otherwise):
            yield from (("branch", then), ("branch", otherwise))
        case s.Arm(_, result):
            yield "branch", result


def changed(kind: str, node: Any, random: Random) -> Any:
    """A slip in a field's name, or else a value that is likely to be of another type."""
    if kind == "field":
        i = random.randrange(len(node.name))
        return node._replace(name=node.name[:i] + node.name[i + 1 :] + random.choice(["", "s"]))
    options = [s.Literal("a", node.at), s.Literal(2, node.at), s.ListOf((node,), node.at)]
    if isinstance(node, s.Field | s.Subscript):
        options.append(node.base)
    return random.choice(options)


def _replaced(code: Any, old: Any, new: Any) -> Any:
    if code is old:
        return new
    if isinstance(code, s.Rule):
        return code.set(**{name: _replaced(getattr(code, name), old, new) for name in RUN})
    if not isinstance(code, s.Node) and type(code) is not tuple:
        return code
    parts = [_replaced(part, old, new) for part in code]
    return tuple(parts) if type(code) is tuple else code._make(parts)


def _faults_when_run(unit: Unit, rules: Sequence[s.Rule]) -> bool:
    """The judge of what is a type fault, which knows nothing of the static check."""
    for rule in rules:
        entry = Entry(unit, rule)
        for example in rule.examples:
            try:
                example_problem(entry, example)
            except TypeError:
                return True
            except (Failure, Overrun, Unreached, ValueError, ArithmeticError):
                continue
    return False


def plant(files: Sequence[str], number: int, seed: int) -> list[Planted]:
    """As many of each kind, at places drawn at random."""
    random, places, planted = Random(seed), sites(files), []
    while len(planted) < number:
        kind = KINDS[len(planted) % len(KINDS)]
        site = random.choice(places[kind])
        new, module = changed(kind, site.node, random), site.unit.module
        owner = _replaced(site.owner, site.node, new)
        unit = Unit(site.unit.source, site.unit.imports)
        unit.module = module._replace(
            definitions=tuple(owner if d is site.owner else d for d in module.definitions),
            rules=tuple(owner if rule is site.owner else rule for rule in module.rules),
        )
        if _faults_when_run(unit, [owner] if isinstance(owner, s.Rule) else module.rules):
            planted.append(Planted(kind, site, new, found=bool(check(unit))))
    return planted


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--faults", type=int, default=200)
    parser.add_argument("--show", action="store_true", help="list the faults that are missed")
    options = parser.parse_args()
    files = sorted(path.relative_to(LIBRARY).as_posix() for path in LIBRARY.rglob("*.shp"))
    planted = plant(files, options.faults, options.seed)
    totals = Counter(each.kind for each in planted)
    for kind in KINDS:
        print(f"{kind:9}{sum(p.found for p in planted if p.kind == kind):4} of {totals[kind]}")
    found = sum(each.found for each in planted)
    print(f"{'all':9}{found:4} of {len(planted)}: {found / len(planted):.1%}")
    for each in planted if options.show else ():
        if not each.found:
            print(each)


if __name__ == "__main__":
    main()
