"""From the rows of a request to the changes that are stored. A plan checks all and alters nothing.

Whatever depends on the clock or on current data is settled here, once, so that every instance
replays the very same changes.
"""

import time
from collections.abc import Callable

from trustrec.data.checks import added, checked_link, checked_rating, checked_time
from trustrec.errors import InputError
from trustrec.live.changes import RatingSet, link_change
from trustrec.live.feedback import Feedback
from trustrec.live.model import Live
from trustrec.service.replica import Write
from trustrec.service.store import Row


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
    rated = [RatingSet(**row) for row in rows]
    feedback, history = Feedback(live.state), []
    for one in rated:
        when = time.time() if one.time is None else one.time
        if move := feedback.of(one, when):
            link = {"truster": one.user, "trustee": one.recommended_by}
            history.append({**link, "item": one.item, **move._asdict(), "time": when})
    return Write([*rated, *feedback.changes], tuple(history))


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
    return Write([link_change(**row) for row in _checked(rows, check, dated)])
