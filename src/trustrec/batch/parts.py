"""A table that arrives in pieces, and the ways to write it without holding it whole."""

import os
from collections.abc import Callable, Iterator
from typing import BinaryIO

import polars as pl

from trustrec.errors import InputError
from trustrec.io.frames import Frame, from_polars
from trustrec.io.writers import ending_of, write_csv
from trustrec.support.atomic import check_writable, new_folder, replacing

PART_ROWS = 2**20
"""Pieces are gathered until a Parquet part has this many rows."""


class Parts:
    """The result of a batch job. The work runs when you iterate, collect or write."""

    def __init__(self, pieces: Callable[[], Iterator[pl.DataFrame]], library: str) -> None:
        self._pieces, self._library = pieces, library
        self.rows = 0
        """How many rows have arrived."""

    def __iter__(self) -> Iterator[pl.DataFrame]:
        """Polars frames in the order of the request. There is always at least one."""
        self.rows = 0
        for piece in self._pieces():
            self.rows += piece.height
            yield piece

    def collect(self) -> Frame:
        """The whole table in memory, as the model itself would return it."""
        return from_polars(pl.concat(self), self._library)

    def write(self, path: str | os.PathLike[str]) -> list[str]:
        """Write a .csv or .json file, or a new .parquet folder, whole or not at all.

        Returns notes to show.
        """
        check_target(path)
        if (ending := ending_of(path)) != ".parquet":
            with replacing(path) as file:
                return self.write_text(file, ending)
        with new_folder(path) as folder:
            for number, part in enumerate(self._gathered()):
                with replacing(folder / f"part-{number:06}.parquet") as file:
                    part.write_parquet(file)
        return []

    def write_text(self, file: BinaryIO, ending: str) -> list[str]:
        """Write CSV or JSON to an open file. Returns notes to show."""
        if ending == ".csv":
            return write_csv(self, file)
        file.write(b"[")
        for number, piece in enumerate(piece for piece in self if piece.height):
            file.write((b"," if number else b"") + piece.write_json()[1:-1].encode())
        file.write(b"]")
        return []

    def _gathered(self) -> Iterator[pl.DataFrame]:
        held: list[pl.DataFrame] = []
        written = 0
        for piece in self:
            held.append(piece)
            if self.rows - written >= PART_ROWS:
                yield pl.concat(held)
                held, written = [], self.rows
        if held:
            yield pl.concat(held)


def check_target(path: str | os.PathLike[str]) -> None:
    """Refuse a path that `Parts.write` could not take, before any work."""
    if ending_of(path) == ".parquet" and os.path.lexists(path):
        raise InputError(
            f"{path} already exists, and Parquet parts go to a new folder. "
            "Remove it, or choose another name."
        )
    check_writable(path)
