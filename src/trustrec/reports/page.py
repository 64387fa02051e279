"""One self-contained HTML page of text, tables and plots. All text is escaped."""

import base64
import io
import os
from collections.abc import Callable, Sequence
from html import escape
from importlib.resources import files
from typing import TYPE_CHECKING, Any, NamedTuple

import polars as pl

from trustrec import __version__
from trustrec.errors import require
from trustrec.support.atomic import replacing

if TYPE_CHECKING:
    from matplotlib.axes import Axes

COLOURS = ("#1f6fb2", "#e08214", "#2a9d73", "#c2456b", "#7b61b5", "#8c6d46", "#4db3d1", "#707a86")
_STYLE: dict[Any, Any] = {
    "axes.prop_cycle": f"cycler(color={list(COLOURS)})",
    "axes.axisbelow": True,
    "axes.edgecolor": "#b8c0ca",
    "axes.grid": True,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "font.size": 9.5,
    "grid.color": "#e8ecf0",
    "legend.frameon": False,
    "svg.hashsalt": "trustrec",  # the same plot gives the same bytes
    "text.parse_math": False,  # a label may hold a user's dollar signs
}


class Callout(NamedTuple):
    """A conclusion, set apart from the text around it."""

    headline: str
    text: str = ""
    good: bool = False

    def __str__(self) -> str:
        return f"{self.headline}. {self.text}"

    def _repr_html_(self) -> str:
        return f"<p><b>{escape(self.headline)}.</b> {escape(self.text)}</p>"


class TableBlock(NamedTuple):
    frame: pl.DataFrame
    caption: str = ""
    digits: int = 4


class Plot(NamedTuple):
    """`draw` is given Matplotlib axes, in the page's style, when the page is rendered."""

    caption: str
    draw: Callable[["Axes"], object]
    height: float = 3.4


Block = str | Callout | TableBlock | Plot


class Section(NamedTuple):
    title: str
    blocks: Sequence[Block]


class Page(NamedTuple):
    title: str
    subtitle: str
    sections: Sequence[Section]

    def html(self) -> str:
        require_reports()
        import jinja2

        environment = jinja2.Environment(
            autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True
        )
        environment.filters.update(cell=spell, image=_image, kind=lambda one: type(one).__name__)
        template = files(__package__).joinpath("page.html").read_text("utf-8")
        return environment.from_string(template).render(page=self, version=__version__)

    def save(self, path: str | os.PathLike[str]) -> None:
        text = self.html()
        with replacing(path) as file:
            file.write(text.encode())


def require_reports() -> None:
    """Call this before long work that ends in a page."""
    require("report", "jinja2", "matplotlib")


def shown_whole() -> pl.Config:
    """A context in which Polars shows a result table in full, in a terminal or a notebook."""
    return pl.Config(
        tbl_hide_column_data_types=True,
        tbl_hide_dataframe_shape=True,
        tbl_rows=-1,
        tbl_cols=-1,
        tbl_width_chars=160,
        fmt_str_lengths=120,
        float_precision=4,
    )


def spell(value: object, digits: int = 4) -> str:
    """A table cell as text."""
    if value is None or value != value:
        return "\N{EN DASH}"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:,.{digits}f}" if abs(value) < 1e9 else f"{value:.2e}"
    return f"{value:,}" if isinstance(value, int) else str(value)


def _image(plot: Plot) -> str:
    """The plot as a data address. Inside an <img>, nothing in an SVG can run."""
    import matplotlib
    from matplotlib.figure import Figure

    drawn = io.BytesIO()
    with matplotlib.rc_context(_STYLE):
        figure = Figure(figsize=(8.6, plot.height), layout="constrained")
        plot.draw(figure.subplots())
        figure.savefig(drawn, format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(drawn.getvalue()).decode()
