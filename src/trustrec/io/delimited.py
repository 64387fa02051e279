"""Delimited text. Polars parses it; the csv module takes what Polars refuses, and names faults."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

import polars as pl

from trustrec.errors import InputError
from trustrec.io import dialects
from trustrec.io.headers import Top, find_top, known_names
from trustrec.io.scanning import integers_are_plain, single_spaced
from trustrec.io.table import Request, Table
from trustrec.support.wording import counted, shortened

_SAMPLE_BYTES, _SAMPLE_ROWS = 2**17, 100
MAX_COLUMNS = 10_000


def read_delimited(name: str, text: bytes, request: Request) -> Table:
    """`text` is UTF-8."""
    if b"\n" not in text[:_SAMPLE_BYTES]:
        text = text.replace(b"\r", b"\n")
    lines = _first_lines(text)
    spoken = [line for line in lines if not line.startswith(("#", "%"))] or lines
    separator = dialects.find_separator(spoken[:_SAMPLE_ROWS], request)
    if separator == dialects.DOUBLE_COLON:
        text = text.replace(b"::", separator.encode())
        lines = _first_lines(text)
    comment = dialects.comment_pattern(separator)
    top, first_line, sample = _survey(lines, separator, comment, request)
    width = len(top.header) if top.header else dialects.usual_width(sample)[0]
    if width > MAX_COLUMNS:
        raise InputError(f"{name} has {width:,} columns; the limit is {MAX_COLUMNS:,}.")
    text = text[sum(len(line.encode()) for line in lines[: first_line - 1]) :]
    if (top.header is None or separator == " ") and (b"#" in text or b"%" in text):
        text, comments = re.subn(comment.encode(), b"", text, flags=re.MULTILINE)
        top.notes.extend(
            [f"skipped {counted(comments, 'comment')} among the rows"] * (comments > 0)
        )

    described = dialects.SEPARATORS.get(separator)
    how = f"text separated by {described}" if described else "text, one value a line"
    table = Table(name, pl.DataFrame(), top.header, [how], top.notes, "line", first_line, False)
    if width:
        types = _native_types(sample, width, top.header, request)
        table.cells = _parse(table, text, separator, width, types)
    if preamble := sum(bool(re.match(comment, line)) for line in lines[: first_line - 1]):
        table.how.append(f"after {counted(preamble, 'comment')}")
    if konect := re.match(r"%\s*(sym|asym|bip)\b", "".join(lines[:1])):
        table.how.append(f"KONECT {konect[1]}")
        table.symmetric, table.positions = konect[1] == "sym", tuple(range(min(width, 4)))
    return table


def _first_lines(text: bytes) -> list[str]:
    lines = text[:_SAMPLE_BYTES].splitlines(keepends=True)
    whole = lines if len(text) <= _SAMPLE_BYTES else lines[:-1] or lines
    return [line.decode(errors="ignore") for line in whole[: 10 * _SAMPLE_ROWS]]


def _survey(
    lines: list[str], separator: str, comment: str, request: Request
) -> tuple[Top, int, list[list[str]]]:
    """The header, the number of the first line of data, and a sample of rows from there."""
    is_comment = re.compile(comment, re.MULTILINE).match
    start = next(
        (at for at, line in enumerate(lines) if line.strip() and not is_comment(line)), len(lines)
    )
    reader = dialects.split(("" if is_comment(one) else one for one in lines[start:]), separator)
    rows, ends = [], [0]
    for row in islice(reader, _SAMPLE_ROWS):
        rows.append(row)
        ends.append(reader.line_num)
    top = find_top(rows, request)
    if top.header is None and start:  # SNAP names the columns in its last comment
        names: list[str] = next(dialects.split([lines[start - 1].lstrip("#% ")], separator), [])
        if known_names(names, request) >= 2 and len(names) == dialects.usual_width(rows)[0]:
            top = top._replace(header=[name.strip() for name in names])
    return top, start + ends[top.skip] + 1, rows[top.skip :]


def _native_types(
    sample: list[list[str]], width: int, header: list[str] | None, request: Request
) -> dict[int, type[pl.DataType]]:
    """The columns that look safe to parse as numbers, which is far quicker than going by text."""
    types: dict[int, type[pl.DataType]] = {}
    roles = request.layout.roles
    for at, cells in enumerate(zip(*(row for row in sample if len(row) == width), strict=True)):
        if all(cell.removeprefix("-").isdecimal() for cell in cells):
            types[at] = pl.Int64
        elif len(roles) > 2 and not request.columns:  # as an id, 1.10 must not become 1.1
            is_value = roles[2].rank(header[at]) is not None if header else at == 2
            if is_value and all(re.fullmatch(r"-?[0-9.]+", cell) for cell in cells):
                types[at] = pl.Float64
    return types


def _parse(
    table: Table, text: bytes, separator: str, width: int, types: dict[int, type[pl.DataType]]
) -> pl.DataFrame:
    names = [f"column_{place + 1}" for place in range(width)]
    as_text: dict[str, type[pl.DataType]] = dict.fromkeys(names, pl.String)
    native = {name: types.get(at, pl.String) for at, name in enumerate(names)}
    for tidied in _spacings(text, separator):
        lossless = types and integers_are_plain(tidied, separator)
        for schema in [native, as_text] if lossless else [as_text]:
            with suppress(pl.exceptions.PolarsError, OSError):
                cells = pl.read_csv(
                    tidied,
                    has_header=False,
                    separator=separator,
                    quote_char=None if separator == dialects.DOUBLE_COLON else '"',
                    schema=schema,
                    raise_if_empty=False,
                )
                if _is_sound(cells, tidied, separator):
                    return cells
                break
    try:
        rows = _checked_rows(table, text, separator, width, quoted=True)
        return _gather(rows, names)
    except InputError:
        if separator not in "\t|" or b'"' not in text:
            raise
        # Such files often have no quoting at all, so a quote is part of a title.
        return _gather(_checked_rows(table, text, separator, width, quoted=False), names)


def _spacings(text: bytes, separator: str) -> Iterator[bytes]:
    """The text as it is, unless it plainly needs its whitespace evened out first."""
    if separator != " " or not (b"\t" in text or text.startswith(b" ")):
        yield text
    if separator == " ":
        yield single_spaced(text)


def _is_sound(cells: pl.DataFrame, text: bytes, separator: str) -> bool:
    """Whether Polars read the cells as a person would."""
    if separator == " " and any(column.has_nulls() for column in cells):
        gaps = cells.select(pl.sum_horizontal(pl.all().is_null())).to_series()
        return bool(gaps.is_in([0, cells.width]).all())  # any other gap would shift the columns
    if b'"' not in text:
        return True
    return not any(one.str.starts_with(' "').any() for one in cells.select(pl.col(pl.String)))


def _checked_rows(
    table: Table, text: bytes, separator: str, width: int, *, quoted: bool
) -> Iterator[list[str]]:
    lines = io.TextIOWrapper(io.BytesIO(text), "utf-8", newline="")
    reader = dialects.split(lines, separator, quoted=quoted, strict=True)
    line = table.first
    try:
        for row in reader:
            if any(map(str.strip, row[width:])) or (separator == " " and 0 < len(row) < width):
                shown = "::" if separator == dialects.DOUBLE_COLON else separator
                raise InputError(
                    f"{table.name}, line {line}: expected {counted(width, 'value')} but found "
                    f"{len(row)}, in {shortened(shown.join(row))!r}. Correct the line; a value "
                    "that holds the separator needs double quotes around it."
                )
            yield row[:width] + [""] * (width - len(row))
            line = table.first + reader.line_num
    except csv.Error as error:
        raise InputError(
            f"{table.name}, line {line}: cannot split the line ({error}). Check its quotes."
        ) from error


def _gather(rows: Iterator[list[str]], names: list[str]) -> pl.DataFrame:
    schema = dict.fromkeys(names, pl.String)
    pieces = [pl.DataFrame(schema=schema)]
    while batch := list(islice(rows, 2**16)):
        pieces.append(pl.DataFrame(batch, schema, orient="row"))
    return pl.concat(pieces).select(pl.all().replace("", None))
