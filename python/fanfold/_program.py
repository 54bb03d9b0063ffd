"""fanfold.compile: a script's functions, to be called with arrays."""

import dataclasses
import difflib
import functools
import inspect
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from types import ModuleType
from typing import Any, TypedDict, Unpack

from . import _header, _native, _options
from ._errors import InputError
from ._header import Dml, Entry

_NAME = re.compile(r"\w+", re.ASCII)
_SCRIPT = re.compile(r"\n|(=|<-)\s*function\s*\(")


class CallKeywords(TypedDict, total=False):
    threads: int | None
    seed: int | None
    sparse: bool | str | Iterable[str] | None
    overwrite: bool


class CallError(InputError, TypeError):
    """Arguments that do not match the parameters, which is a TypeError for any other function."""


@dataclasses.dataclass(frozen=True)
class _Source:
    """The arguments of _native.Program."""

    file: str
    text: str | None
    function: str
    arguments: dict[str, str]
    library: list[str]
    fuse: bool


@functools.cache
def _conversions() -> ModuleType:
    """It brings in NumPy."""
    from . import _values

    return _values


def _near_or_all(name: str, names: Iterable[str], plural: str) -> str:
    known = list(names)
    if near := difflib.get_close_matches(name, known, 1):
        return f"did you mean `{near[0]}`?"
    return f"its {plural} are " + ", ".join(f"`{each}`" for each in known) if known else f"it has no {plural}"


def _sparse_names(sparse: object) -> list[str]:
    return [] if isinstance(sparse, bool) else _options.texts(sparse, "sparse")


def _checked(function: str, keywords: CallKeywords) -> CallKeywords:
    _options.refuse_unknown(function, keywords, CallKeywords)
    if isinstance(sparse := keywords.get("sparse"), bool | None):
        return keywords
    return {**keywords, "sparse": _sparse_names(sparse)}


class Function:
    """A compiled DML function. `help` and `inspect.signature` describe each one."""

    __module__ = "fanfold"

    def __init__(self, program: "Program", native: _native.Program, index: int) -> None:
        self._program, self._native = program, native
        self.__name__, summary, details, parameters, results = program._descriptions[index]
        self._parameters = [Entry(*row) for row in parameters]
        self._results = [Entry(*row) for row in results]
        self.__qualname__ = self.__name__
        self.__doc__ = _header.docstring(summary, details, self._parameters, self._results)
        names = [entry.name for entry in self._parameters]
        self._places = {name: place for each in (names, _header.python_names(names)) for place, name in enumerate(each)}
        self._types = [entry.type for entry in self._parameters]
        self._result_class = _header.result_class(tuple(entry.name for entry in self._results))
        self._configure(program._keywords)

    def _configure(self, keywords: CallKeywords) -> None:
        self._keywords = keywords
        options = self._options = _native.CallOptions()
        options.threads = _options.threads(keywords.get("threads"))
        options.overwrite = _options.flag(keywords.get("overwrite"), "overwrite")
        if (seed := keywords.get("seed")) is not None:
            options.seed = (_options.seed(seed) + 2**63) % 2**64 - 2**63
        if (sparse := keywords.get("sparse")) is not None:
            storage, names = _native.Storage, _sparse_names(sparse)
            options.storage = [
                storage.sparse if sparse is True or entry.name in names else storage.dense for entry in self._results
            ]

    @property
    def __signature__(self) -> inspect.Signature:
        return _header.signature(self._parameters, self._results)

    def __call__(self, /, *positional: Any, **named: Any) -> Any:
        values = _conversions()
        given = self._in_order(positional, named) if named or len(positional) > len(self._types) else positional
        arguments: list[Any] = []
        try:
            for value, declared in zip(given, self._types, strict=False):
                arguments.append(None if value is None or type(value) is Dml else values.to_argument(value, declared))
        except values.Unsuitable as error:
            name = self._parameters[len(arguments)].name
            raise InputError(f"argument `{name}` of `{self.__name__}` {error}") from None
        for entry in self._parameters[len(arguments) :]:
            if entry.default is None:
                raise self._lacks(entry)
        results = self._native.call(self.__name__, arguments, self._options)
        if len(results) == 1:
            return values.from_result(results[0])
        return self._result_class._make(map(values.from_result, results)) if results else None

    def _lacks(self, parameter: Entry) -> CallError:
        return CallError(f"`{self.__name__}` needs an argument for `{parameter.name}`")

    def _in_order(self, positional: tuple[Any, ...], named: dict[str, Any]) -> list[Any]:
        count = len(self._parameters)
        if len(positional) > count:
            raise CallError(
                f"`{self.__name__}` takes at most {count} argument{'s' * (count != 1)}, but got {len(positional)}"
            )
        given = dict(enumerate(positional))
        for name, value in named.items():
            if (place := self._places.get(name)) is None:
                hint = _near_or_all(name, (entry.name for entry in self._parameters), "parameters")
                raise CallError(f"`{self.__name__}` has no parameter `{name}`; {hint}")
            if place in given:
                raise CallError(f"`{name}` is given twice")
            given[place] = value
        for place, entry in enumerate(self._parameters):
            if place not in given and entry.default is None:
                raise self._lacks(entry)
        return [given.get(place) for place in range(count)]

    def with_options(self, **keywords: Unpack[CallKeywords]) -> "Function":
        """This function with other `threads`, `seed`, `sparse` or `overwrite`. Nothing is compiled again."""
        keywords = _checked("with_options", keywords)
        _refuse_unknown_results(keywords, [self], self.__name__)
        return _configured(self, {**self._keywords, **keywords})

    def explain(self) -> str:
        """The optimised forms that calls have needed so far, with their fused plans."""
        return self._native.explain(self.__name__)

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled_function, (self._program, self.__name__, self._keywords)

    def __repr__(self) -> str:
        return f"<fanfold.Function {self.__name__}{self.__signature__}>"


