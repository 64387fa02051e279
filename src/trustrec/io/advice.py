"""The option that would settle an unclear table. It must fit the cells, or none is offered."""

import polars as pl

from trustrec.errors import InputError
from trustrec.io.cells import as_numbers, is_void, kind_of, sample, size_of
from trustrec.io.layouts import simplified
from trustrec.io.shapes import could_be_matrix, once_each
from trustrec.io.table import Table

Places = dict[str, int]
"""For each role that the table has, the index of its column."""

_MOST_COLUMNS = 50
_KEYS = ("", "id", "pk", "index", "row", "rowid", "unnamed0")


def unclear(table: Table, problem: str, known: Places) -> InputError:
    request, cells, layout = table.request, table.cells, table.request.layout
    names = [role.name for role in layout.required]
    if cells.width < len(names):
        return table.question(problem, f"It needs a column for each of: {', '.join(names)}.")
    if layout.prefix is None:
        return table.question(problem, f"Give it a header that names: {', '.join(names)}.")
    matrix = could_be_matrix(table)
    small = matrix and all(size_of(one, 0.25) <= 10 for one in cells[:, 1:_MOST_COLUMNS])
    small = small and (cells.width > 3 or bool(known) or not table.header)
    value = [role.name for role in layout.roles if role.holds == "number"]
    if small or (likely := _likely(table, known)) is None:
        form = ",".join(f"{name}=N" for name in names + value)
        how = f"with {request.option('columns')} {form} (N is a position or a name"
        how += f"; {value[0]}=none if it has no {value[0]})." if value else ")."
    else:
        how = f"such as {option(table, likely, *(one for one in value if one not in likely))}"
        if layout.is_data and problem == f"found no {value[0]} column" and value[0] in likely:
            how += f"; or, if it has no {value[0]}, {option(table, likely, *value)}"
    fixes, shape = [f"Say which column is which, {how}"], request.option("shape")
    if small or (matrix and (table.header or cells.width > 6)):
        fixes.insert(not small, f"If it has a column for each {names[1]}, pass {shape} matrix.")
    if layout.is_data and not table.header and _could_be_lists(cells):
        fixes.append(f"If each row is a user and then a list, pass {shape} lists.")
    return table.question(problem, "\n".join(fixes))


def option(table: Table, places: Places, *declined: str) -> str:
    roles = [role.name for role in table.request.layout.roles if role.name in {*places, *declined}]
    given = (f"{role}={'none' if role in declined else places[role] + 1}" for role in roles)
    return f"{table.request.option('columns')} {','.join(given)}"


def spare(table: Table, places: Places) -> dict[int, pl.Series]:
    columns = enumerate(table.cells[:, :_MOST_COLUMNS])
    return {at: cells for at, cells in columns if at not in places.values()}


def spare_values(table: Table, places: Places) -> list[int]:
    """The unused columns of numbers that are not plainly ids, row numbers or times."""
    return [
        at
        for at, cells in spare(table, places).items()
        if kind_of(cells) in ("whole", "fractions")
        and not (table.header and simplified(table.header[at]).endswith("id"))
        and not (numbers_rows(table, at) or holds_times(cells))
    ]


def holds_times(cells: pl.Series) -> bool:
    """Dates, Unix times, or dates written as digits."""
    size = size_of(cells)
    return kind_of(cells) == "dates" or size > 1e8 or 19_000_101 <= size <= 21_001_231


def numbers_rows(table: Table, at: int) -> bool:
    """Whether a column is the rows' own key: by its name, or as a first that never repeats."""
    cells = table.cells.to_series(at)
    rising = len(cells) > 2 and cells.dtype.is_integer() and cells.is_sorted()
    leads = at == 0 and (rising or len(cells) >= 20)
    return (leads or is_named_as_key(table, at)) and once_each(cells)


def is_named_as_key(table: Table, at: int) -> bool:
    return bool(table.header and simplified(table.header[at]) in _KEYS)


def _could_be_lists(cells: pl.DataFrame) -> bool:
    """One row for each user, in which the other cells are ids and none comes twice."""
    kinds = {kind_of(one) for one in cells[:, 1:_MOST_COLUMNS]}
    if kinds not in ({"whole"}, {"text"}) or not (cells.width > 4 or cells[:, -1].has_nulls()):
        return False
    rows = [[str(cell) for cell in row if cell is not None] for row in cells[:20, 1:].rows()]
    return all(len(set(row)) == len(row) for row in rows) and once_each(cells.to_series(0))


def _likely(table: Table, known: Places) -> Places | None:
    """The roles that the cells suggest, or None where they leave the ids open."""
    layout, places = table.request.layout, dict(known)
    for role in layout.roles:
        free = spare(table, places)
        named = [at for at in free if table.header and role.rank(table.header[at]) is not None]
        dated = [at for at in free if role.holds == "time" and _is_time(free[at])]
        if named or dated:
            places.setdefault(role.name, (named or dated)[0])
    wanted = [role.name for role in layout.required if role.name not in places]
    ids = [at for at in spare(table, places) if _could_be_ids(table, at)]
    # Under a header, only its names can tell two ids apart. Without one, their order does.
    forced = len(ids) == len(wanted) == 1
    if len(ids) < len(wanted) or (table.header and wanted and not forced):
        return None
    places |= zip(wanted, ids, strict=False)
    if layout.is_data and layout.roles[2].name not in places:
        places |= zip([layout.roles[2].name], _likely_values(table, places), strict=False)
    usual = all(places[role.name] == at for at, role in enumerate(layout.required))
    return places if usual or not wanted or set(ids) <= set(places.values()) else None


def _could_be_ids(table: Table, at: int) -> bool:
    cells = table.cells.to_series(at)
    filled = kind_of(cells) in ("whole", "text") and 10 * is_void(cells).sum() <= len(cells)
    # Of three columns with no header, a first one that never repeats may as well be the users.
    keyed = numbers_rows(table, at) and (table.header or table.cells.width > 3)
    return filled and not keyed and not _is_time(cells)


def _likely_values(table: Table, places: Places) -> list[int]:
    """The columns that may be ratings or weights, those with the smallest numbers first."""
    found = {at: as_numbers(sample(table.cells[:, at])) for at in spare_values(table, places)}
    varied = [at for at, cells in found.items() if len(cells) < 3 or cells.n_unique() > 1]
    # Two columns of fractions are more often a latitude and a longitude than ratings.
    fractions = [at for at in varied if (found[at] * 2 % 1 > 0).any()]
    values = [at for at in varied if at not in fractions or len(fractions) == 1]
    return sorted(values, key=lambda at: [size_of(found[at], 1) > top for top in (5, 10)])


def _is_time(cells: pl.Series) -> bool:
    """Stricter than `holds_times`, as large numbers may be ids."""
    size = size_of(cells)
    return kind_of(cells) == "dates" or any(8e8 < size / unit < 2e9 for unit in (1, 1e3))
