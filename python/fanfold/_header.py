"""A DML function's header and comment, as Python shows a function."""

import ast
import collections
import functools
import inspect
import keyword
import textwrap
from collections.abc import Sequence
from typing import Any, NamedTuple

from . import _native

Row = tuple[str, str, str | None, str]

_ANNOTATIONS = {"Boolean": bool, "Integer": int, "Double": float, "String": str}
_CONSTANTS = {"TRUE": True, "FALSE": False, "Inf": float("inf"), "-Inf": -float("inf"), "NaN": float("nan")}


class Dml:
    """A type or a default that only DML can spell. As an argument, it stands for the parameter's default."""

    def __init__(self, text: str) -> None:
        self.text = text

    def __repr__(self) -> str:
        return _native.printable(self.text)


class Entry(NamedTuple):
    """A parameter or a result."""

    name: str
    type: str
    default: str | None
    meaning: str

    def annotation(self) -> object:
        return _ANNOTATIONS.get(self.type) or Dml(self.type.partition("[")[0])

    def default_value(self) -> object:
        if self.default is None:
            return inspect.Parameter.empty
        try:
            value = _CONSTANTS[self.default] if self.default in _CONSTANTS else _plain_literal(self.default)
        except (ValueError, SyntaxError):
            return Dml(self.default)
        if self.type == "Double" and type(value) is int:
            return float(value)
        return value if type(value) is _ANNOTATIONS.get(self.type) else Dml(self.default)


def _plain_literal(text: str) -> object:
    if "\\" in text or len(text) > 1000:
        raise ValueError("the two languages may read it differently")
    return ast.literal_eval(text)


def python_names(names: Sequence[str]) -> list[str]:
    """`lambda` becomes `lambda_`."""
    spelled: list[str] = []
    for name in names:
        word = name
        while keyword.iskeyword(word) or (word != name and word in (*names, *spelled)):
            word += "_"
        spelled.append(word)
    return spelled


def signature(parameters: Sequence[Entry], results: Sequence[Entry]) -> inspect.Signature:
    kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
    shown = [
        inspect.Parameter(name, kind, default=entry.default_value(), annotation=entry.annotation())
        for name, entry in zip(python_names([entry.name for entry in parameters]), parameters, strict=True)
    ]
    if len(results) > 1:
        returned: object = Dml(f"({', '.join(entry.name for entry in results)})")
    else:
        returned = results[0].annotation() if results else None
    # In DML, a parameter with no default may follow one that has one.
    return inspect.Signature(shown, return_annotation=returned, __validate_parameters__=False)


def docstring(summary: str, details: str, parameters: Sequence[Entry], results: Sequence[Entry]) -> str:
    """In NumPy's style."""
    parts = [textwrap.fill(paragraph, 100) for paragraph in (summary, *details.split("\n")) if paragraph]
    for title, entries in (("Parameters", parameters), ("Returns", results)):
        lines = [title, "-" * len(title)]
        for name, entry in zip(python_names([entry.name for entry in entries]), entries, strict=True):
            lines.append(f"{name} : {entry.type}" + (f", default {entry.default}" if entry.default else ""))
            lines += textwrap.wrap(entry.meaning, 100, initial_indent="    ", subsequent_indent="    ")
        if entries:
            parts.append("\n".join(lines))
    return "\n".join(map(_native.printable, "\n\n".join(parts).split("\n")))


@functools.cache
def result_class(fields: tuple[str, ...]) -> Any:
    made: Any = collections.namedtuple("Results", python_names(fields), rename=True)  # type: ignore[misc]

    def reduce(results: Any) -> tuple[Any, ...]:
        return _results, (fields, tuple(results))

    made.__reduce__ = reduce  # type: ignore[method-assign, assignment]
    return made


def _results(fields: tuple[str, ...], values: tuple[Any, ...]) -> Any:
    return result_class(fields)._make(values)
