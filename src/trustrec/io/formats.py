"""Any source as a Table. A file's format is told by its first bytes."""

import io
import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import polars as pl

from trustrec.errors import InputError, TrustrecError, require
from trustrec.io import matrices, sql
from trustrec.io.delimited import read_delimited
from trustrec.io.frames import Frame, to_polars
from trustrec.io.headers import find_top, known_names
from trustrec.io.sources import Payload, Source, fetch, unpack
from trustrec.io.table import Request, Table
from trustrec.support.wording import shortened

_JSON_START = rb'\s*(\[\s*([\[\]{"]|[-\d.]+\s*,)|\{\s*["}])'


def is_source(source: object) -> bool:
    """Whether this is something to open, and not a table in memory."""
    return isinstance(source, str | os.PathLike | io.IOBase | Payload)


def open_table(source: Source | Payload | Frame, request: Request) -> Table:
    if not is_source(source):
        table = Table.of_frame(f"the {request.layout.keywords[0]} table", to_polars(source))
        table.how, table.in_memory = ["in memory"], True
        return table
    if url := sql.url_of(source):
        return sql.read_sql(url, request)
    payload = unpack(source if isinstance(source, Payload) else fetch(source), request)
    table = _decode(payload, request._replace(table=None) if payload.chosen else request)
    table.how[:0] = payload.layers
    return table


def _decode(payload: Payload, request: Request) -> Table:
    data = payload.data
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        with _reading_as("a workbook", payload):
            return _read_workbook(payload, request)
    if re.match(rb"MATLAB \d\.\d MAT-file", data):
        with _reading_as("a MATLAB file of version 7 or older", payload):
            return matrices.read_matlab(payload, request)
    if data.startswith(b"PAR1") and b"\0" in data:
        with _reading_as("Parquet", payload):
            return _read_columnar(payload, pl.scan_parquet(io.BytesIO(data)), "Parquet")
    if data.startswith(b"ARROW1\0"):
        with _reading_as("Arrow", payload):
            return _read_columnar(payload, pl.scan_ipc(io.BytesIO(data)), "Arrow")
    text = _as_utf8(payload, request.encoding)
    if re.match(_JSON_START, text):
        with _reading_as("JSON", payload):
            return _read_json(
                payload.name, text.replace(b"\r\n", b"\n").replace(b"\r", b"\n"), request
            )
    if request.table is not None:
        raise InputError(
            f"{payload.name} is a single table, so {request.layout.prefix}table does not apply."
        )
    if text[:14].lower() == b"%%matrixmarket":
        with _reading_as("Matrix Market", payload):
            return matrices.read_matrix_market(payload.name, text)
    return read_delimited(payload.name, text, request)


@contextmanager
def _reading_as(kind: str, payload: Payload) -> Iterator[None]:
    try:
        yield
    except (TrustrecError, MemoryError):
        raise
    except (Exception, pl.exceptions.PanicException) as error:  # each library fails its own way
        cause = shortened(str(error).partition("\n")[0], 200).rstrip(".")
        raise InputError(
            f"Cannot read {payload.name} as {kind} ({cause}). Export it again."
        ) from error


def _as_utf8(payload: Payload, encoding: str | None) -> bytes:
    if encoding is None and payload.data.isascii():
        return payload.data
    try:
        text = payload.data.decode(encoding or "utf-8")
        return text.removeprefix("\ufeff").replace("\n\ufeff", "\n").encode()  # joined files too
    except LookupError as error:
        raise InputError(f"Unknown encoding {encoding!r}. Try cp1252 or utf-16.") from error
    except UnicodeError as error:
        line = payload.data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise InputError(
            f"{payload.name}, line {line}: this is not {encoding or 'UTF-8'} text. Save it as "
            "UTF-8, or name its encoding, such as --encoding cp1252 or --encoding utf-16."
        ) from error


def _read_columnar(payload: Payload, scan: pl.LazyFrame, kind: str) -> Table:
    rows = scan.select(pl.len()).collect().item()
    payload.check_expansion(4 * rows * len(scan.collect_schema()))
    return Table.of_frame(payload.name, scan.collect(), kind)


def _read_workbook(payload: Payload, request: Request) -> Table:
    require("excel", "fastexcel")
    import fastexcel

    book = fastexcel.read_excel(payload.data)
    tables = {}
    for name in book.sheet_names:
        cells = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_polars()
        top = find_top([[cell or "" for cell in row] for row in cells.head(100).rows()], request)
        how, first = [f"sheet {name!r} of a workbook"], top.skip + 1
        tables[name] = Table(
            payload.name, cells[top.skip :], top.header, how, top.notes, "row", first, False
        )
    required = request.layout.required
    wide = [name for name, table in tables.items() if table.cells.width >= len(required)]
    ids_only = request._replace(layout=request.layout._replace(roles=tuple(required)))
    likely = [
        name
        for name in wide
        if request.layout.is_named_by(name)
        or known_names(tables[name].header or [], ids_only) >= len(required)
    ]
    fitting = tables if request.table else likely or wide or book.sheet_names[:1]
    return tables[request.choose(fitting, "sheet", payload.name)]


def _read_json(name: str, text: bytes, request: Request) -> Table:
    if not re.match(rb"\s*(\{[^\n]*\}\s*\n\s*\{|\[[^\n]*\]\s*\n\s*\[)", text):
        document = json.loads(text)
        if isinstance(document, dict):
            document = _table_within(document, name, request)
        elif not any(isinstance(row, dict | list) for row in document):
            document = [document] if len(request.layout.roles) > 1 else [[one] for one in document]
        return Table.of_frame(name, to_polars(document), "JSON")
    try:
        frame = pl.read_ndjson(text, infer_schema_length=None)
    except pl.exceptions.PolarsError:  # its errors name no line
        frame = to_polars(list(_json_lines(name, text)))
    table = Table.of_frame(name, frame, "JSON Lines")
    table.unit = "line" if text.rstrip().count(b"\n") + 1 == frame.height else "record"
    return table


def _table_within(document: dict[str, Any], name: str, request: Request) -> Any:
    """An object wraps lists of rows, or holds columns, or is one row."""
    if {"columns", "data"} <= document.keys():  # the next two forms are those of pandas
        return [dict(zip(document["columns"], row, strict=True)) for row in document["data"]]
    if document and all(isinstance(column, dict) for column in document.values()):
        index = dict.fromkeys(key for column in document.values() for key in column)
        return {key: [column.get(row) for row in index] for key, column in document.items()}
    lists = {key: value for key, value in document.items() if isinstance(value, list)}
    if wrapped := [key for key, rows in lists.items() if rows and isinstance(rows[0], dict | list)]:
        return document[request.choose(wrapped, "list", name)]
    return document if len(lists) == len(document) else [document]


def _json_lines(name: str, text: bytes) -> Iterator[Any]:
    for number, line in enumerate(text.splitlines(), 1):
        try:
            if line.strip():
                yield json.loads(line)
        except json.JSONDecodeError as error:
            raise InputError(f"{name}, line {number}: not valid JSON ({error.msg}).") from error
