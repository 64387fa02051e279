"""The option that would settle an unclear table. It must fit the cells, or none is offered."""

import polars as pl

from trustrec.errors import InputError
from trustrec.io.cells import as_numbers, is_void, kind_of, sample, size_of
from trustrec.io.layouts import simplified
from trustrec.io.shapes import could_be_matrix
from trustrec.io.table import Table

Places = dict[str, int]
"""For each role that the table has, the index of its column."""

_MOST_COLUMNS = 50
_KEYS = ("", "id", "pk", "index", "row", "rowid", "unnamed0")


def holds_times(cells: pl.Series) -> bool:
    """Dates, Unix times, or dates written as digits."""
    size = size_of(cells)
    return kind_of(cells) == "dates" or size > 1e8 or 19_000_101 <= size <= 21_001_231


def spare_values(table: Table, places: Places) -> list[int]:
    """The unused columns of numbers that are not plainly ids, row numbers or times."""
    return [
        at
        for at, cells in _spare(table, places).items()
        if kind_of(cells) in ("whole", "fractions")
        and not (table.header and simplified(table.header[at]).endswith("id"))
        and not (numbers_rows(table, at) or holds_times(cells))
    ]


def option(table: Table, places: Places, *declined: str) -> str:
    roles = [role.name for role in table.request.layout.roles if role.name in {*places, *declined}]
    given = (f"{role}={'none' if role in declined else places[role] + 1}" for role in roles)
    return f"{table.request.option('columns')} {','.join(given)}"


def unclear(table: Table, problem: str, known: Places) -> InputError:
    request, width = table.request, table.cells.width
    layout, names = request.layout, [role.name for role in request.layout.required]
    if width < len(names):
        return table.question(problem, f"It needs a column for each of: {', '.join(names)}.")
    if layout.prefix is None:
        return table.question(problem, f"Give it a header that names: {', '.join(names)}.")
    say = f"Say which column is which{' (in Python, as a dict)' if table.in_memory else ''}"
    fix = f"{say}, by giving {request.option('columns')} the position of each: {', '.join(names)}."
    likely = _likely(table, known)
    if likely is not None and _takes_ratings_for_ids(table, likely):
        fix += (
            f" If it is a matrix, put the {names[0]}s first and only numbers after them, and pass "
            f"{request.option('shape')} matrix."
        )
    elif likely is not None:
        fix, value = f"{say}, such as {option(table, likely)}", layout.roles[-2].name
        if layout.is_data and value not in likely:
            fix = f"{say}, such as {option(table, likely, value)}"
        elif layout.is_data and problem == f"found no {value} column":
            fix += f"; or, if it has no {value}, {option(table, likely, value)}"
    if could_be_matrix(table):
        matrix = f"If it has a column for each {names[1]}, pass {request.option('shape')} matrix."
        small = all(size_of(cells, 0.25) <= 10 for cells in table.cells[:, 1:_MOST_COLUMNS])
        keyed = is_named_as_key(table, 0) and table.cells.dtypes[0].is_integer()
        if small and not keyed and (width > 3 or known or not table.header):
            fix = f"{matrix} Otherwise, say which column is which with {request.option('columns')}."
        elif table.header or width > 6:
            fix = f"{fix}\n{matrix}"
    if layout.is_data and not table.header and width > 4 and _could_be_lists(table):
        fix += f"\nIf each row is a user and then a list, pass {request.option('shape')} lists."
    return table.question(problem, fix)


def _takes_ratings_for_ids(table: Table, places: Places) -> bool:
    """Whether the second id is one of several named columns that all look like ratings."""
    layout = table.request.layout
    if not (table.header and layout.is_data):
        return False
    role, spare = layout.roles[1], _spare(table, {})
    small = [at for at, cells in spare.items() if 0 <= size_of(cells, 1) <= 10]
    small = [at for at in small if not layout.knows(table.header[at])]
    users = table.cells.to_series(places[layout.roles[0].name])
    return len(small) > 2 and places[role.name] in small and users.n_unique() == len(users) > 1


