"""The report of a search for settings."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import polars as pl

from trustrec.reports.page import COLOURS, Block, Page, Plot, Section, TableBlock
from trustrec.reports.record import record_section, subtitle

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Spacing = Literal["choices", "linear", "log"]


class Curves(NamedTuple):
    """An h-CF model's error beside that of bias, by threshold and by number of references."""

    by_threshold: pl.DataFrame
    by_references: pl.DataFrame
    threshold: float
    """The one at which `by_references` was measured."""


class SearchSummary(NamedTuple):
    """What a search found, as tables and text."""

    model: str
    spec: str
    """The winner, as `--model` takes it."""
    plan: str
    metric: str
    metric_title: str
    findings: Sequence[Block]
    test: pl.DataFrame
    trials: pl.DataFrame
    """Best first. Trial 1 is the defaults."""
    searched: Mapping[str, Spacing]
    curves: Curves | None
    record: dict[str, Any]


def tuning_page(found: SearchSummary) -> Page:
    verdict: list[Block] = [
        *found.findings,
        TableBlock(found.test, "On the test data"),
        f"To use it: trustrec fit DATA --model {found.spec} -o model.trustrec",
    ]
    sections = [Section("Verdict", verdict)]
    if found.curves is not None:
        sections += [_thresholds(found.curves, found.model), _references(found.curves, found.model)]
    plots = [
        Plot(f"Validation score against {name}", partial(_draw_trials, found, name), 2.6)
        for name in found.searched
    ]
    best = TableBlock(found.trials[:10].drop("model"), "The best trials, on validation data")
    record = {**found.record, "distinct trials": found.trials.height}
    sections += [Section("Search", [best, *plots]), record_section(record)]
    return Page(f"Tuning {found.model}", subtitle(found.plan, record), sections)


def _draw_trials(found: SearchSummary, name: str, axes: "Axes") -> None:
    spacing, in_order = found.searched[name], found.trials.sort("trial")
    marks = {
        "trials": (in_order, "o", 22, COLOURS[0]),
        "defaults": (in_order[0], "s", 60, COLOURS[1]),
        "best": (found.trials[0], "*", 150, COLOURS[2]),
    }
    for label, (rows, marker, size, colour) in marks.items():
        values = rows[name].cast(pl.String) if spacing == "choices" else rows[name]
        scores = rows[found.metric].to_numpy()
        axes.scatter(values.to_list(), scores, size, colour, marker=marker, label=label)
    axes.set(xlabel=name, ylabel=found.metric_title)
    if spacing == "log":
        axes.set_xscale("log")
        axes.xaxis.set_major_formatter("{x:g}")
        axes.xaxis.set_minor_formatter("")
    elif in_order[name].dtype.is_integer():
        axes.locator_params(axis="x", integer=True)
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1))


def _thresholds(curves: Curves, model: str) -> Section:
    table = curves.by_threshold

    def draw(axes: "Axes") -> None:
        _draw_beside_bias(axes, table, "coverage", model)
        for threshold, *point in table.drop_nulls().select("threshold", "coverage", "rmse").rows():
            axes.annotate(
                f"{threshold:g}",
                (point[0], point[1]),
                (0, 7),
                textcoords="offset points",
                ha="center",
            )
        axes.xaxis.set_major_formatter("{x:.1%}")

    about = (
        "A higher threshold keeps only the more similar references, so fewer pairs are answered. "
        "Errors are over the validation pairs answered at each threshold."
    )
    plot = Plot("Accuracy against coverage. Each point is labelled with its threshold.", draw)
    return Section("Which threshold?", [about, plot, TableBlock(table)])


def _references(curves: Curves, model: str) -> Section:
    table = curves.by_references
    draw = partial(_draw_beside_bias, table=table, across="references", name=model)
    plot = Plot(f"Error against the number of references, at threshold {curves.threshold:g}", draw)
    blocks: list[Block] = [plot, TableBlock(table)]
    return Section("How many references?", blocks if len(table) else ["No pair has a reference."])


def _draw_beside_bias(axes: "Axes", table: pl.DataFrame, across: str, name: str) -> None:
    for column, label in {"rmse": name, "bias_rmse": "bias, on the same pairs"}.items():
        axes.plot(table[across].to_list(), table[column].to_numpy(), "o-", label=label)
    axes.set(xlabel=across, ylabel="RMSE")
    axes.margins(y=0.12)
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
