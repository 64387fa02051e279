"""The one path from any table to checked columns, named by role."""

import polars as pl

from trustrec.errors import InputError, unknown
from trustrec.io import cells, times
from trustrec.io.formats import open_table
from trustrec.io.frames import Frame
from trustrec.io.ids import canonical_series
from trustrec.io.layouts import Layout, Role
from trustrec.io.meaning import assign
from trustrec.io.sources import Source
from trustrec.io.table import Columns, Request, Table
from trustrec.support.wording import counted, shortened


def read_table(
    source: Source | Frame,
    layout: Layout,
    columns: Columns | None = None,
    *,
    encoding: str | None = None,
    dates: str | None = None,
    implicit: bool = False,
) -> tuple[pl.DataFrame, list[str]]:
    """Any file or frame as checked columns named by role, and notes on what was skipped.

    `layout` is one of those in `layouts`, such as PAIRS or RATINGS. Rows keep their order and
    their repeats, and times become seconds since 1970.
    """
    found = Checked(source, Request(layout, columns, None, encoding, dates, implicit))
    ids = [role.name for role in layout.roles if role.holds == "id" and not found.table.typed]
    return found.frame.with_columns(canonical_series(found.frame[one]) for one in ids), found.notes


class Checked:
    """A table's columns by role, which still know the line that each row came from."""

    def __init__(self, source: Source | Frame, request: Request) -> None:
        if request.dates not in (None, *times.DATE_ORDERS):
            raise unknown("order of dates", str(request.dates), times.DATE_ORDERS)
        self.request = request
        self.table = table = open_table(source, request)
        _drop_empty_edge(table)
        self._kept: pl.Series | None = None
        self.places: dict[str, int] = {}
        self._drop(_blank_rows(table), "blank row")
        if not table.cells.height or (self._kept is not None and self._kept.is_empty()):
            self.frame = pl.DataFrame(schema=dict.fromkeys(_names(request.layout), pl.Int64))
            return
        self.places = assign(table, request)
        self._drop_repeated_headers()
        roles = [role for role in request.layout.roles if role.name in self.places]
        self.frame = pl.DataFrame({role.name: self._convert(role) for role in roles})

    @property
    def notes(self) -> list[str]:
        return [self.about(note) for note in self.table.notes]

    @property
    def origin(self) -> str:
        """How the table was read, in one line."""
        roles = [f"{role} = {self.table.label(at)}" for role, at in self.places.items()]
        if unused := self.places and self.table.cells.width - len(roles):
            roles.append(f"{counted(unused, 'column')} unused")
        parts = [", ".join(self.table.how), counted(self.frame.height, "row"), ", ".join(roles)]
        return self.about("; ".join(filter(None, parts)))

    def about(self, text: str) -> str:
        return f"{self.table.name}: {text}."

    def place(self, row: int) -> str:
        return self.table.place(row if self._kept is None else self._kept[row])

    def refuse(self, bad: pl.Series, role: str, fault: str, fix: str) -> None:
        """Stop at the first of the `bad` rows, if there are any."""
        rows = bad.arg_true()
        if rows.is_empty():
            return
        cell = self._column(role)[rows[0]]
        spelled = "" if cell is None else str(cell.to_list() if hasattr(cell, "to_list") else cell)
        what = f"{shortened(spelled)!r} {fault}" if spelled else "is missing"
        others = f" (and {len(rows) - 1:,} more)" if len(rows) > 1 and role != "time" else ""
        raise InputError(
            f"{self.table.name}, {self.place(rows[0])}: the {role} {what}{others}. {fix}"
        )

    def _column(self, role: str) -> pl.Series:
        column = self.table.cells.to_series(self.places[role])
        return column if self._kept is None else column.gather(self._kept)

    def _drop(self, unwanted: pl.Series | None, what: str) -> None:
        if unwanted is None or not unwanted.any():
            return
        kept = (~unwanted.fill_null(False)).arg_true()
        self._kept = kept if self._kept is None else self._kept.gather(kept)
        self.table.notes.append(f"skipped {counted(int(unwanted.sum()), what)}")

    def _drop_repeated_headers(self) -> None:
        """Files that were joined end to end repeat their header."""
        header, roles = self.table.header, _names(self.request.layout)[:2]
        ids = [self._column(role) for role in roles]
        if header and not self.table.typed and [one.dtype for one in ids] == [pl.String] * 2:
            first, second = (header[self.places[role]] for role in roles)
            self._drop((ids[0] == first) & (ids[1] == second), "repeated header")

    def _convert(self, role: Role) -> pl.Series:
        column, fix = self._column(role.name), "Correct or remove the row."
        if column.dtype.is_nested():
            self.refuse(column.is_not_null(), role.name, "is not a single value", fix)
        if role.holds == "time":
            return self._times(column)
        if role.holds == "number":
            numbers = cells.as_numbers(column)
            self.refuse(
                ~numbers.is_finite().fill_null(False), role.name, "is not a finite number", fix
            )
            if (unclear := cells.unclear_commas(column)) is not None:
                fault = "has a comma that may mark decimals or thousands"
                self.refuse(unclear, role.name, fault, "Export the numbers without it.")
            return numbers
        if column.dtype == pl.String and not self.table.typed:
            what = role.name if role.holds == "text" else f"{role.name} id"
            column = cells.as_written(column, what, self.table.notes)
        if role.holds == "text":
            return column.cast(pl.String)
        self.refuse(cells.is_missing(column), role.name, "is blank", fix)
        if column.dtype.is_float():
            rounded = column.abs() >= 2.0 ** (53 if column.dtype == pl.Float64 else 24)
            fault = "is a float too large to be exact"
            self.refuse(rounded, role.name, fault, "Store ids as integers or as text.")
        return column

    def _times(self, column: pl.Series) -> pl.Series:
        table = self.table
        try:
            seconds = times.as_seconds(column, self.request.dates, not table.typed, table.notes)
        except times.UnclearOrderError as unclear:
            fault = "may have the day or the month first"
            self.refuse(
                unclear.rows, "time", fault, "Pass --dates day-first or --dates month-first."
            )
            raise
        bad = ~(seconds.abs() < times.LATEST).fill_null(False)
        fix = (
            "Write dates one way, such as 2024-01-31 18:30, or leave the times out with "
            f"{self.request.layout.prefix}columns time=none."
        )
        self.refuse(bad, "time", "is not a date or a Unix time like the others", fix)
        return seconds


def _names(layout: Layout) -> list[str]:
    return [role.name for role in layout.required]


def _drop_empty_edge(table: Table) -> None:
    """A separator at the end of each line makes a column with no name and no values."""
    if table.typed:
        return
    width = table.cells.width
    while width > 1 and not (table.header and table.header[width - 1]):
        if table.cells.to_series(width - 1).null_count() < table.cells.height:
            break
        width -= 1
    table.cells, table.header = table.cells[:, :width], table.header and table.header[:width]


def _blank_rows(table: Table) -> pl.Series | None:
    frame = table.cells
    if not frame.width or (frame.width > 1 and not frame.to_series(-1).has_nulls()):
        return None
    blank = [
        pl.nth(at).is_null()
        if dtype != pl.String or table.typed
        else pl.nth(at).str.strip_chars().fill_null("") == ""
        for at, dtype in enumerate(frame.dtypes)
    ]
    return frame.select(pl.all_horizontal(blank)).to_series()