def _could_be_lists(table: Table) -> bool:
    """One row for each user, in which no id comes twice."""
    rows = [[cell for cell in row[1:] if cell is not None] for row in table.cells[:20].rows()]
    ids = all(dtype == table.cells.dtypes[1] for dtype in table.cells.dtypes[1:])
    if not ids or any(dtype.is_nested() or dtype.is_float() for dtype in table.cells.dtypes):
        return False
    distinct = all(len(set(row)) == len(row) for row in rows)
    return distinct and bool(table.cells.to_series(0).is_unique().all())


def _spare(table: Table, places: Places) -> dict[int, pl.Series]:
    columns = enumerate(table.cells[:, :_MOST_COLUMNS])
    return {at: cells for at, cells in columns if at not in places.values()}


def numbers_rows(table: Table, at: int) -> bool:
    """Whether a column is the rows' own key: by its name, or as a first that never repeats."""
    cells = table.cells.to_series(at)
    if cells.dtype.is_nested():
        return False
    rising = len(cells) > 2 and cells.dtype.is_integer() and cells.is_sorted()
    leads = at == 0 and (rising or len(cells) >= 20)
    return (leads or is_named_as_key(table, at)) and bool(cells.is_unique().all())


def is_named_as_key(table: Table, at: int) -> bool:
    return bool(table.header and simplified(table.header[at]) in _KEYS)


def _likely(table: Table, known: Places) -> Places | None:
    """The roles that the cells suggest, or None where they leave the ids open."""
    layout, places = table.request.layout, dict(known)
    for role in layout.roles:
        spare = _spare(table, places)
        named = [at for at in spare if table.header and role.rank(table.header[at]) is not None]
        dated = [at for at, cells in spare.items() if role.holds == "time" and _is_time(cells)]
        if named or dated:
            places.setdefault(role.name, (named or dated)[0])
    spare = _spare(table, places)
    kinds = {at: kind_of(cells) for at, cells in spare.items() if not _is_time(cells)}
    ids = [at for at in kinds if kinds[at] in ("whole", "text") and not numbers_rows(table, at)]
    ids = [at for at in ids if 10 * is_void(spare[at]).sum() <= len(spare[at])]
    marked = [at for at in ids if table.header and simplified(table.header[at]).endswith("id")]
    wanted = [role.name for role in layout.required if role.name not in places]
    ids = marked if len(marked) == len(wanted) else ids
    # Of three columns, a first one that never repeats may as well be the users.
    unsure = (
        table.cells.width == 3 and 0 in kinds and 0 not in ids and not is_named_as_key(table, 0)
    )
    if len(ids) < len(wanted) or (unsure and wanted):
        return None
    places |= zip(wanted, ids, strict=False)
    others = ids[len(wanted) :]
    if layout.is_data and (value := layout.roles[2].name) not in places:
        # Two columns of fractions are more often a latitude and a longitude than ratings.
        numbers = [at for at in spare_values(table, places) if not _is_constant(spare[at])]
        fractions = [at for at in numbers if (as_numbers(sample(spare[at])) * 2 % 1 > 0).any()]
        numbers = [at for at in numbers if at not in fractions or len(fractions) == 1]
        sizes = {at: [size_of(spare[at], 1) > top for top in (5, 10)] for at in numbers}
        if numbers:
            places[value] = min(numbers, key=sizes.__getitem__)
            others = [at for at in others if at != places[value]]
    usual = all(places[role.name] == at for at, role in enumerate(layout.required))
    return places if usual or not others or not wanted else None


def _is_time(cells: pl.Series) -> bool:
    """Stricter than `holds_times`, as large numbers may be ids."""
    size = size_of(cells)
    return kind_of(cells) == "dates" or any(8e8 < size / unit < 2e9 for unit in (1, 1e3))


def _is_constant(cells: pl.Series) -> bool:
    return len(cells) > 2 and sample(cells).n_unique() == 1
