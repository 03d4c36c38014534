"""From text to a syntax tree. The package itself offers the tree's classes."""

from shapewright.language.syntax.nodes import *  # noqa: F403
