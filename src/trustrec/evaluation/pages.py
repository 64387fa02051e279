"""The report of a comparison: the verdict first, then what it rests on."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from trustrec.data.dataset import Dataset
from trustrec.evaluation import ablation
from trustrec.evaluation.bootstrap import Interval
from trustrec.evaluation.slices import SLICES
from trustrec.reports.page import Block, Page, Plot, Section, TableBlock

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from trustrec.evaluation.results import Evaluation

_INTERVALS = "Intervals are 95% bootstrap intervals over users."
_GRAPHS = {"real": "real graph", "none": "no graph", "shuffled": "shuffled graph"}


def comparison_page(result: "Evaluation") -> Page:
    sections = [Section("Verdict", [*result.conclusions, *result.notes])]
    if result.ablated:
        sections.append(_trust(result))
    sections += [_accuracy(result), _slices(result)]
    if result.attacks is not None:
        sections.append(_attacks(result.attacks, result.plan.n))
    record = result.record
    timings = TableBlock(result.timings("polars"), "Seconds, over all splits", digits=2)
    sections.append(record_section(record, timings, _most_rated(result.data)))
    title = "Does trust help?" if result.ablated else "Model comparison"
    return Page(title, subtitle(result.plan, record), sections)


def subtitle(plan: object, record: dict[str, Any]) -> str:
    sizes = (f"{record['data'][name]:,} {name}" for name in ("users", "items", "ratings", "links"))
    return f"{plan}. {', '.join(sizes)}."


def record_section(record: dict[str, Any], *more: Block) -> Section:
    """What is needed to repeat the run."""
    rows = []
    for name, value in record.items():
        inner = value if isinstance(value, dict) else {"": value}
        rows += [(f"{name} {key}".strip(), _spelled(one)) for key, one in inner.items()]
    table = pl.DataFrame(rows, ["what", "value"], orient="row")
    return Section("Record", [*more, TableBlock(table, "What is needed to repeat this run")])


def _most_rated(data: Dataset) -> TableBlock:
    """Lets a reader recognise the data. Users are never named, as the page is meant to be sent."""
    top = data.popular_items[:5]
    columns = {"item": data.items.at(top).cast(pl.String)}
    if data.items.names is not None:
        columns["name"] = data.items.names.gather(top)
    table = pl.DataFrame(columns).with_columns(users=data.tables.by_item.length[top])
    return TableBlock(table, "The most popular items in the data")


def _spelled(value: object) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{name}={one}" for name, one in value.items())
    return str(value)


def _accuracy(result: "Evaluation") -> Section:
    plan, board = result.plan, result.board
    if plan.ranks:
        about = (
            f"Each user's top {plan.n} is drawn from all items not among their training ratings. "
            "Count is the number of lists, coverage the share of places filled from the model's "
            "own evidence, and catalogue the share of items that appear in some list."
        )
    else:
        about = (
            "Errors are over every test rating, fallbacks included. Coverage is the share that a "
            "model answered from its own evidence, and the covered errors are over those alone."
        )
    scores = {
        f"{one.model}, {_GRAPHS[one.graph]}" if result.ablated else one.model: board.headline(
            one
        ).interval
        for one in result.trials
    }
    direction = f"{plan.headline_title}: {'higher' if plan.ranks else 'lower'} is better"
    draw = partial(
        _draw_intervals, rows=list(scores), series={"": list(scores.values())}, label=direction
    )
    blocks: list[Block] = [
        about,
        TableBlock(result.brief.filter(slice="all").drop("slice")),
        Plot(f"All test data. {_INTERVALS}", draw, _height(len(scores))),
    ]
    if len(scores) > 1 and not result.ablated:
        gains = result.to_frame("polars").filter(slice="all")[1:]
        caption = (
            f"The gain in {plan.headline_title} over {result.trials[0].model}, on the same users. "
            "A paired interval can exclude 0 even where the intervals above overlap."
        )
        blocks.append(TableBlock(gains.select("model", "gain", "gain_low", "gain_high"), caption))
    return Section("Accuracy", blocks)


def _trust(result: "Evaluation") -> Section:
    blocks: list[Block] = [
        "Each model ran with the real graph, with none, and with a shuffle in which everyone keeps "
        "their number of links. Trust helps only where both intervals lie above 0. The verdict "
        "rests on all test data; the slices show where a gain comes from."
    ]
    parts, metric = result.board.slices, result.plan.headline_title
    for adapter in result.adapters:
        verdicts = [ablation.verdict(result.board, adapter.label, part) for part in parts]
        if verdicts[0].unmoved:
            blocks.append(verdicts[0].evidence)
            continue
        series = {
            "over no graph": [one.over_none for one in verdicts],
            "over a shuffled graph": [one.over_shuffled for one in verdicts],
        }
        rows = [f"{part} ({one.outcome})" for part, one in zip(parts, verdicts, strict=True)]
        draw = partial(
            _draw_intervals, rows=rows, series=series, label=f"improvement in {metric}", zero=True
        )
        caption = f"What {adapter.label} gains from the real graph. {_INTERVALS}"
        blocks.append(Plot(caption, draw, _height(len(parts), 2)))
    return Section("Trust", blocks)


def _slices(result: "Evaluation") -> Section:
    parts, board = result.board.slices, result.board
    real = [trial for trial in result.trials if trial.graph == "real"]
    series = {one.model: [board.headline(one, part).interval for part in parts] for one in real}
    draw = partial(_draw_intervals, rows=parts, series=series, label=result.plan.headline_title)
    blocks: list[Block] = [Plot(f"By slice. {_INTERVALS}", draw, _height(len(parts), len(real)))]
    for part in parts[1:]:
        table = result.brief.filter(slice=part).drop("slice")
        blocks.append(TableBlock(table, f"{part}: {SLICES[part]}"))
    return Section("Slices", blocks)


def _attacks(attacks: pl.DataFrame, n: int) -> Section:
    blocks: list[Block] = [
        f"On a copy of the data, {attacks['fakes'][0]:,} fake accounts rate up to "
        f"{attacks['targets'].max()!s} target items as high (push) or as low (nuke) as they can, "
        "and rate popular items as real users do. They have no links (none); or trust each other "
        "and a few real users (clique); or are also trusted by a few real users (trusted)."
    ]
    measures = {
        "shift": "change in the targets' predicted ratings",
        "extra_listed": f"change in the share of users with a target in their top {n}",
    }
    campaigns = attacks.select("attack", "links").unique(maintain_order=True).rows()
    rows = [f"{attack}, {links}" for attack, links in campaigns]
    by_model = attacks.partition_by("model")
    for column, label in measures.items():
        if attacks[column].null_count() < attacks.height:
            series = {one["model"][0]: one[column].to_numpy() for one in by_model}
            draw = partial(_draw_bars, rows=rows, series=series, label=label)
            caption = f"The {label}. Nearer to 0 is better."
            blocks.append(Plot(caption, draw, _height(len(rows), len(series))))
    return Section(
        "Fake accounts", [*blocks, TableBlock(attacks.drop("fakes", "targets"), digits=3)]
    )


def _height(rows: int, series: int = 1) -> float:
    return 0.7 + rows * (0.2 + 0.12 * series)


def _lanes(axes: "Axes", rows: Sequence[str], series: int, label: str) -> Any:
    """Label the rows, top down, and return the height of each series' mark in each."""
    axes.set_yticks(range(len(rows)), rows)
    axes.set(ylim=(len(rows) - 0.5, -0.5), xlabel=label)
    axes.grid(False, axis="y")
    axes.tick_params(axis="y", length=0)
    for row in range(1, len(rows), 2):
        axes.axhspan(row - 0.5, row + 0.5, color="#f5f7fa", zorder=0)
    return np.arange(len(rows)) + (np.arange(series)[:, None] - (series - 1) / 2) * 0.75 / series


def _draw_intervals(
    axes: "Axes",
    rows: Sequence[str],
    series: dict[str, list[Interval]],
    label: str,
    zero: bool = False,
) -> None:
    lanes = _lanes(axes, rows, len(series), label)
    for lane, (name, intervals) in zip(lanes, series.items(), strict=True):
        value, low, high = np.array(intervals).T
        (dots,) = axes.plot(value, lane, "o", markersize=5, label=name)
        axes.hlines(lane, low, high, color=dots.get_color(), linewidth=1.6)
    if zero:
        axes.axvline(0, color="#5b6775", linewidth=1)
    if len(series) > 1:
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1))


def _draw_bars(axes: "Axes", rows: Sequence[str], series: dict[str, Any], label: str) -> None:
    lanes = _lanes(axes, rows, len(series), label)
    for lane, (name, values) in zip(lanes, series.items(), strict=True):
        axes.barh(lane, values, 0.7 / len(series), label=name)
    axes.axvline(0, color="#5b6775", linewidth=1)
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
