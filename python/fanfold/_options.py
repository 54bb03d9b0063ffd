"""Turns keyword arguments into options. A value of the wrong type is a TypeError, and a bad one an InputError."""

import difflib
import numbers
import operator
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, TypeAlias, TypedDict, TypeVar

from . import _native
from ._errors import InputError

Path: TypeAlias = str | os.PathLike[str]
Columns: TypeAlias = str | Sequence[str]
Size: TypeAlias = int | str
Arguments: TypeAlias = Mapping[str, object] | Sequence[object]
T = TypeVar("T")

MOST_THREADS = 4096
MOST_RANKS = 256


def wrong_type(keyword: str, wanted: str, value: object) -> TypeError:
    return TypeError(f"{keyword} takes {wanted}, but was given {type(value).__name__}")


def text(value: object, keyword: str) -> str:
    """None is the empty text, which options take for "not given"."""
    if value is None:
        return ""
    if not isinstance(value, str):
        raise wrong_type(keyword, "a string", value)
    return value


def texts(value: object, keyword: str) -> list[str]:
    if value is None:
        return []
    items: list[Any] = list(value) if isinstance(value, Iterable) and not isinstance(value, str | bytes) else [value]
    for item in items:
        if not isinstance(item, str):
            raise wrong_type(keyword, "a string or a list of them", item)
    return items


def path(value: object, keyword: str) -> str:
    if value is None:
        return ""
    if not isinstance(value, str | bytes | os.PathLike):
        raise wrong_type(keyword, "a path", value)
    name = os.fsdecode(value)
    if "\0" in name:
        raise InputError(f"{keyword}: the path {name!r} holds a null character")
    return os.path.expanduser(name) if name.startswith("~/") else name


def paths(value: object, keyword: str) -> list[str]:
    if value is None:
        return []
    several = value if isinstance(value, Iterable) and not isinstance(value, str | bytes) else [value]
    return [path(item, keyword) for item in several]


def whole(value: Any, keyword: str, least: int, most: int) -> int:
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise wrong_type(keyword, "a whole number", value)
    if not least <= (number := operator.index(value)) <= most:
        raise InputError(f"{keyword} takes a whole number from {least} to {most}, but was given {number}")
    return number


def real(value: object, keyword: str) -> float:
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise wrong_type(keyword, "a number", value)
    return float(value)


def choice(value: object, keyword: str, choices: Mapping[str, T]) -> T:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{keyword} takes one of {', '.join(choices)}, but was given {value!r}")
    return choices[value]


def threads(value: int | None) -> int:
    return 0 if value is None else whole(value, "threads", 1, MOST_THREADS)


def ranks(value: int | None) -> int:
    return 1 if value is None else whole(value, "ranks", 1, MOST_RANKS)


def seed(value: int) -> int:
    return whole(value, "seed", 0, 2**64 - 1)


def size(value: Size | None, keyword: str = "memory") -> int:
    """Bytes, or a text such as "256MiB"."""
    if value is None:
        return 0
    return _native.parse_size(value, keyword) if isinstance(value, str) else whole(value, keyword, 1, 2**56)


def literal(value: Any, keyword: str) -> str:
    """A scalar or a path, as it would be typed on the command line."""
    if getattr(value, "ndim", None) == 0 and hasattr(value, "item"):  # one of NumPy's scalars
        value = value.item()
    if isinstance(value, bool):
        return "TRUE" if value else "FALSE"
    if isinstance(value, int):
        return str(int(value))
    if isinstance(value, numbers.Real):
        written = repr(float(value))
        return {"nan": "NaN", "inf": "Inf", "-inf": "-Inf"}.get(written, written)
    if isinstance(value, str):
        return value
    if isinstance(value, os.PathLike):
        return path(value, keyword)
    raise wrong_type(keyword, "a number, a boolean, a string or a path", value)


def flag(value: object, keyword: str) -> bool:
    """Refuses such as "no", which would count as true."""
    if value is not None and not isinstance(value, int) and getattr(value, "dtype", None) != "bool":
        raise wrong_type(keyword, "True or False", value)
    return bool(value)


def script(value: object, keyword: str) -> tuple[str, str | None]:
    """The file and the text. A string is DML if it could be, and names no file."""
    if isinstance(value, str) and re.search(r"[(=\n]", value):
        is_file = "\n" not in value and (os.path.exists(value) or value.endswith(".dml"))
        if not is_file:
            return "", value
    if value is None or not (file := path(value, keyword)):
        raise InputError(f"{keyword} takes DML or the path of a script, but was given {value!r}")
    return file, None


def arguments(args: object) -> dict[str, str]:
    """What `$name` stands for, from a dict, or `$1`, `$2`, ... from a list."""
    if isinstance(args, list | tuple):
        args = dict(enumerate(args, 1))
    if not isinstance(args, Mapping | None):
        raise wrong_type("args", "a dict or a list", args)
    return {str(name): literal(value, f"args[{name!r}]") for name, value in (args or {}).items()}


def refuse_unknown(function: str, keywords: Iterable[str], *known: type, otherwise: str = "") -> None:
    """For `**keywords`, of which the TypedDicts `known` name all that are valid."""
    names = {name for group in known for name in group.__annotations__}
    for keyword in keywords:
        if keyword not in names:
            near = difflib.get_close_matches(keyword, sorted(names), 1, 0.7)
            hint = f"did you mean {near[0]!r}?" if near else otherwise
            raise TypeError(f"{function}() got an unexpected keyword argument {keyword!r}{hint and '; ' + hint}")


class CsvKeywords(TypedDict, total=False):
    """What a CSV file may not make clear by itself. Each is detected unless it is given."""

    delimiter: str | None
    decimal_comma: bool
    decimal_point: bool
    date_order: Literal["dmy", "mdy", "ymd"] | None
    encoding: str | None
    skip_lines: int
    text: Columns | None
    null: str | Sequence[str] | None


def csv_options(keywords: Mapping[str, Any]) -> _native.CsvOptions:
    """Takes those of CsvKeywords, and ignores others."""
    csv = _native.CsvOptions()
    if (delimiter := keywords.get("delimiter")) is not None:
        mark = "\t" if delimiter in ("tab", "\\t") else text(delimiter, "delimiter")
        if len(mark) != 1 or not mark.isascii() or mark in '"\r\n\0':
            raise InputError(f"delimiter takes one ASCII character other than a quote, but was given {delimiter!r}")
        csv.delimiter = mark
    comma, point = (flag(keywords.get(keyword), keyword) for keyword in ("decimal_comma", "decimal_point"))
    if comma and point:
        raise InputError("decimal_comma excludes decimal_point")
    if comma or point:
        csv.decimal_mark = "," if comma else "."
    if (order := keywords.get("date_order")) is not None:
        orders = {name: _native.DateOrder[name] for name in ("dmy", "mdy", "ymd")}
        csv.date_order = choice(text(order, "date_order").lower(), "date_order", orders)
    csv.encoding = text(keywords.get("encoding"), "encoding")
    csv.skip_lines = whole(keywords.get("skip_lines", 0), "skip_lines", 0, 2**63 - 1)
    csv.text_columns = texts(keywords.get("text"), "text")
    if keywords.get("null") is not None:
        csv.nulls = texts(keywords["null"], "null")
    return csv


def trace_options(trace: Path | None, trace_save_at: float | None) -> _native.TraceOptions:
    options = _native.TraceOptions()
    options.folder = path(trace, "trace")
    if trace_save_at is not None:
        options.save_at = real(trace_save_at, "trace_save_at")
    return options
