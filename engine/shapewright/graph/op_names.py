"""Ops as people name them."""

from collections.abc import Collection

from shapewright.errors import InputError, suggestion


def full_name(op: str, known: Collection[str], missing: str) -> str:
    """The op that is meant. Its domain may be left out where that leaves only one."""
    if op in known:
        return op
    found = sorted(name for name in known if name.endswith(f".{op}"))
    if len(found) == 1:
        return found[0]
    if found:
        raise InputError(f"{op!r} may mean {' or '.join(found)}")
    by_case = {name.rpartition(".")[2].lower(): name for name in sorted(known, reverse=True)}
    same = by_case.get(op.lower())
    hint = f"; did you mean {same!r}?" if same else suggestion(op, known)
    raise InputError(f"{missing} {op!r}{hint}")
