"""Callers' tables in and out. Inside, every table is a Polars frame.

Questions pass through here, so nothing may need Polars' threads: see `support/forks.py`.
"""

import sys
from collections.abc import Iterable, Mapping
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np
import polars as pl

from trustrec.errors import InputError
from trustrec.io.ids import canonical

Frame = Any
"""A pandas, Polars or Arrow table; as input, also rows of tuples or a dict of columns."""

LIBRARIES = ("polars", "pandas", "pyarrow")


def library_of(table: object) -> str | None:
    """The data frame library that an object belongs to, if any."""
    roots = (kind.__module__.partition(".")[0] for kind in type(table).__mro__)
    return next((root for root in roots if root in LIBRARIES), None)


def to_series(values: Iterable[Any], name: str = "") -> pl.Series:
    """One column, from any library or any iterable. Mixed types become text."""
    if isinstance(values, pl.Series):
        return values.alias(name)
    if isinstance(values, str | bytes) or not isinstance(values, Iterable):
        raise InputError(f"Expected a list of ids, not the single value {values!r}.")
    column: Any = values
    library = library_of(column)
    if library == "pyarrow":
        return pl.Series(name, column)
    if library == "pandas":
        column = sys.modules["pandas"].Series(column)
        if getattr(column.dtype, "tz", None):
            column = column.dt.tz_convert(None)
        column = column.to_numpy(object, na_value=None) if column.hasnans else column.to_numpy()
    if isinstance(column, np.ndarray) and column.dtype != object:
        return pl.Series(name, column)
    cells = [cell.item() if isinstance(cell, np.number) else cell for cell in column]
    kinds = set(map(type, cells)) - {type(None)}
    exact_floats = kinds == {int, float} and all(abs(cell or 0) < 2**53 for cell in cells)
    if len(kinds) <= 1 or exact_floats:
        return pl.Series(name, cells, pl.Float64 if exact_floats else None)
    spelled = [None if cell is None or cell != cell else canonical(cell) for cell in cells]
    return pl.Series(name, spelled, pl.String)


def to_polars(table: Frame) -> pl.DataFrame:
    """Any table as a Polars frame. Unnamed columns are called column_1, column_2 and so on."""
    library = library_of(table)
    if library == "polars" and isinstance(table, pl.DataFrame | pl.LazyFrame):
        return table.collect() if isinstance(table, pl.LazyFrame) else table
    if library == "pyarrow":
        return pl.DataFrame([pl.Series(name, table[name]) for name in table.column_names])
    if isinstance(table, str | bytes) or not isinstance(table, Iterable):
        raise InputError(f"Expected a table, not {table!r}. For a file, use Dataset.read.")
    source: Any = table
    columns: list[tuple[Any, Any]]
    if isinstance(source, Mapping) or (library == "pandas" and source.ndim == 2):
        columns = list(source.items())
    elif isinstance(source, np.ndarray) and source.ndim == 2:
        columns = list(enumerate(source.T))
    else:
        columns = _columns_of_rows(list(source))
    series = [
        to_series(values, name if isinstance(name, str) else f"column_{place}")
        for place, (name, values) in enumerate(columns, 1)
    ]
    try:
        return pl.DataFrame(series)
    except (pl.exceptions.DuplicateError, pl.exceptions.ShapeError) as error:
        raise InputError(f"The columns do not form a table: {error}") from error


def _columns_of_rows(rows: list[Any]) -> list[tuple[Any, Any]]:
    if rows and all(isinstance(row, Mapping) for row in rows):
        names = dict.fromkeys(name for row in rows for name in row)
        return [(name, [row.get(name) for row in rows]) for name in names]
    for number, row in enumerate(rows, 1):
        if isinstance(row, str) or not hasattr(row, "__len__"):
            raise InputError(f"Row {number} is {row!r}; expected a tuple of values.")
        if len(row) != len(rows[0]):
            raise InputError(f"Row {number} has {len(row)} values, but row 1 has {len(rows[0])}.")
    return list(enumerate(zip(*rows, strict=True)))


def from_polars(frame: pl.DataFrame, library: str) -> Frame:
    """A result in the caller's library, or in Polars where that one is not installed."""
    if library == "polars" or find_spec(library) is None:
        return frame
    if library == "pyarrow":
        return import_module(library).table({column.name: column.to_arrow() for column in frame})
    import narwhals

    columns = {column.name: column.to_numpy() for column in frame}
    return narwhals.from_dict(columns, backend="pandas").to_native()
