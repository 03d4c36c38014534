"""The ops, as the kernels that `shapewright verify` checks the rules against."""

from __future__ import annotations

from shapewright.extend import Case, Kernels, Ran, Refused, to_array, to_fact
from toy_ir.ops import OPS


class ToyKernels(Kernels):
    def run(self, case: Case) -> Ran | Refused:
        if case.definition.op not in OPS:
            return Refused("it has no kernel", "absent")
        result = OPS[case.definition.op](*map(to_array, case.inputs()), **case.attrs())
        return Ran((to_fact(result),))
