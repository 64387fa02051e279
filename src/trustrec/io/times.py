"""Times in any common spelling, as seconds since 1970. A time with no zone is taken as UTC."""

import polars as pl

from trustrec.io.cells import as_numbers

DATE_ORDERS = ("day-first", "month-first")

_SHORT_DATE = r"^(\d\d?)[-/.](\d\d?)[-/.]\d\d"
_CLOCKS = (
    "",
    " %H:%M:%S%.f",
    " %H:%M",
    " %H:%M:%S%.f%#z",
    " %H:%M%#z",
    " %I:%M:%S %p",
    " %I:%M %p",
)
_PLAIN_DATES = ("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d %B %Y", "%B %d %Y", "%d-%B-%Y", "%d-%B-%y")
_UNITS = (("nanoseconds", 1e9), ("microseconds", 1e6), ("milliseconds", 1e3))
LATEST = 1e11
"""About the year 5000. A larger number is in a smaller unit."""
_YEAR_1000 = -3.06e10
_SPREADSHEET_1970, _DAY = 25_569, 86_400


class UnclearOrderError(Exception):
    """No date shows whether the day or the month comes first."""

    def __init__(self, example: pl.Series) -> None:
        self.rows = example


def as_seconds(
    cells: pl.Series, order: str | None, from_sheet: bool, notes: list[str]
) -> pl.Series:
    """Null where a cell is no time."""
    if cells.dtype in (pl.Date, pl.Datetime):
        return cells.dt.epoch("us") / 1e6
    if cells.dtype.is_numeric() or not as_numbers(cells.head(1)).has_nulls():
        return _from_numbers(as_numbers(cells), from_sheet, notes)
    if cells.dtype not in (pl.String, pl.Categorical, pl.Enum):
        return as_numbers(cells)
    text = cells.cast(pl.String)
    spellings = text.drop_nulls().unique(maintain_order=True)
    plain = spellings.str.strip_chars().str.replace(r"(\d)T(\d)", "$1 $2")
    plain = plain.str.replace_all(",", "", literal=True).str.replace(r" ?(UTC|GMT|Z)$", "")
    order = order or _evident_order(plain, text)
    return text.replace_strict(spellings, _parse(plain, order), default=None)


def _from_numbers(numbers: pl.Series, from_sheet: bool, notes: list[str]) -> pl.Series:
    low, high = numbers.min(), numbers.max()
    if not isinstance(low, float) or not isinstance(high, float):
        return numbers
    if 19_000_101 <= low <= high <= 21_001_231:
        dates = numbers.cast(pl.Int64, strict=False).cast(pl.String)
        if not (seconds := _seconds(dates, "%Y%m%d")).has_nulls():
            notes.append("read the times as dates of the form YYYYMMDD")
            return seconds
    if from_sheet and 20_000 <= low <= high <= 80_000:
        notes.append("read the times as a spreadsheet's day numbers")
        return ((numbers - _SPREADSHEET_1970) * _DAY).round()
    for unit, per_second in _UNITS:
        if 2 * (numbers > LATEST * per_second / 1e3).sum() > len(numbers):
            notes.append(f"read the times as {unit} since 1970")
            return numbers / per_second
    return numbers


def _evident_order(spellings: pl.Series, text: pl.Series) -> str:
    short = spellings.filter(spellings.str.contains(_SHORT_DATE))
    first, second = (short.str.extract(_SHORT_DATE, group).cast(pl.Int8) for group in (1, 2))
    if (first > 12).any():
        return "day-first"
    if (second > 12).any():
        return "month-first"
    if (first == second).all() or short.str.contains(r"^\d+\.").all():  # 1.2.2024 is never January
        return "day-first"
    raise UnclearOrderError(text.str.strip_chars().str.contains(_SHORT_DATE))


def _parse(spellings: pl.Series, order: str) -> pl.Series:
    """Each round finds a pattern for the first unread spelling, and tries it on the rest."""
    pair = ("%d", "%m") if order == "day-first" else ("%m", "%d")
    short = [mark.join((*pair, year)) for mark in "/.-" for year in ("%Y", "%y")]
    patterns = [date + clock for date in (*_PLAIN_DATES, *short) for clock in _CLOCKS]
    seconds = pl.repeat(None, len(spellings), dtype=pl.Float64, eager=True)
    while len(unread := seconds.is_null().arg_true()):
        rest = spellings.gather(unread)
        fitting = next((one for one in patterns if not _seconds(rest[:1], one).has_nulls()), None)
        if fitting is None:
            break
        patterns.remove(fitting)
        seconds.scatter(unread, _seconds(rest, fitting))
    return seconds


def _seconds(text: pl.Series, pattern: str) -> pl.Series:
    moments = text.str.to_datetime(pattern, time_unit="us", strict=False, cache=False)
    seconds = moments.dt.epoch("us") / 1e6
    return pl.select(pl.when(seconds > _YEAR_1000).then(seconds)).to_series()  # %Y accepts "24"
