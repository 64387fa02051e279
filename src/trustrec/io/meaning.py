"""Which column plays which role. Where that would be a guess, stop and name the option."""

import polars as pl

from trustrec.errors import InputError, unknown
from trustrec.io.cells import as_numbers
from trustrec.io.layouts import RATINGS, TRUST, Role
from trustrec.io.table import Request, Table

Places = dict[str, int]
"""For each role that the table has, the index of its column."""

_EPOCH_SIZED = 1e8  # 1973 in Unix seconds, and far above any rating, count or weight
_LARGEST_PLAIN_WEIGHT = 1_000  # above it are years, and days as spreadsheets count them
_SAMPLE = 5_000


def assign(table: Table, request: Request) -> Places:
    """Roles come from the request, then from header names or the format, then from position."""
    layout = request.layout
    places, declined = _as_asked(table, request)
    settled = all(role.name in places for role in layout.required)
    roles = [role for role in layout.roles if role.name not in {*places, *declined}]
    if table.header:
        _by_name(table, request, roles, places)
    elif table.positions and not settled:
        fixed = dict(zip(layout.roles, table.positions, strict=False))
        free = [role for role in roles if role in fixed and fixed[role] not in places.values()]
        places |= {role.name: fixed[role] for role in free}
    recognised = bool(places)
    for at, role in enumerate(layout.required):
        if role.name in places:
            continue
        if at >= table.cells.width or at in places.values():
            raise _unclear(table, request, f"found no {role.name} column", places)
        if table.header and not (recognised or table.in_memory):
            problem = "the names in its header are not ones that trustrec knows"
            raise _unclear(table, request, problem, places)
        if table.header and recognised and not _in_usual_order(request, places):
            raise _unclear(table, request, f"found no {role.name} column", places)
        places[role.name] = at
    if layout in (RATINGS, TRUST):
        if not recognised:
            _by_position(table, request, places, declined)
        elif layout.roles[2].name not in {*places, *declined}:
            _check_no_value_missed(table, request, places, settled)
    elif not recognised and len(layout.roles) == 1 < table.cells.width:
        raise _unclear(table, request, "it has several columns and no header", places)
    _note_guesses(table, request, places)
    return {role.name: places[role.name] for role in layout.roles if role.name in places}


def _as_asked(table: Table, request: Request) -> tuple[Places, set[str]]:
    roles = {role.name: role for role in request.layout.roles}
    names = [name.strip().casefold() for name in table.header or []]
    places: Places = {}
    declined = set()
    for role, asked in (request.columns or {}).items():
        if role not in roles:
            raise unknown("column role", role, roles)
        word = str(asked).strip().casefold()
        if word.isdecimal() and 1 <= int(word) <= table.cells.width:
            places[role] = int(word) - 1
        elif table.header and asked in table.header:
            places[role] = table.header.index(str(asked))
        elif word in names:
            places[role] = names.index(word)
        elif word == "none" and not roles[role].required:
            declined.add(role)
        else:
            raise InputError(
                f"{table.name} has no column {asked!r} for the {role}. Give a header name, or a "
                f"position from 1 to {table.cells.width}. It starts:\n{table.preview()}"
            )
    if len(set(places.values())) < len(places):
        raise InputError(f"{table.name}: one column is given two roles. Give each role its own.")
    return places, declined


def _by_name(table: Table, request: Request, roles: list[Role], places: Places) -> None:
    for role in roles:
        ranks = {
            at: rank
            for at, name in enumerate(table.header or [])
            if at not in places.values() and (rank := role.rank(name)) is not None
        }
        best = [at for at, rank in ranks.items() if rank == min(ranks.values())]
        if len(best) > 1:
            rivals = " and ".join(map(table.label, best))
            problem = f"{rivals} could each be the {role.name}"
            raise _unclear(table, request, problem, places | {role.name: best[0]})
        if best:
            places[role.name] = best[0]


def _in_usual_order(request: Request, places: Places) -> bool:
    return all(places.get(role.name, at) == at for at, role in enumerate(request.layout.roles[:3]))


def _by_position(table: Table, request: Request, places: Places, declined: set[str]) -> None:
    """Place the value and the time of a table that names no column."""
    width, value = table.cells.width, request.layout.roles[2].name
    if width == 2:
        return
    if width == 3 and _holds_dates(table, 2):
        found = {"time": 2}
    elif width == 3:
        found = {value: 2}
        strict = request.layout is TRUST and not table.in_memory
        limit = _LARGEST_PLAIN_WEIGHT if strict else _EPOCH_SIZED
        if not declined and _typical(table, 2) > limit:
            either = " or ".join(_option(request, places | {role: 2}) for role in ("time", value))
            raise InputError(
                f"{table.name}: column 3 may be a time or a {value}. It starts:\n"
                f"{table.preview()}\nPass {either}"
            )
    elif width == 4 and (table.in_memory or _holds_times(table, 3)):
        found = {value: 2, "time": 3}
    else:
        raise _unclear(table, request, f"it has {width} columns and no known header", places)
    places |= {role: at for role, at in found.items() if role not in declined}


