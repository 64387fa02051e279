"""What the pages of both papers share."""

import polars as pl

from trustrec.reports.page import Callout


def shown(table: pl.DataFrame, experiment: str) -> pl.DataFrame:
    """One experiment's rows, without the columns that it leaves empty."""
    rows = table.filter(experiment=experiment).drop("experiment")
    return rows.select(one.name for one in rows if one.null_count() < rows.height or not len(one))


def verdict(claim: str, evidence: str, *, holds: bool) -> Callout:
    headline = f"The paper's claim that {claim} {'holds' if holds else 'does not hold'} here."
    return Callout(headline, evidence, good=holds)
