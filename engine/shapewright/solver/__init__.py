"""The fixpoint engine: evaluation, constraints, calls, loops and cells."""

from shapewright.solver.claims import Claim, Claims
from shapewright.solver.scope import MainScope
from shapewright.solver.task import ASSUMED, Task

__all__ = ["ASSUMED", "Claim", "Claims", "MainScope", "Task"]
