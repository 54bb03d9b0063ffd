"""Spells Python values as the arguments of a function that `apply` calls."""

import numbers
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from . import _options
from ._errors import InputError


@dataclass(frozen=True)
class Term:
    """An entry of a matrix's columns that is more than a name. `cat` and `pattern` make them."""

    text: str
    column: str | None = None
    """The one that it reads. None for a pattern."""


def _quoted(name: str) -> str:
    is_plain = name == name.strip(" ") and re.fullmatch(r"[^,:()*@`]+", name)
    return name if is_plain else "`" + name.replace("`", "``") + "`"


def cat(column: str, ref: str | int | bool | None = None) -> Term:
    """A categorical column, as an indicator for each of its levels but `ref`, which is by default the first.

    >>> args = {"X": ["price", fanfold.cat("region", ref="north")], "y": "sales"}
    """
    if not isinstance(column, str):
        raise _options.wrong_type("cat", "a column's name", column)
    return Term(f"cat({_quoted(column)}{'' if ref is None else ',ref=' + _quoted(level(ref, 'ref'))})", column)


def pattern(text: str) -> Term:
    """The columns whose names match, in the table's order. `*` stands for any letters.

    It leaves out the key, the time and the columns that are bound by name.

    >>> args = {"X": fanfold.pattern("x*"), "y": "sales"}
    """
    if not isinstance(text, str):
        raise _options.wrong_type("pattern", "a string", text)
    if "*" not in text or re.search(r"[,:()@`]|^ | $", text):
        raise InputError(f"the pattern {text!r} needs a *, and cannot hold , : ( ) @ ` or a space at either end")
    return Term(text)


def level(value: Any, keyword: str) -> str:
    """A cell, as tables spell it."""
    spelt = _options.literal(value, keyword)
    return spelt.lower() if spelt in ("TRUE", "FALSE") and not isinstance(value, str) else spelt


def table_name(name: object, keyword: str) -> str:
    if not isinstance(name, str) or not re.fullmatch(r"\w+", name):
        raise InputError(f"{keyword}: a table's name takes letters, digits and _, but was given {name!r}")
    return name


def _column_list(value: object, keyword: str, bound: list[str | None]) -> str:
    if isinstance(value, Mapping):
        if len(value) != 1:
            raise InputError(f"{keyword}: a matrix takes its columns from one table, as in {{'future': ['price']}}")
        ((table, columns),) = value.items()
        if not isinstance(columns, Mapping):
            return f"{table_name(table, keyword)}:{_column_list(columns, keyword, [])}"
    is_list = isinstance(value, Iterable) and not isinstance(value, str | bytes | set | frozenset | Mapping)
    is_frame = hasattr(value, "columns") or hasattr(value, "__arrow_c_stream__")
    items = []
    for item in value if isinstance(value, Iterable) and is_list and not is_frame else [value]:
        if not isinstance(item, str | Term):
            raise _options.wrong_type(f"{keyword} is a matrix, so it", "column names", item)
        items.append(item.text if isinstance(item, Term) else _quoted(item))
        bound.append(item.column if isinstance(item, Term) else item)
    if not items:
        raise InputError(f"{keyword} names no column")
    return ",".join(items)


def _scalar(value: Any, declared: str, keyword: str) -> str:
    if declared == "string" and not isinstance(value, str | os.PathLike):
        raise _options.wrong_type(keyword, "a string", value)
    if getattr(value, "ndim", None) == 0 and hasattr(value, "item"):
        value = value.item()
    if isinstance(value, Decimal):
        value = int(value) if declared == "integer" and value.is_finite() and value == int(value) else float(value)
    if declared in ("real", "integer", "boolean"):
        if not isinstance(value, numbers.Real):
            raise _options.wrong_type(keyword, "True or False" if declared == "boolean" else "a number", value)
        is_whole = isinstance(value, int) or float(value).is_integer()
        if isinstance(value, bool) or (declared != "real" and is_whole):
            value = value.__trunc__()
    return _options.literal(value, keyword)


def spelt(name: str, value: object, declared: str, bound: list[str | None]) -> str:
    """`declared` is of ApplyOptions.parameter_types(). `bound` gets the columns read, and None for a pattern."""
    keyword = f"args[{name!r}]"
    return _column_list(value, keyword, bound) if declared == "matrix" else _scalar(value, declared, keyword)
