"""The report of a search for settings."""

from functools import partial
from typing import TYPE_CHECKING

import polars as pl

from trustrec.evaluation import curves
from trustrec.evaluation.pages import record_section, subtitle
from trustrec.evaluation.tuning import Tuning, is_range, spans_decades
from trustrec.models.neighbours import hcf
from trustrec.reports.page import COLOURS, Block, Page, Plot, Section, TableBlock

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_FAMILY = (hcf.HybridCF, hcf.ImprovedCF, hcf.TraditionalCF, hcf.RTCF, hcf.FPCC)


def tuning_page(result: Tuning) -> Page:
    test = result.test
    verdict: list[Block] = [
        result.conclusion,
        TableBlock(test.brief.filter(slice="all").drop("slice"), "On the test data"),
        f"To use it: trustrec fit DATA --model {result.spec} -o model.trustrec",
    ]
    sections = [Section("Verdict", verdict)]
    if isinstance(result.start, _FAMILY) and not test.data.implicit:
        sections += [_thresholds(result), _references(result)]
    plots = [
        Plot(f"Validation score against {name}", partial(_draw_trials, result, name), 2.6)
        for name in result.searched
    ]
    best = TableBlock(
        result.to_frame("polars")[:10].drop("model"), "The best trials, on validation data"
    )
    record = {**test.record, "distinct trials": result.history.height}
    sections += [Section("Search", [best, *plots]), record_section(record)]
    return Page(f"Tuning {result.start.name}", subtitle(test.plan, record), sections)


def _draw_trials(result: Tuning, name: str, axes: "Axes") -> None:
    plan, setting = result.test.plan, result.start.declared[name]
    marks = {
        "trials": (result.history, "o", 22, COLOURS[0]),
        "defaults": (result.history[0], "s", 60, COLOURS[1]),
        "best": (result.to_frame("polars")[0], "*", 150, COLOURS[2]),
    }
    for label, (rows, marker, size, colour) in marks.items():
        values = rows[name] if is_range(setting) else rows[name].cast(pl.String)
        scores = rows[plan.headline].to_numpy()
        axes.scatter(values.to_list(), scores, size, colour, marker=marker, label=label)
    axes.set(xlabel=name, ylabel=plan.headline_title)
    if spans_decades(setting):
        axes.set_xscale("log")
        axes.xaxis.set_major_formatter("{x:g}")
        axes.xaxis.set_minor_formatter("")
    elif type(setting.default) is int:
        axes.locator_params(axis="x", integer=True)
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1))


def _thresholds(result: Tuning) -> Section:
    table = curves.by_threshold(result.start, result.validation)

    def draw(axes: "Axes") -> None:
        _draw_beside_bias(axes, table, "coverage", result.start.name)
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


def _references(result: Tuning) -> Section:
    table = curves.by_references(result.start, result.validation, result.test.plan.seed)
    draw = partial(_draw_beside_bias, table=table, across="references", name=result.start.name)
    threshold = result.start.settings["threshold"]
    plot = Plot(f"Error against the number of references, at threshold {threshold:g}", draw)
    blocks: list[Block] = [plot, TableBlock(table)]
    return Section("How many references?", blocks if len(table) else ["No pair has a reference."])


def _draw_beside_bias(axes: "Axes", table: pl.DataFrame, across: str, name: str) -> None:
    for column, label in {"rmse": name, "bias_rmse": "bias, on the same pairs"}.items():
        axes.plot(table[across].to_list(), table[column].to_numpy(), "o-", label=label)
    axes.set(xlabel=across, ylabel="RMSE")
    axes.margins(y=0.12)
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
