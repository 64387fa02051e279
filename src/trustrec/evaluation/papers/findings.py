"""What a reproduction returns, and what both of them need from their data."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import polars as pl

from trustrec.data.dataset import Dataset
from trustrec.errors import InputError
from trustrec.reports.page import Page

LABELS = ("experiment", "case", "method", "metric")
Row = tuple[Any, ...]


class Reproduction(NamedTuple):
    table: pl.DataFrame
    """Every figure: experiment, case, method and metric, then the paper's value and ours."""
    page: Page
    """The same figures with their commentary and plots. `page.save(path)` writes the HTML."""


def figures(rows: Iterable[Row], values: Sequence[str]) -> pl.DataFrame:
    """A table from rows of `LABELS` and then `values`. A missing figure is null."""
    schema = {**dict.fromkeys(LABELS, pl.String), **dict.fromkeys(values, pl.Float64)}
    return pl.DataFrame(list(rows), schema, orient="row").fill_nan(None)


def check_usable(data: Dataset, seed: int) -> None:
    if data.implicit:
        raise InputError("The papers predict ratings, and this data holds counts. Use ratings.")
    if not data.tables.trusts.length.any():
        raise InputError("The papers' methods need trust links. Give a file of them with --trust.")
    if seed < 0:
        raise InputError(f"The seed must be 0 or more, not {seed}.")
