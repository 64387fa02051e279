"""Cells as ids and numbers. What cannot be converted becomes null, for the caller to report."""

from typing import Literal

import polars as pl

from trustrec.io.escaping import is_escaped
from trustrec.support.wording import counted

_THOUSANDS_OR_DECIMAL = r"^\s*[-+]?[1-9]\d{0,2},\d{3}\s*$"
_VOID = ["", "-", "?", "na", "n/a", "#n/a", "nan", "none", "null", "\\n"]
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE = (
    r"(?i)^\s*(?:[a-z]{3,9},? +)?(?:(?:\d{4}|\d\d?)[-/.]\d\d?[-/.](?:\d{4}|\d\d?)(?:[T ,]|$)"
    rf"|\d\d?[a-z]{{0,2}}[ -]{_MONTH},?[ -]\d\d|{_MONTH}\.? +\d\d?[a-z]{{0,2}},? \d\d|\d{{8}}T\d)"
)
_SAMPLE = 2_000


def is_text(cells: pl.Series) -> bool:
    return cells.dtype in (pl.String, pl.Categorical, pl.Enum)


def as_numbers(cells: pl.Series) -> pl.Series:
    if cells.dtype == pl.Float32 and (cells * 2 % 1 > 0).any():
        return cells.cast(pl.String).cast(pl.Float64)  # so that 0.8 is 0.8, and not 0.80000001
    if cells.dtype.is_numeric() or cells.dtype == pl.Boolean:
        return cells.cast(pl.Float64)
    if not is_text(cells):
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
    unclear = cells.str.contains(_THOUSANDS_OR_DECIMAL)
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


def is_missing(cells: pl.Series) -> pl.Series:
    if cells.dtype == pl.String:
        return (cells == "").fill_null(True)
    return cells.is_nan().fill_null(True) if cells.dtype.is_float() else cells.is_null()


def is_void(cells: pl.Series) -> pl.Series:
    """Cells that are missing, or that hold a word for nothing, such as NA."""
    if not is_text(cells):
        return is_missing(cells)
    return cells.cast(pl.String).str.strip_chars().str.to_lowercase().is_in(_VOID).fill_null(True)


def sample(cells: pl.Series) -> pl.Series:
    """Filled cells from all through a column."""
    spread = cells.gather_every(max(1, len(cells) // _SAMPLE))
    return spread.filter(~is_void(spread))


def kind_of(cells: pl.Series) -> Literal["empty", "dates", "whole", "fractions", "text"]:
    """What most of a column's filled cells hold."""
    if (cells := sample(cells)).is_empty():
        return "empty"
    dated = cells.cast(pl.String).str.contains(_DATE).sum() if is_text(cells) else 0
    if cells.dtype in (pl.Date, pl.Datetime) or 2 * dated > len(cells):
        return "dates"
    numbers = as_numbers(cells).drop_nulls()
    if 2 * len(numbers) <= len(cells):
        return "text"
    return "fractions" if 10 * (numbers % 1 > 0).sum() > len(numbers) else "whole"


def size_of(cells: pl.Series, quantile: float = 0.5) -> float:
    """The typical size of a column's numbers, or -1 where it has none."""
    size = as_numbers(sample(cells)).abs().quantile(quantile, "higher")
    return size if isinstance(size, float) else -1
