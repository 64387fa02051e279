"""From checked columns to a data set's contents. Every row that is dropped or merged is counted."""

import math
import warnings
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import polars as pl

from trustrec.data.contents import Contents
from trustrec.data.distinct import factorised
from trustrec.data.ids import Ids
from trustrec.data.rows import NO_ENTRIES, Entries, tidy
from trustrec.errors import DataWarning, InputError
from trustrec.io import layouts
from trustrec.io.columns import Checked
from trustrec.io.frames import Frame, library_of, to_series
from trustrec.io.sources import Source
from trustrec.io.table import Columns, Request
from trustrec.support.arrays import Floats, Indices
from trustrec.support.wording import counted

_ENOUGH_TO_JUDGE = 20


class Options(NamedTuple):
    """See `Dataset` and `Dataset.read`."""

    scale: tuple[float, float] | None = None
    implicit: bool = False
    undirected: bool = False
    columns: Columns | None = None
    trust_columns: Columns | None = None
    user_names: Source | Frame | None = None
    item_names: Source | Frame | None = None
    dates: str | None = None
    table: str | None = None
    trust_table: str | None = None
    encoding: str | None = None


def assemble(ratings: Source | Frame, trust: Source | Frame | None, options: Options) -> Contents:
    scale = _checked_scale(options.scale)
    rated, linked = _read_both(ratings, trust, options)
    implicit = options.implicit or ("rating" not in rated.frame and bool(rated.places))
    if not rated.frame.height and not (scale and rated.table.in_memory):
        raise InputError(rated.about("there are no ratings in it. Check the export"))
    if implicit and not options.implicit:
        if scale:
            raise InputError(rated.about("found no rating column, so --scale does not apply"))
        rated.table.notes.append("there is no rating column, so each row counts as one choice")
    if "rating" in rated.frame:
        _check_values(rated, scale, implicit)

    ends = [] if linked is None else linked.frame[:, :2].get_columns()
    users, (user, *link_ends) = _collect(rated, "user", *ends)
    items, (item,) = _collect(rated, "item")
    events = _entries(rated.frame, "rating", user, item)
    merged, repeats = _merge_ratings(rated, events, len(users), len(items), implicit)
    links = loops = NO_ENTRIES
    read = [rated]
    if linked is not None:
        given = _entries(linked.frame, "weight", *link_ends)
        links, loops = _merge_links(linked, given, len(users), options.undirected)
        _check_overlap(linked, given, user, users)
        read.append(linked)
    for ids, source, layout in (
        (users, options.user_names, layouts.USER_NAMES),
        (items, options.item_names, layouts.ITEM_NAMES),
    ):
        if source is not None:
            read.append(_attach_names(ids, source, Request(layout, encoding=options.encoding)))
    return Contents(
        users,
        items,
        merged,
        links,
        scale or (merged.value.min(), merged.value.max()),
        implicit,
        library_of(ratings) or "polars",
        tuple(note for one in read for note in one.notes),
        history=_positive(events, implicit) if events.dated and repeats else NO_ENTRIES,
        self_links=loops,
        origins=tuple(one.origin for one in read),
        repeats=repeats,
    )


def _checked_scale(scale: tuple[float, float] | None) -> tuple[float, float] | None:
    if scale is None:
        return None
    try:
        low, high = map(float, scale)
    except (TypeError, ValueError):
        low = high = math.nan
    if isinstance(scale, str) or not -math.inf < low <= high < math.inf:
        raise InputError(f"The scale is the lowest and the highest rating, not {scale!r}.")
    return low, high


