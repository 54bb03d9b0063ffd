"""`fanfold.functions`."""

import textwrap
from dataclasses import dataclass
from typing import Any, overload

from . import _native, _options

_WIDTH = 100


def _indented(paragraph: str, indent: int) -> str:
    return textwrap.fill(paragraph, _WIDTH, initial_indent=" " * indent, subsequent_indent=" " * indent)


@dataclass(frozen=True)
class Entry:
    """A parameter or a result. `type` and `default` are as DML spells them."""

    name: str
    type: str
    default: str | None
    meaning: str

    def __str__(self) -> str:
        heading = f"  {self.type} {self.name}" + ("" if self.default is None else f" = {self.default}")
        return f"{heading}\n{_indented(self.meaning, 6)}" if self.meaning else heading


@dataclass(frozen=True, repr=False)
class LibraryFunction:
    """A function of the bundled library. Printing it shows its whole description."""

    name: str
    summary: str
    details: str
    parameters: tuple[Entry, ...]
    results: tuple[Entry, ...]

    @property
    def signature(self) -> str:
        """Such as `f(X, reg=0) -> [U, V]`."""
        parameters = ", ".join(e.name if e.default is None else f"{e.name}={e.default}" for e in self.parameters)
        results = ", ".join(entry.name for entry in self.results)
        ending = {0: "", 1: f" -> {results}"}.get(len(self.results), f" -> [{results}]")
        return f"{self.name}({parameters}){ending}"

    def __repr__(self) -> str:
        return f"<{self.signature}: {self.summary}>"

    def __str__(self) -> str:
        parts = [self.signature, *(_indented(text, 0) for text in [self.summary, *self.details.splitlines()])]
        for title, entries in (("Parameters", self.parameters), ("Results", self.results)):
            if entries:
                parts.append("\n".join([f"{title}:", *map(str, entries)]))
        return "\n\n".join(parts)


def _described(row: tuple[Any, ...]) -> LibraryFunction:
    name, summary, details, *lists = row
    parameters, results = (tuple(Entry(*entry) for entry in entries) for entries in lists)
    return LibraryFunction(name, summary, details, parameters, results)


@overload
def functions() -> dict[str, LibraryFunction]: ...
@overload
def functions(name: str) -> LibraryFunction: ...
def functions(name: str | None = None) -> dict[str, LibraryFunction] | LibraryFunction:
    """Describes the bundled functions, by name and in alphabetical order, or just the one that is named.

    Raises:
        InputError: There is no such function. The message suggests the nearest.

    >>> print(fanfold.functions("ols"))
    """
    if name is not None:
        return _described(_native.library_function(_options.text(name, "name")))
    return {function.name: function for function in map(_described, _native.library_functions())}