def _configured(function: Function, keywords: CallKeywords) -> Function:
    other = Function.__new__(Function)
    vars(other).update(vars(function))
    other._configure(keywords)
    return other


def _unpickled_function(program: "Program", name: str, keywords: CallKeywords) -> Function:
    return _configured(program[name], keywords)


def _refuse_unknown_results(keywords: CallKeywords, functions: Iterable[Function], owner: str) -> None:
    known = dict.fromkeys(entry.name for function in functions for entry in function._results)
    for name in _sparse_names(keywords.get("sparse")):
        if name not in known:
            raise InputError(f"sparse: `{owner}` has no result `{name}`; {_near_or_all(name, known, 'results')}")


class Program:
    """The functions of a compiled script, as attributes and items. One with a single function can be called itself."""

    __module__ = "fanfold"

    def __init__(self, source: _Source, keywords: CallKeywords) -> None:
        native = _native.Program(**vars(source))
        if source.file:
            source = dataclasses.replace(source, text=native.text().decode(errors="surrogateescape"))
        self._source, self._keywords, self._descriptions = source, keywords, native.functions()
        functions = [Function(self, native, index) for index in range(len(self._descriptions))]
        self._functions = {function.__name__: function for function in functions}
        self._label = source.file or source.function or "<script>"
        _refuse_unknown_results(keywords, functions, self._label)
        for name, function in zip(_header.python_names(list(self._functions)), functions, strict=True):
            if not name.startswith("_"):
                setattr(self, name, function)
        if len(functions) == 1:
            self.__doc__, self.__signature__ = functions[0].__doc__, functions[0].__signature__

    def _lacks(self, name: str) -> str:
        return f"`{self._label}` has no function `{name}`; {_near_or_all(name, self._functions, 'functions')}"

    def __getattr__(self, name: str) -> Function:
        if name in vars(self).get("_functions", ()):
            return self._functions[name]
        raise AttributeError(name if name.startswith("_") else self._lacks(name))

    def __getitem__(self, name: str) -> Function:
        if name not in self._functions:
            raise KeyError(self._lacks(str(name)))
        return self._functions[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._functions)

    def __len__(self) -> int:
        return len(self._functions)

    def __call__(self, /, *positional: Any, **named: Any) -> Any:
        first, *others = self._functions.values()
        if others:
            raise CallError(f"`{self._label}` defines several functions: choose one, as in program.{first.__name__}()")
        return first(*positional, **named)

    def __reduce__(self) -> tuple[Any, ...]:
        return Program, (self._source, self._keywords)

    def __repr__(self) -> str:
        return f"<fanfold.Program {_native.printable(self._label)}: {', '.join(self._functions)}>"


def _locate(source: _options.Path) -> tuple[str, str | None, str]:
    """The file, the text and the function."""
    if isinstance(source, str) and _SCRIPT.search(source):
        return "", source, ""
    path = _options.path(source, "source")
    if not isinstance(source, str) or (os.path.isfile(path) and path not in ("ols", "logistic")):
        return path, None, ""
    if _NAME.fullmatch(path):
        return "", None, path
    file, _, function = path.rpartition(":")
    return (file, None, function) if file and _NAME.fullmatch(function) else (path, None, "")


def compile(
    source: _options.Path,
    *,
    args: Mapping[str, Any] | Iterable[Any] | None = None,
    library: _options.Path | Iterable[_options.Path] | None = None,
    fuse: bool = True,
    **keywords: Unpack[CallKeywords],
) -> Program:
    """Compiles DML, and gives its functions to be called with NumPy arrays, SciPy sparse matrices and scalars.

    Parameters
    ----------
    source
        DML text, a path, "file.dml:name" or the name of a library function. A script's top level is not run.
    args
        What `$name` stands for, as a dict, or `$1`, `$2`, ... as a list.
    library
        Trees of script builtins, such as SystemDS's `scripts/`.
    fuse
        False runs one operator at a time, with no JIT.
    threads
        For each call. The default is all that the process may use.
    seed
        Each call then draws the same numbers, where `rand` has no seed of its own.
    sparse
        Which matrices are returned as SciPy's `csr_array`: all, none, or the results of these names. By default it is
        those with several rows and columns and at least four fifths zeros, and only if some argument is sparse.
    overwrite
        Whether `write` may replace files.
    """
    if isinstance(args, str | bytes) or not isinstance(args, Iterable | None):
        raise _options.wrong_type("args", "a dict or a list", args)
    pairs = args.items() if isinstance(args, Mapping) else enumerate(() if args is None else args, 1)
    arguments = {str(name): _options.literal(value, f"args[{name!r}]") for name, value in pairs}
    trees = [os.path.abspath(tree) for tree in _options.paths(library, "library")]
    return Program(
        _Source(*_locate(source), arguments, trees, _options.flag(fuse, "fuse")), _checked("compile", keywords)
    )