def _read_both(
    ratings: Source | Frame, trust: Source | Frame | None, options: Options
) -> tuple[Checked, Checked | None]:
    if trust is None and options.trust_table is not None:
        trust = ratings
    sources = (ratings, trust, options.user_names, options.item_names)
    if sum(isinstance(source, str) and source == "-" for source in sources) > 1:
        raise InputError("Only one table can come from standard input. Give the others as files.")
    if trust is None and options.trust_columns:
        raise InputError("--trust-columns describes links: give --trust FILE too.")
    shared = (options.encoding, options.dates, options.implicit)
    rated = Checked(ratings, Request(layouts.RATINGS, options.columns, options.table, *shared))
    request = Request(layouts.TRUST, options.trust_columns, options.trust_table, *shared)
    return rated, None if trust is None else Checked(trust, request)


def _check_values(rated: Checked, scale: tuple[float, float] | None, implicit: bool) -> None:
    values = rated.frame["rating"]
    if scale:
        fault = f"is outside the scale {scale[0]:g} to {scale[1]:g}"
        rated.refuse(~values.is_between(*scale), "rating", fault, "Correct it, or widen --scale.")
    if implicit:
        rated.refuse(values < 0, "rating", "is negative", "With --implicit, values are counts.")
    elif not scale and _look_like_counts(rated, numbers := values.to_numpy()):
        line = rated.place(int(numbers.argmax()))
        raise InputError(
            f"{rated.table.name}: the values look like counts, not ratings: they run from "
            f"{numbers.min():,.10g} to {numbers.max():,.10g} ({line}), and half are "
            f"{np.median(numbers):,.10g} or less. Pass --implicit if they are counts, or "
            "--scale MIN,MAX if they are ratings."
        )


def _look_like_counts(rated: Checked, values: Floats) -> bool:
    """Counts are never negative, and pile up at their low end under a long tail."""
    low, high, header = values.min(), values.max(), rated.table.header
    name = layouts.simplified(header[rated.places["rating"]]) if header else ""
    if low < 0:
        return False
    if high > 100 or name in layouts.COUNT_NAMES.split():
        return True
    if high > 10:
        return bool(np.median(values) <= high / 4)
    if len(values) < _ENOUGH_TO_JUDGE:
        return False
    return bool(low == high == 1 or (high > 5 and np.median(values) <= 1))


def _collect(rated: Checked, role: str, *others: pl.Series) -> tuple[Ids, list[Indices]]:
    values, positions = zip(*map(factorised, (rated.frame[role], *others)), strict=True)
    ids, codes = Ids.collect(*values)
    codes = [code[at] for code, at in zip(codes, positions, strict=True)]
    if ids.labels.dtype == pl.String:
        if twins := len(ids) - ids.labels.str.normalize("NFC").n_unique():
            rated.table.notes.append(
                f"kept apart {counted(twins, f'{role} id')} that look like another but encode an "
                "accent differently"
            )
        if voids := ids.labels.filter(ids.labels.is_in(["NULL", "\\N", "NaN", "#N/A"])).to_list():
            rated.table.notes.append(f"took {voids[0]} as a {role} id, not as a missing value")
        if rounded := ids.labels.filter(ids.labels.str.contains(r"^\d\.\d+E\+\d+$")).to_list():
            problem = f"{role} ids such as {rounded[0]} look rounded by a spreadsheet"
            _warn(rated, f"{problem}, which may have merged some. Export them as text")
    # Text has no types, so whole numbers come back as numbers, as other CSV readers give them.
    return ids if rated.table.typed else Ids(ids.labels), codes


def _entries(frame: pl.DataFrame, value: str, row: Indices, column: Indices) -> Entries:
    values = frame[value].to_numpy(writable=True) if value in frame else np.ones(len(row))
    times = frame["time"].to_numpy(writable=True) if "time" in frame else np.empty(0)
    return Entries(row, column, values, times)


def _positive(events: Entries, implicit: bool) -> Entries:
    return events.take(events.value > 0) if implicit and not events.value.all() else events


