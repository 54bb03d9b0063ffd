"""The table that a job returns."""

import html
from collections.abc import Iterable
from typing import Any, NamedTuple

from . import _native

_ROWS_AT_EACH_END = 5
_COLUMNS_AT_EACH_END = 6
_WIDEST_CELL = 40
_GAP = "…"


def _shown(count: int, at_each_end: int) -> list[int | None]:
    """None stands for those in the middle that are left out."""
    if count <= 2 * at_each_end:
        return list(range(count))
    return [*range(at_each_end), None, *range(count - at_each_end, count)]


def _brief(text: str) -> str:
    line = "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text[: _WIDEST_CELL + 1])
    return line if len(line) <= _WIDEST_CELL else line[: _WIDEST_CELL - 1] + _GAP


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


class RowLabels(NamedTuple):
    """The index of the pandas frame whose rows a table has, and the table's columns that were made of it."""

    labels: Any
    columns: list[str]


def _unpickled(ipc: bytes, report: Any, row_labels: RowLabels | None = None) -> "Table":
    return Table([_native.Rows.from_ipc(ipc)], report, row_labels)


class Table:
    """Rows in Arrow's format, which pyarrow, Polars, pandas, DuckDB and fanfold itself read without a copy.

    `report` describes the job that made it. It is None for a partition of `shuffle`, whose iterator has the report.
    """

    __module__ = "fanfold"

    def __init__(self, parts: Iterable[_native.Rows], report: Any = None, row_labels: RowLabels | None = None) -> None:
        self._rows = _native.Rows.joined(list(parts))
        self._row_labels = row_labels
        self.report = report

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """A new stream of all the rows, in the table's own schema."""
        return self._rows.stream()

    def __arrow_c_schema__(self) -> object:
        return self._rows.schema()

    def __len__(self) -> int:
        return self._rows.count()

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled, (self._rows.as_ipc(), self.report, self._row_labels)

    @property
    def column_names(self) -> list[str]:
        return [name for name, _ in self._rows.columns()]

    @property
    def metadata(self) -> dict[str, str]:
        """The schema's. For a result of `apply`, the entry "fanfold" records as JSON how it was made."""
        return self._rows.metadata()

    @property
    def nbytes(self) -> int:
        return self._rows.nbytes()

    def to_arrow(self) -> Any:
        """A pyarrow.Table, which keeps the metadata."""
        import pyarrow

        return pyarrow.RecordBatchReader.from_stream(self).read_all()

    def to_pandas(self, **options: Any) -> Any:
        """A pandas.DataFrame. It needs pyarrow, whose `Table.to_pandas` takes the options.

        The result of `per_row` on a pandas frame has that frame's index.
        """
        if self._row_labels is None:
            return self.to_arrow().to_pandas(**options)
        labels, columns = self._row_labels
        return self.to_arrow().drop_columns(columns).to_pandas(**options).set_axis(labels)

    def to_polars(self) -> Any:
        """A polars.DataFrame."""
        import polars

        return polars.DataFrame(self)

    def __repr__(self) -> str:
        lines = self._preview()
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        laid_out = ("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines if line)
        return "\n".join([self._title(), *laid_out])

    def _repr_html_(self) -> str:
        def row(cells: list[str], tag: str) -> str:
            return "<tr>" + "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in cells) + "</tr>"

        names, types, *body = self._preview()
        head, rows = row(names, "th") + row(types, "td"), "".join(row(cells, "td") for cells in body)
        table = f'<table class="dataframe"><thead>{head}</thead><tbody>{rows}</tbody></table>'
        return f"<div><small>{html.escape(self._title())}</small>{table}</div>"

    def _title(self) -> str:
        title = f"fanfold.Table: {_counted(len(self), 'row')}, {_counted(len(self.column_names), 'column')}"
        for noun in ("group", "row"):
            if failed := getattr(self.report, f"failed_{noun}s", 0):
                title += f"; {_counted(failed, noun)} failed, see _error"
        return title

    def _preview(self) -> list[list[str]]:
        """The names, the types, and some rows."""
        described = self._rows.columns()
        columns = _shown(len(described), _COLUMNS_AT_EACH_END)

        def cell(row: int | None, column: int | None) -> str:
            text = _GAP if row is None or column is None else self._rows.cell(row, column)
            return "null" if text is None else _brief(text)

        head = [[_GAP if at is None else _brief(described[at][part]) for at in columns] for part in (0, 1)]
        return head + [[cell(row, column) for column in columns] for row in _shown(len(self), _ROWS_AT_EACH_END)]
