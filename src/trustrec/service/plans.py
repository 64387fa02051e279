"""From the rows of a request to the changes that are stored. A plan checks all and alters nothing.

Whatever depends on the clock or on current data is settled here, once, so that every instance
replays the very same changes.
"""

import time
from collections.abc import Callable

from trustrec.errors import InputError
from trustrec.live.checks import added, checked_link, checked_rating, checked_time
from trustrec.live.feedback import Feedback
from trustrec.live.model import Live
from trustrec.service.replica import Write
from trustrec.service.store import Change, Row


def _checked(rows: list[Row], check: Callable[[Row], object], dated: bool) -> list[Row]:
    """The rows with times in seconds, which default to now where the data has times."""
    now = time.time() if dated else None
    checked = []
    for number, row in enumerate(rows, 1):
        try:
            check(row)
            given = checked_time(row["time"])
        except InputError as error:
            raise InputError(f"Row {number}: {error} Nothing was written.") from error
        checked.append({**row, "time": now if given is None else given})
    return checked


def _starts_dated(rows: list[Row]) -> bool:
    return any(row["time"] is not None for row in rows)


def rate(rows: list[Row], live: Live) -> Write:
    data = live.data
    dated = data.rated.dated if data.rated.size else _starts_dated(rows)
    rows = _checked(rows, lambda row: checked_rating(data, row["rating"]), dated)
    feedback, history, links = Feedback(live), [], []
    for row in rows:
        if move := feedback.of(row["user"], row["item"], row["rating"], row["recommended_by"]):
            link = {"truster": row["user"], "trustee": row["recommended_by"]}
            when = time.time() if row["time"] is None else row["time"]
            history.append({**link, "item": row["item"], **move._asdict(), "time": when})
            links.append({**link, "weight": move.after, "time": when if data.links_dated else None})
    return Write([Change("rate", rows), *_link_changes(links)], tuple(history))


def add_counts(rows: list[Row], live: Live) -> Write:
    totals: dict[tuple[str, str], Row] = {}
    for row in rows:
        pair = row["user"], row["item"]
        so_far = totals[pair]["rating"] if pair in totals else live.rating(*pair)
        totals[pair] = {**row, "rating": added(live.data, so_far, row["rating"])}
    return rate(list(totals.values()), live)


def trust(rows: list[Row], live: Live) -> Write:
    def check(row: Row) -> None:
        checked_link(row["truster"], row["trustee"], row["weight"])

    dated = live.data.links_dated if live.data.link_count else _starts_dated(rows)
    return Write(_link_changes(_checked(rows, check, dated)))


def _link_changes(rows: list[Row]) -> list[Change]:
    latest = {(row["truster"], row["trustee"]): row for row in rows}
    removed = [link for link, row in latest.items() if row["weight"] == 0]
    return [
        Change("trust", [row for row in latest.values() if row["weight"] != 0]),
        Change("untrust", [{"truster": by, "trustee": to} for by, to in removed]),
    ]


def offer_items(rows: list[Row], _: Live) -> Write:
    named = [row for row in rows if row["name"] is not None]
    restored = [{"item": row["item"]} for row in rows]
    return Write([Change("add_item", named), Change("restore", restored)])


def plain(action: str, rows: list[Row], _: Live) -> Write:
    return Write([Change(action, rows)])
