"""Text that stays text in a spreadsheet, and reads back as it was."""

import polars as pl

# A spreadsheet runs a cell that starts like a formula, and readers trim the spaces around a cell.
# Counting the apostrophes already there is what makes the escape reversible.
_FRAGILE = r"(?s)(?:[=+\-@\s]|.*\s$)"
_NEGATIVE_NUMBER = r"^-[0-9]+(?:\.[0-9]+)?$"


def needs_escape(cells: pl.Series) -> pl.Series:
    return cells.str.contains(f"^'*{_FRAGILE}") & ~cells.str.contains(_NEGATIVE_NUMBER)


def is_escaped(cells: pl.Series) -> pl.Series:
    return cells.str.contains(f"^'+{_FRAGILE}")
