"""The exceptions that shapewright raises on purpose."""

from bisect import bisect
from collections.abc import Iterable

_MAX_COMPARED = 2000
_MAX_MISSPELT_LENGTH = 500


class ShapewrightError(Exception):
    """The base of every error below. Its text is written for the user."""


class InputError(ShapewrightError, ValueError):
    """A model, argument or call that cannot be used. The command line exits with status 2."""


class RuleError(InputError):
    """A `.shp` file that cannot be loaded. Its text shows every fault, with its source line."""


class ShapeError(ShapewrightError):
    """No run of the graph can succeed. The command line exits with status 1."""

    def __init__(self, message: str, node: str | None = None) -> None:
        super().__init__(message)
        self.node = node


class CopyWarning(UserWarning):
    """What the user of a model that we wrote should know, such as a condition that it relies on."""


def suggestion(name: str, known: Iterable[str]) -> str:
    """The end of a message about a misspelt `name`: the nearest known one, if any is near."""
    from difflib import get_close_matches

    if len(name) > _MAX_MISSPELT_LENGTH:
        return ""
    names = list(known)
    if len(names) > _MAX_COMPARED:
        # One slip leaves the start or the end of a name as it was.
        ends = _neighbours(name[::-1], [other[::-1] for other in names])
        names = [*_neighbours(name, names), *[end[::-1] for end in ends]]
    nearest = get_close_matches(name, names, n=1)
    return f"; did you mean {nearest[0]!r}?" if nearest else ""


def _neighbours(name: str, names: list[str]) -> list[str]:
    """Those that stand around `name` in alphabetical order."""
    ordered, reach = sorted(names), _MAX_COMPARED // 4
    at = bisect(ordered, name)
    return ordered[max(at - reach, 0) : at + reach]