def _check_no_value_missed(table: Table, request: Request, places: Places, settled: bool) -> None:
    """A spare column may hold the ratings or weights under a name that we do not know."""
    spare = _spare(table, places)
    if request.layout is TRUST:
        ids = [at for at in spare if table.header and table.header[at].lower().endswith("id")]
        index = [at for at in spare if table.header and not table.header[at]]
        spare = [at for at in spare if at not in ids + index and _typical(table, at) >= 0]
    if spare and not (request.implicit if request.layout is RATINGS else settled):
        value = request.layout.roles[2].name
        other = "--implicit" if request.layout is RATINGS else f"{value}=none"
        raise _unclear(table, request, f"found no {value} column", places, f"; or {other} if none")


def _note_guesses(table: Table, request: Request, places: Places) -> None:
    if not table.header:
        return
    roles = {role.name: role for role in request.layout.roles}
    guessed = [
        f"{table.label(at)} as the {role}"
        for role, at in places.items()
        if role not in (request.columns or {}) and roles[role].rank(table.header[at]) is None
    ]
    if guessed:
        table.notes.append(f"by position, read {', '.join(guessed)}")
    elif not table.typed and not any(map(request.layout.knows, table.header)):
        table.notes.append(f"took the row that starts {table.label(0)} as the header")


def _spare(table: Table, places: Places) -> list[int]:
    return [at for at in range(table.cells.width) if at not in places.values()]


def _sample(table: Table, at: int) -> pl.Series:
    column = table.cells.to_series(at)
    return column.gather_every(max(1, len(column) // _SAMPLE)).drop_nulls()


def _sizes(table: Table, at: int) -> pl.Series:
    return as_numbers(_sample(table, at)).drop_nulls().abs()


def _typical(table: Table, at: int) -> float:
    """The median size of a column's numbers, or -1 where it has none."""
    middle = _sizes(table, at).median()
    return middle if isinstance(middle, float) else -1


def _holds_dates(table: Table, at: int) -> bool:
    cells = _sample(table, at)
    if cells.dtype != pl.String:
        return cells.dtype.is_temporal()
    dated = cells.str.contains(r"\d[-/.]\d\d?[-/.]\d|[A-Za-z]{3}.*\d{4}")
    return 2 * int(dated.sum()) > len(cells)


def _holds_times(table: Table, at: int) -> bool:
    return _holds_dates(table, at) or _typical(table, at) > _EPOCH_SIZED


def _likely(table: Table, request: Request, known: Places) -> Places:
    """The roles that the cells suggest. It is only ever offered, never acted on."""
    places = dict(known)
    if table.header:
        for role in request.layout.roles:
            named = [at for at in _spare(table, places) if role.rank(table.header[at]) is not None]
            if named:
                places.setdefault(role.name, named[0])
    for role in request.layout.roles:
        spare = _spare(table, places)
        if role.holds == "time":
            spare = [at for at in spare if _holds_times(table, at)]
        elif role.holds == "number":
            spare = [at for at in spare if _typical(table, at) >= 0 and not _holds_times(table, at)]
            spare.sort(key=lambda at: [bool((_sizes(table, at) > top).any()) for top in (5, 10)])
        if spare:
            places.setdefault(role.name, spare[0])
    return places


def _option(request: Request, places: Places) -> str:
    roles = (role.name for role in request.layout.roles if role.name in places)
    return f"{request.layout.prefix}columns " + ",".join(f"{r}={places[r] + 1}" for r in roles)


def _unclear(
    table: Table, request: Request, problem: str, known: Places, otherwise: str = ""
) -> InputError:
    names = ", ".join(role.name for role in request.layout.required)
    likely = _likely(table, request, known)
    if any(role.name not in likely for role in request.layout.required):
        fix = f"It needs a column for each of: {names}."
    elif request.layout.prefix is None:
        fix = f"Give it a header that names: {names}."
    else:
        python = " (in Python, as a dict)" if table.in_memory else ""
        fix = f"Say which column is which{python}, such as {_option(request, likely)}{otherwise}"
    return InputError(f"{table.name}: {problem}. It starts:\n{table.preview()}\n{fix}")
