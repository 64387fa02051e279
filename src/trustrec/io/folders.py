"""A folder that holds the parts of one table, as Spark and Ray write them."""

import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

import polars as pl

from trustrec.errors import InputError
from trustrec.io.sources import is_data, pick
from trustrec.io.table import PART, Request, Table
from trustrec.support.wording import counted, shortened


def read_folder(folder: Path, request: Request, read: Callable[[Path, Request], Table]) -> Table:
    """All the parts as one table, or else the one file that is meant."""
    found = (path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())
    files = sorted(file for file in found if is_data(file) and not re.search(r"(^|/)[._]", file))
    if request.table is None:
        parts = [one for one in files if request.layout.is_named_by(one.partition("/")[0])] or files
    else:
        parts = [file for file in files if file.startswith(f"{request.table}/")]
    stems = {re.sub(r"=[^/]*/|[-\da-f]*\d[-\da-f]*", "", part) for part in parts}
    splits = {tuple(re.findall(r"train|test|valid", part.lower())) for part in parts}
    if len(splits) != 1:  # no parts, or sets that must stay apart
        file, request = pick(files, str(folder), request)
        return read(folder / file, request)
    tables: dict[str, Table] = {}
    for part in parts:
        table = read(folder / part, request._replace(table=None))
        first = next(iter(tables.values()), table)
        if not table.cells.height:
            continue
        alike = table.header or len(stems) == 1 or table is first  # else only names can tell
        if not alike or _outline(table) != _outline(first):
            raise InputError(
                f"{folder}: {part} does not look like a part of the same table as the other files. "
                "Give the path of one file, or keep the parts in a folder of their own."
            )
        tables[part] = table
    if not tables:
        return Table(str(folder), request)
    joined = _joined(str(folder), tables)
    if len(stems) > 1:  # one may be a copy of another
        joined.notes.append(f"joined {shortened(', '.join(tables), 200)} as parts of one table")
    if not (joined.header or request.columns) and joined.cells.width > first.cells.width:
        fix = f"Say which column is which, with {request.option('columns')}."
        raise joined.question("it has no header, and its last columns are its folders' names", fix)
    return joined


def _outline(table: Table) -> list[str] | int:
    return sorted(table.header) if table.header else table.cells.width


def _joined(name: str, tables: dict[str, Table]) -> Table:
    first, pieces, numbers = next(iter(tables.values())), [], []
    for index, (part, table) in enumerate(tables.items()):
        cells = table.cells.clone()
        if table.header and first.header and table.header != first.header:
            cells = cells[:, [table.header.index(one) for one in first.header]]
        cells.columns = first.cells.columns
        keys = dict(re.findall(r"([^/=]+)=([^/]*)/", part))
        own = [key for key in keys if key not in (first.header or ())]
        pieces.append(cells.with_columns(_partition(key, keys[key]) for key in own))
        numbers.append(table.numbered() + index * PART)
    try:
        cells = pl.concat(pieces, how="diagonal_relaxed")
    except pl.exceptions.PolarsError as error:
        raise InputError(f"{name}: its parts differ in their types. Export them again.") from error
    return replace(
        first,
        name=name,
        cells=cells,
        header=first.header and first.header + cells.columns[first.cells.width :],
        how=[f"a folder of {counted(len(tables), 'part')}", *first.how],
        notes=[f"in {part}, {note}" for part, table in tables.items() for note in table.notes],
        numbers=pl.concat(numbers),
        parts=list(tables),
        bare=all(table.bare for table in tables.values()),
    )


def _partition(key: str, value: str) -> pl.Expr:
    """A column that Hive's layout keeps in a folder's name, as in day=2024-01-31/."""
    if re.fullmatch(r"0|-?[1-9][0-9]{0,17}", value):
        return pl.lit(int(value), pl.Int64).alias(key)
    return pl.lit(None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value)).alias(key)
