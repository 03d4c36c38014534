"""Any sequence of edits equals a fresh solve in any node order, and old snapshots never change."""

import dataclasses

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule

from shapewright import InputError, Refiner, Result, ShapeError, load_rules
from shapewright.api.analysis import Analysis
from shapewright.report.inference import as_json

shapes = st.none() | st.lists(st.sampled_from([None, None, 1, 2, 3, "a", "b"]), max_size=2)
matrices = st.lists(st.sampled_from([None, None, 2, 3, "a", "b"]), min_size=2, max_size=2)
picks = st.integers(0, 99)
names = st.text("pqrs", min_size=1, max_size=3)

OPS = {
    "Relu": (1, {}),
    "Mystery": (1, {}),
    "Unique": (1, {}),
    "AddV2": (2, {}),
    "MatMul": (2, {}),
    "Pack": (2, {"axis": 0}),
    "Merge": (2, {}),
}


def everything(result):
    described = as_json(result)
    return {**described, "inputs": sorted(described["inputs"])}, dict(result)


class Edits(RuleBasedStateMachine):
    @initialize(first=matrices, second=matrices, random=st.randoms(use_true_random=False))
    def start(self, first, second, random):
        self.random, self.history, self.tensors = random, [], ["x", "y"]
        self.now = (
            Refiner(load_rules("tf"))
            .add_node("x", "Placeholder", attrs={"dtype": "float32", "shape": first})
            .add_node("y", "Placeholder", attrs={"dtype": "float32", "shape": second})
            .add_node("v", "VarHandleOp", attrs={"dtype": "float32", "shape": [2, 2]})
        )

    def tensor(self, pick):
        return self.tensors[pick % len(self.tensors)]

    def edit(self, change, *added):
        old = self.now
        self.history.append((old, everything(old)))
        try:
            self.now = change(old)
        except (ShapeError, InputError):
            return
        self.tensors += added
        differing = [name for name, tensor in self.now.items() if old.get(name) != tensor]
        assert self.now.changed == tuple(sorted(differing))

    @rule(name=names, op=st.sampled_from(sorted(OPS)), inputs=st.tuples(picks, picks))
    def add(self, name, op, inputs):
        arity, attrs = OPS[op]
        given = [self.tensor(pick) for pick in inputs[:arity]]
        self.edit(lambda graph: graph.add_node(name, op, given, attrs), name)

    @rule(name=names, shape=shapes | matrices)
    def add_input(self, name, shape):
        self.edit(lambda graph: graph.add_input(name, "float32", shape), name)

    @rule(name=names, value=st.none() | picks)
    def use_variable(self, name, value):
        if value is None:
            self.edit(
                lambda g: g.add_node(name, "ReadVariableOp", ["v"], {"dtype": "float32"}), name
            )
        else:
            inputs, attrs = ["v", self.tensor(value)], {"dtype": "float32"}
            self.edit(lambda g: g.add_node(name, "AssignVariableOp", inputs, attrs))

    @rule(pick=picks, shape=shapes | matrices)
    def set_shape(self, pick, shape):
        self.edit(lambda graph: graph.set_shape(self.tensor(pick), shape))

    @rule(
        pick=picks,
        inputs=st.tuples(picks, picks),
        mode=st.sampled_from(["replace", "merge", "relax"]),
    )
    def rewire(self, pick, inputs, mode):
        name = self.tensor(pick)
        arity, _ = OPS.get(self.now._analysis.graph.nodes[name].op, (0, {}))
        given = [self.tensor(other) for other in inputs[:arity]] or None
        self.edit(lambda graph: graph.update_node(name, given, mode=mode))

    @rule(name=st.sampled_from("xy"), shape=matrices, mode=st.sampled_from(["replace", "relax"]))
    def redeclare(self, name, shape, mode):
        self.edit(lambda graph: graph.update_node(name, attrs={"shape": shape}, mode=mode))

    @rule(pick=picks)
    def remove(self, pick):
        if (name := self.tensor(pick)) not in ("x", "y"):
            self.edit(lambda graph: graph.remove_node(name))
            self.tensors = [tensor for tensor in self.tensors if tensor in self.now]

    @rule(pick=picks, op=st.sampled_from(["AddV2", "MatMul", "Pack"]))
    def change_op(self, pick, op):
        name = self.tensor(pick)
        if OPS.get(self.now._analysis.graph.nodes[name].op, (0,))[0] == 2:
            self.edit(lambda graph: graph.update_node(name, op=op))

    @invariant()
    def equals_a_fresh_solve_in_any_order(self):
        task = self.now._snapshot.task
        nodes = list(task.model.graph.nodes.items())
        self.random.shuffle(nodes)
        graph = dataclasses.replace(task.model.graph, nodes=dict(nodes))
        fresh = Result(
            Analysis(task._replace(model=dataclasses.replace(task.model, graph=graph)).solve())
        )
        assert everything(self.now) == everything(fresh)

    def teardown(self):
        for snapshot, seen in getattr(self, "history", ()):
            # A new view, so that nothing is answered from what the snapshot has cached.
            assert everything(Result(Analysis(snapshot._analysis.scope))) == seen


Edits.TestCase.settings = settings(
    max_examples=80, stateful_step_count=20, derandomize=True, deadline=None
)
TestEdits = Edits.TestCase
