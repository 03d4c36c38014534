"""Writes a copy of a program in which each assignment states its type. Comments are not kept."""

from __future__ import annotations

import ast
from pathlib import Path

from shapewright.extend import UNKNOWN, Shapes, show, write_file
from toy_ir.reader import parse


def annotate(source: Path, target: Path, shapes: Shapes) -> None:
    lines = [_line(statement, shapes) for statement in parse(source)]
    write_file(target, "".join(f"{line}\n" for line in lines).encode())


def _line(statement: ast.stmt, shapes: Shapes) -> str:
    match statement:
        case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, value) if value:
            return f"{name}{_type(name, shapes)} = {ast.unparse(value)}"
        case ast.Return(ast.Tuple(items)) if items:
            return f"return {', '.join(map(ast.unparse, items))}"
    return ast.unparse(statement)


def _type(name: str, shapes: Shapes) -> str:
    dtype, shape = shapes.facts[name][:2]
    if dtype is UNKNOWN:
        return ""
    if type(shape) is not tuple:
        return f": {dtype}"
    axes = ["_" if axis is UNKNOWN else show(axis, shapes.name_of) for axis in shape]
    return f": {dtype}[{', '.join(axes) or '()'}]"