def _merge_ratings(
    rated: Checked, given: Entries, users: int, items: int, implicit: bool
) -> tuple[Entries, int]:
    events = _positive(given, implicit)
    if zeros := given.size - events.size:
        if not events.size:
            raise InputError(rated.about("every count is 0, so there is nothing to learn from"))
        rated.table.notes.append(f"dropped {counted(zeros, 'row')} with a count of 0")
    merged = tidy(events, users, items, add_up=implicit)
    if repeats := events.size - merged.size:
        rule = "the counts add up" if implicit else _latest_wins(events)
        rated.table.notes.append(f"merged {counted(repeats, 'repeat')} of a pair; {rule}")
    return merged, repeats


def _latest_wins(entries: Entries) -> str:
    return "the latest stays" if entries.dated else "the last row stays"


def _merge_links(
    linked: Checked, given: Entries, users: int, undirected: bool
) -> tuple[Entries, Entries]:
    """The links between two users, and the links from users to themselves."""
    notes = linked.table.notes
    if linked.table.symmetric and not undirected:
        notes.append("it says that it is symmetric, so each link holds both ways")
    if undirected := undirected or linked.table.symmetric:
        low, high = np.minimum(given.row, given.column), np.maximum(given.row, given.column)
        given = given._replace(row=low, column=high)
    links = tidy(given, users, users)
    if repeats := given.size - links.size:
        notes.append(f"merged {counted(repeats, 'repeat')} of a link; {_latest_wins(given)}")
    looped = links.row == links.column
    loops, void = links.take(np.flatnonzero(looped)), ~looped & (links.value == 0)
    if loops.size:
        notes.append(f"dropped {counted(loops.size, 'link')} from a user to themselves")
    if void.any():
        notes.append(f"dropped {counted(int(void.sum()), 'link')} of weight 0")
    if loops.size or void.any():
        links = links.take(~looped & ~void)
    if not linked.table.header and not linked.request.columns and (abs(links.value) > 1).any():
        notes.append(
            f"read column 3 as weights, from {links.value.min():g} to {links.value.max():g}"
        )
    return tidy(links.followed_by(links.flipped()), users, users) if undirected else links, loops


def _check_overlap(linked: Checked, links: Entries, raters: Indices, users: Ids) -> None:
    rates = np.zeros(len(users), bool)
    rates[raters] = True
    if not links.size:
        problem = "there are no links in it, so trust plays no part"
    elif len(raters) and not (rates[links.row].any() or rates[links.column].any()):
        problem = (
            "it shares no user with the ratings, so trust plays no part. Its ids look like "
            f"{users.one(links.row[0])!r}, and theirs like {users.one(raters[0])!r}"
        )
    else:
        return
    _warn(linked, problem)


def _warn(source: Checked, problem: str) -> None:
    source.table.notes.append(problem)
    warnings.warn(source.about(problem), DataWarning, stacklevel=5)


def _attach_names(ids: Ids, source: Source | Frame, request: Request) -> Checked:
    kind = request.layout.roles[0].name
    if isinstance(source, Mapping) and all(isinstance(name, str) for name in source.values()):
        source = pl.DataFrame([to_series(source, kind), to_series(source.values(), "name")])
    named = Checked(source, request)
    names = pl.DataFrame({"index": ids.indices(named.frame[kind]), "name": named.frame["name"]})
    known = names.filter(pl.col("index") >= 0).drop_nulls().unique(keep="last", maintain_order=True)
    last = known.unique("index", keep="last")
    blank = pl.repeat(None, len(ids), dtype=pl.String, eager=True)
    ids.names = blank.scatter(last["index"], last["name"].cast(pl.String))
    if strangers := int((names["index"] < 0).sum()):
        named.table.notes.append(f"skipped {counted(strangers, 'name')} of no {kind} in the data")
    if rivals := known.height - last.height:
        named.table.notes.append(f"dropped {counted(rivals, 'name')} that a later row replaces")
    if nameless := ids.names.null_count():
        named.table.notes.append(f"it gives no name for {counted(nameless, kind)}")
    return named
