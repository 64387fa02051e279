"""Where a table starts in a text file or a sheet, and whether it has a header."""

import re
from typing import NamedTuple

from trustrec.io.table import Request
from trustrec.support.wording import counted, shortened

_NUMBER_OR_DATE = re.compile(r"[-+]?[.,]?\d[\d.,:/ TZ+-]*(?:[eE][-+]?\d+)?")
_DEEPEST_HEADER = 30


class Top(NamedTuple):
    header: list[str] | None
    skip: int
    """How many rows come before the first row of data."""
    notes: list[str]


def is_numeric(cell: str) -> bool:
    return bool(_NUMBER_OR_DATE.fullmatch(cell.strip()))


def known_names(row: list[str], request: Request) -> int:
    """How many of a row's cells name a role. A row that holds a number names none."""
    if any(map(is_numeric, row)):
        return 0
    asked = {str(name).strip().casefold() for name in (request.columns or {}).values()}
    return sum(request.layout.knows(cell) or cell.strip().casefold() in asked for cell in row)


def find_top(rows: list[list[str]], request: Request) -> Top:
    """Judge from the first rows. A blank row is a list with no filled cell."""
    rows = [[cell.strip() for cell in row] for row in rows]
    filled = [place for place, row in enumerate(rows) if any(row)]
    needed = min(2, len(request.layout.roles))
    width = max((sum(map(bool, rows[place])) for place in filled), default=0)
    after_data = False
    for place in filled[:_DEEPEST_HEADER]:
        cells = list(filter(None, rows[place]))
        set_apart = place - 1 not in filled or rows[place - 1][0].startswith(("sep=", "```"))
        if known_names(cells, request) >= needed and (set_apart or not after_data):
            return _headed(rows, place)
        # Among one or two columns, export details such as "Date, 2024-01-31" are as wide as data.
        numbers = sum(map(is_numeric, cells))
        after_data |= len(cells) == width and (needed == 1 or numbers > (width == 2))
    untitled = [place for place in filled if sum(map(bool, rows[place])) > 1]
    if needed > 1 and untitled:
        top, *below = (rows[place] for place in untitled)
        if _stands_apart(top, below, request):
            return _headed(rows, untitled[0])
    return Top(None, filled[0] if filled else 0, [])


def _stands_apart(top: list[str], below: list[list[str]], request: Request) -> bool:
    """Whether a row of mostly unknown words is unlike the rows below it."""
    if not below or any(map(is_numeric, top)):
        return False
    columns = [[row[at] for row in below if row[at:] and row[at]] for at in range(len(top))]
    if any(cell in column for cell, column in zip(top, columns, strict=True)):
        return False
    over_numbers = any(
        cell and column and all(map(is_numeric, column))
        for cell, column in zip(top, columns, strict=True)
    )
    return over_numbers or known_names(top, request) > 0


def _headed(rows: list[list[str]], place: int) -> Top:
    above = [" ".join(filter(None, row)) for row in rows[:place] if any(row)]
    notes = [
        f"skipped {counted(len(above), 'row')} above the header, from {shortened(title)!r}"
        for title in above[:1]
    ]
    return Top(rows[place], place + 1, notes)
