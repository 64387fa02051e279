"""Tables to CSV, JSON and Parquet files."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO

import polars as pl

from trustrec.errors import InputError
from trustrec.io.escaping import needs_escape
from trustrec.support.atomic import replacing
from trustrec.support.forks import require_polars_threads
from trustrec.support.wording import counted

ENDINGS = (".csv", ".json", ".parquet")


def ending_of(path: str | os.PathLike[str]) -> str:
    """The format that a path asks for. Call it before long work, to refuse a bad path early."""
    ending = Path(path).suffix.lower()
    if ending not in ENDINGS:
        raise InputError(f"Cannot tell the format of {path}: end it in .csv, .json or .parquet.")
    return ending


def _escape(table: pl.DataFrame) -> tuple[pl.DataFrame, int]:
    """The table with an apostrophe before any text that a spreadsheet would run, and the count."""
    escaped = 0
    for column in table.select(pl.col(pl.String), pl.col(pl.Categorical)):
        cells = column.cast(pl.String)
        fragile = needs_escape(cells).fill_null(False)
        if fragile.any():
            escaped += int(fragile.sum())
            table = table.with_columns(("'" + cells).zip_with(fragile, cells).alias(column.name))
    return table, escaped


def write_csv(pieces: Iterable[pl.DataFrame], file: BinaryIO) -> list[str]:
    """Write the pieces of one table, safe for a spreadsheet. Returns notes to show."""
    require_polars_threads("write a table")
    escaped = 0
    for number, piece in enumerate(pieces):
        safe, count = _escape(piece)
        safe.write_csv(file, include_header=number == 0)
        escaped += count
    note = (
        f"Put an apostrophe before {counted(escaped, 'cell')} that a spreadsheet would run or "
        "trim. trustrec reads them back unchanged; JSON and Parquet need no escaping."
    )
    return [note] if escaped else []


def write_table(table: pl.DataFrame, path: str | os.PathLike[str]) -> list[str]:
    """Write a table whole or not at all, in the format of its ending. Returns notes to show."""
    require_polars_threads("write a table")
    ending = ending_of(path)
    notes: list[str] = []
    with replacing(path) as file:
        if ending == ".csv":
            notes = write_csv([table], file)
        elif ending == ".json":
            table.write_json(file)  # type: ignore[call-overload]
        else:
            table.write_parquet(file)
    return notes
