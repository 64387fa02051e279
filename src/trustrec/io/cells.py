"""Cells as ids and numbers. What cannot be converted becomes null, for the caller to report."""

import polars as pl

from trustrec.io.escaping import is_escaped
from trustrec.support.wording import counted

THOUSANDS_OR_DECIMAL = r"^\s*[-+]?[1-9]\d{0,2},\d{3}\s*$"


def as_numbers(cells: pl.Series) -> pl.Series:
    if cells.dtype.is_numeric() or cells.dtype == pl.Boolean:
        return cells.cast(pl.Float64)
    if cells.dtype not in (pl.String, pl.Categorical, pl.Enum):
        return pl.repeat(None, len(cells), dtype=pl.Float64, eager=True)
    text = cells.cast(pl.String)
    numbers = text.cast(pl.Float64, strict=False)
    if numbers.null_count() == text.null_count():
        return numbers
    text = text.str.strip_chars().str.replace("\N{MINUS SIGN}", "-", literal=True)
    return text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)


def unclear_commas(cells: pl.Series) -> pl.Series | None:
    """Cells such as 1,234, unless others such as 3,5 show that the comma is a decimal one."""
    if cells.dtype != pl.String or not (commas := cells.str.contains(",", literal=True)).any():
        return None
    unclear = cells.str.contains(THOUSANDS_OR_DECIMAL)
    return unclear if unclear.sum() == commas.sum() else None


def as_written(cells: pl.Series, what: str, notes: list[str]) -> pl.Series:
    """Text from a file or a sheet, without padding and without our escaping."""
    trimmed = cells.str.strip_chars()
    padded = trimmed.str.len_bytes() < cells.str.len_bytes()
    if cells.str.starts_with("'").any() and (escaped := is_escaped(cells)).any():
        trimmed, padded = cells.str.slice(1).zip_with(escaped, trimmed), padded & ~escaped
        notes.append(f"took the protecting apostrophe off {counted(int(escaped.sum()), what)}")
    if padded.any():
        notes.append(f"trimmed the spaces around {counted(int(padded.sum()), what)}")
    return trimmed


def is_missing(ids: pl.Series) -> pl.Series:
    if ids.dtype == pl.String:
        return (ids == "").fill_null(True)
    return ids.is_nan().fill_null(True) if ids.dtype.is_float() else ids.is_null()
