"""A table or a query in a SQL database. Nothing is ever committed."""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from trustrec.errors import InputError, require
from trustrec.io.frames import to_series
from trustrec.io.table import Request, Table

if TYPE_CHECKING:
    from sqlalchemy import URL, Connection, CursorResult


def url_of(source: object) -> str | None:
    """The database URL that a source is, or that opens it if it is a SQLite file."""
    if isinstance(source, str) and re.match(r"[a-z][\w+]+://", source):
        if source.startswith(("http", "ftp", "s3")):
            raise InputError("trustrec reads files and databases. Download the file first.")
        return source
    with suppress(OSError):  # the file reader reports these
        if isinstance(source, str | os.PathLike) and Path(source).is_file():
            with Path(source).open("rb") as file:
                if file.read(16) == b"SQLite format 3\0":
                    return f"sqlite:///{os.fspath(source)}"
    return None


def read_sql(address: str, request: Request) -> Table:
    require("sql", "sqlalchemy")
    import sqlalchemy

    name = "the database"
    try:
        url = sqlalchemy.make_url(address)
        name = url.set(query={}).render_as_string(hide_password=True)
        engine = sqlalchemy.create_engine(_read_only(url), poolclass=sqlalchemy.NullPool)
        options: dict[str, Any] = {"postgresql_readonly": True, "no_parameters": True}
        with engine.connect().execution_options(**options) as connection:
            rows, how = _select(connection, request, name)
            header = list(rows.keys())
            pieces = [_frame(batch, len(header)) for batch in rows.partitions(2**16)]
    except InputError:
        raise
    except ImportError as error:
        raise InputError(f"{name} needs the driver {error.name!r}. Install it.") from error
    except (sqlalchemy.exc.SQLAlchemyError, ValueError) as error:
        cause = str(getattr(error, "orig", error)).partition("\n")[0].rstrip(".")
        raise InputError(f"Cannot read {name}: {cause}.") from error
    cells = pl.concat(pieces or [_frame([], len(header))], how="vertical_relaxed")
    return Table(name, cells, header, [how])


def _read_only(url: "URL") -> "URL":
    """Left alone, SQLite would create a mistyped file."""
    if url.get_backend_name() != "sqlite" or not url.database or "uri" in url.query:
        return url
    file = Path(url.database).resolve().as_uri()
    return url.set(database=file).update_query_dict({"mode": "ro", "uri": "true"})


def _select(
    connection: "Connection", request: Request, name: str
) -> "tuple[CursorResult[Any], str]":
    import sqlalchemy

    wanted = request.table or ""
    if re.search(r"(?is)\bselect\b.", wanted):
        return connection.exec_driver_sql(wanted), "a SQL query"
    schema, _, table = wanted.rpartition(".")
    catalogue = sqlalchemy.inspect(connection)
    tables = catalogue.get_table_names(schema or None) + catalogue.get_view_names(schema or None)
    table = request._replace(table=table or None).choose(tables, "table", name)
    source = sqlalchemy.table(table, schema=schema or None)
    everything = sqlalchemy.select(sqlalchemy.text("*")).select_from(source)
    return connection.execute(everything), f"SQL table {table!r}"


def _frame(rows: Any, width: int) -> pl.DataFrame:
    columns = []
    for place in range(width):
        cells = [row[place] for row in rows]
        known = next((cell for cell in cells if cell is not None), 0)
        if not isinstance(known, int | float | str):  # dates, decimals and UUIDs spell themselves
            cells = [None if cell is None else str(cell) for cell in cells]
        columns.append(to_series(cells, f"column_{place + 1}"))
    return pl.DataFrame(columns)
