"""The exceptions that shapewright raises on purpose."""

from collections.abc import Iterable
from difflib import get_close_matches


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


def suggestion(name: str, known: Iterable[str]) -> str:
    """The end of a message about a misspelt `name`: the nearest known one, if any is near."""
    nearest = get_close_matches(name, list(known), n=1)
    return f"; did you mean {nearest[0]!r}?" if nearest else ""
