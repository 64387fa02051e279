"""A request to read a table, and the table that a format hands back."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import polars as pl

from trustrec.errors import InputError, unknown
from trustrec.io.layouts import RATINGS, TRUST, Layout
from trustrec.support.wording import printable, shortened

Columns = Mapping[str, str | int]
"""For each role, a header name or a position from 1. "none" leaves an optional role out."""


class Request(NamedTuple):
    layout: Layout
    columns: Columns | None = None
    table: str | None = None
    """A SQL table or query, a sheet, a MATLAB variable, or a file inside an archive."""
    encoding: str | None = None
    dates: str | None = None
    implicit: bool = False

    def choose(self, parts: Iterable[str], kind: str, name: str) -> str:
        """The one of a container's `parts` that was asked for, or that is plainly meant."""
        parts = list(parts)
        if not parts:
            raise InputError(f"{name} holds no {kind}.")
        if self.table is not None:
            fitting = [part for part in parts if self.table in (part, part.rpartition("/")[2])]
            if not fitting:
                raise unknown(f"{kind} in {name}:", self.table, parts)
        else:
            fitting = list(filter(self.layout.is_named_by, parts))
        if len(fitting or parts) == 1:
            return (fitting or parts)[0]
        prefix = self.layout.prefix
        fix = f"Choose one with {prefix}table NAME."
        fix = fix if self.layout in (RATINGS, TRUST) else "Save the one that you mean by itself."
        raise InputError(f"{name} holds more than one {kind}: {', '.join(parts[:20])}. {fix}")


@dataclass
class Table:
    """Cells whose meaning is not yet known."""

    name: str
    cells: pl.DataFrame
    header: list[str] | None
    how: list[str] = field(default_factory=list)
    """The containers and the format, outermost first."""
    notes: list[str] = field(default_factory=list)
    unit: str = "row"
    first: int = 1
    """The number of the line or row that holds the first cells."""
    typed: bool = True
    """False for text and sheets, whose cells may be padded or escaped."""
    in_memory: bool = False
    positions: tuple[int, ...] = ()
    """Where the format itself fixes the columns: the index of each role's, in order."""
    symmetric: bool = False

    @classmethod
    def of_frame(cls, name: str, frame: pl.DataFrame, *how: str) -> "Table":
        named = any(not one.removeprefix("column_").isdecimal() for one in frame.columns)
        return cls(name, frame, frame.columns if named else None, list(how))

    def place(self, row: int) -> str:
        """Where a row of `cells` is, as a person would look for it."""
        number = self.first + row
        if self.unit == "line" and not self.typed:
            for text in self.cells.head(row).select(pl.col(pl.String)):
                number += int(text.str.count_matches("\n", literal=True).sum())
        return f"{self.unit} {number}"

    def label(self, column: int) -> str:
        named = self.header and self.header[column]
        return repr(shortened(named)) if named else f"column {column + 1}"

    def preview(self) -> str:
        """The first rows, under the position of each column."""
        top = self.cells[:3, :12]
        rows = [[f"[{place + 1}]" for place in range(top.width)]]
        rows += [self.header[: top.width]] if self.header else []
        rows += [["" if cell is None else cell for cell in row] for row in top.rows()]
        rows = [[printable(shortened(str(cell), 24)) for cell in row] for row in rows]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        return "\n".join("  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
