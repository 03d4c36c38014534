"""Builds loops in both of TensorFlow's styles from one description.

A body is nodes that read `i` and `state`, and the outer tensors that `uses` names; its last node
gives the next state. The test is `i < limit`, unless `test` gives nodes that end in another.
"""

from building import constant, function, node, ref
from shapewright.graph import FunctionRef


def _counting(test):
    step = [constant("one", 1), node("next", "AddV2", "i", "one")]
    return test or [node("goes_on", "Less", "i", "limit")], step


def functional(name, start, limit, body, test=(), uses=()):
    """The parts of a model in which the node `name` is the loop's final state."""
    (test, step), parameters = _counting(test), ["i", "state", "limit", *uses]
    functions = {"cond": FunctionRef(f"{name}_test"), "body": FunctionRef(f"{name}_body")}
    return [
        constant(f"{name}/zero", 0),
        node(f"{name}/loop", "While", f"{name}/zero", start, limit, *uses, **functions),
        node(name, "Identity", f"{name}/loop:1"),
        function(f"{name}_test", parameters, [test[-1].name], *test),
        function(f"{name}_body", parameters, ["next", body[-1].name, "limit", *uses], *step, *body),
    ]


def dataflow(name, start, limit, body, test=(), uses=()):
    test, step = _counting(test)
    parts = [constant(f"{name}/zero", 0)]

    def inside(nodes, scope, state, pivot):
        own = {each.name: (f"{scope}/{each.name}", None) for each in nodes}
        names = {**{each: (f"{name}/{each}", 0) for each in ("limit", *uses)}, **state, **own}
        for each in nodes:
            inputs = [(names[n][0], port if n in own else names[n][1]) for n, port in each.inputs]
            controls = tuple(own[n][0] for n in each.controls)
            if each.op == "Enter" or not inputs:
                controls += (pivot,)
            yield each._replace(name=own[each.name][0], inputs=tuple(inputs), controls=controls)

    for inner, outer in {"limit": limit, **{each: each for each in uses}}.items():
        parts.append(node(f"{name}/{inner}", "Enter", outer, frame_name=name))
    for slot, entry, last in (("i", f"{name}/zero", "next"), ("state", start, body[-1].name)):
        at = f"{name}/{slot}"
        parts += [
            node(f"{at}/enter", "Enter", entry, frame_name=name),
            node(f"{at}/head", "Merge", f"{at}/enter", f"{at}/back"),
            node(f"{at}/switch", "Switch", f"{at}/head", f"{name}/test/{test[-1].name}"),
            node(at, "Identity", f"{at}/switch:1"),
            node(f"{at}/back", "NextIteration", f"{name}/body/{last}"),
        ]
    heads = {slot: ref(f"{name}/{slot}/head") for slot in ("i", "state")}
    taken = {slot: ref(f"{name}/{slot}") for slot in ("i", "state")}
    parts += inside(test, f"{name}/test", heads, f"{name}/i/head")
    parts += inside([*step, *body], f"{name}/body", taken, f"{name}/i")
    return [*parts, node(name, "Exit", f"{name}/state/switch:0")]


def rows(name, tensor):
    return [
        node(f"{name}/shape", "Shape", tensor),
        constant(f"{name}/axis", 0),
        node(name, "Gather", f"{name}/shape", f"{name}/axis"),
    ]


def appending(tensor, name="grown"):
    return [constant(f"{name}/axis", 0), node(name, "ConcatV2", "state", tensor, f"{name}/axis")]
