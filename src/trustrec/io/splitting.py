"""Lines to cells. Polars splits sound text; the csv module takes the rest, and names each fault."""

import csv
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

import polars as pl

from trustrec.io import dialects
from trustrec.io.headers import Rows, is_numeric
from trustrec.io.scanning import count_of, integers_are_plain, single_spaced
from trustrec.io.table import Table, row_numbers
from trustrec.support.wording import counted, shortened

_BLOCK, _LONGEST_ROW = 2**13, 500  # in lines
_UNEVEN, _UNCLOSED = "the number of values is wrong", "its quotes do not match"


class _Fault(NamedTuple):
    line: int
    text: str
    cause: str
    problem: str


class _Attempt(NamedTuple):
    cells: pl.DataFrame
    numbers: pl.Series | int
    faults: list[_Fault]


class Splitter:
    """Gives a table its cells, so that each line is a row, a fault or part of a quoted value."""

    def __init__(self, table: Table, separator: str, width: int, sample: Rows) -> None:
        self.table, self.separator, self.width, self.sample = table, separator, width, sample
        self.names = [f"column_{place + 1}" for place in range(width)]
        self.columns = list(zip(*(row for row in sample if len(row) == width), strict=True))
        self.numeric = [
            at for at, one in enumerate(self.columns) if 2 * sum(map(is_numeric, one)) > len(one)
        ]

    def split(self, text: bytes, first: int) -> None:
        """`first` is the number of the text's first line."""
        attempts = []
        for spelled, quoted, note in self._quotings(text):
            attempt = self._quickly(spelled, quoted, first) or self._by_blocks(
                spelled, quoted, first
            )
            attempts.append((attempt, note))
            if not attempt.faults:
                break
        (cells, numbers, faults), note = min(
            attempts, key=lambda one: (len(one[0].faults), [-bad.line for bad in one[0].faults[:1]])
        )
        table = self.table
        if faults and table.request.bad_rows is None:
            fix = self._fix(faults[0])
            raise table.refusal(f"line {faults[0].line}", faults[0].problem, fix, skippable=True)
        table.cells, table.numbers = cells, numbers
        table.notes += [note] if note else []
        for cause in dict.fromkeys(fault.cause for fault in faults):
            table.record(cause, [(f"line {f.line}", f.text) for f in faults if f.cause == cause])

    def _fix(self, fault: _Fault) -> str:
        if fault.cause == _UNCLOSED:
            return "Check its quotes."
        fix = "Correct the line; a value that holds the separator needs double quotes around it."
        request, owners = self.table.request, {row[0] for row in self.sample}
        if request.layout.is_data and len(owners) == len(self.sample) and not request.columns:
            lists = f"If each line is a user and then a list, pass {request.option('shape')} lists."
            uneven = dialects.usual_width(self.sample)[1] < 0.9 and len(self.table.header or ()) < 3
            return f"{lists} {fix}" if uneven else fix
        return fix

    def _quotings(self, text: bytes) -> Iterator[tuple[bytes, bool, str]]:
        """The ways in which quotes may be meant: the text, whether they enclose, and a note."""
        quoted = self.separator != dialects.DOUBLE_COLON and b'"' in text
        ways = [(text, quoted, "")]
        if quoted and b"\\" in text and b'\\"' in text:  # one byte is far quicker to look for
            doubled = re.sub(rb'(\\\\)|\\"', lambda found: found[1] or b'""', text)
            only_way = re.search(rb'\\"[^"\r\n' + re.escape(self.separator.encode()) + b"]", text)
            ways.insert(0 if only_way else 1, (doubled, True, ""))
        yield from ways
        if quoted and self.separator in "\t|":  # such files often have no quoting at all
            yield text, False, "its quotes do not pair up, so took them as plain text"

    def _quickly(self, text: bytes, quoted: bool, first: int) -> _Attempt | None:
        # Polars copies all that follows an open quote into its error, and panics on a last one.
        dangling = text[-4:].rstrip(b"\r\n")[-2:] in (b'\n"', f'{self.separator}"'.encode())
        if quoted and (dangling or count_of(text, '"') % 2):
            return None
        as_text: dict[str, type[pl.DataType]] = dict.fromkeys(self.names, pl.String)
        native = as_text | self._native_types()
        for tidied in self._spacings(text):
            lossless = native != as_text and integers_are_plain(tidied, self.separator)
            for schema in [native, as_text] if lossless else [as_text]:
                with suppress(pl.exceptions.PolarsError, OSError):
                    cells = pl.read_csv(
                        tidied,
                        has_header=False,
                        separator=self.separator,
                        quote_char='"' if quoted else None,
                        schema=schema,
                        raise_if_empty=False,
                    )
                    if self._has_gaps(cells):
                        break
                    return (
                        self._if_sound(cells, tidied, first)
                        if quoted
                        else _Attempt(cells, first, [])
                    )
        return None

    def _native_types(self) -> dict[str, type[pl.DataType]]:
        """The columns that look safe to parse as numbers, which is far quicker than as text."""
        types: dict[str, type[pl.DataType]] = {}
        header, request = self.table.header, self.table.request
        roles = request.layout.roles
        for at, cells in enumerate(self.columns):
            if all(cell.removeprefix("-").isdecimal() for cell in cells):
                types[self.names[at]] = pl.Int64
            elif len(roles) > 2 and not request.columns:  # as an id, 1.10 must not become 1.1
                is_value = roles[2].rank(header[at]) is not None if header else at == 2
                if is_value and all(re.fullmatch(r"-?[0-9.]+", cell) for cell in cells):
                    types[self.names[at]] = pl.Float64
        return types

    def _spacings(self, text: bytes) -> Iterator[bytes]:
        """The text as it is, unless it plainly needs its whitespace evened out first."""
        if self.separator != " " or not (b"\t" in text or text.startswith(b" ")):
            yield text
        if self.separator == " ":
            yield single_spaced(text)

    def _has_gaps(self, cells: pl.DataFrame) -> bool:
        """Between spaces, an empty cell means that the columns have shifted."""
        if self.separator != " " or not any(column.has_nulls() for column in cells):
            return False
        gaps = cells.select(pl.sum_horizontal(pl.all().is_null())).to_series()
        return not gaps.is_in([0, cells.width]).all()

    def _if_sound(self, cells: pl.DataFrame, text: bytes, first: int) -> _Attempt | None:
        """Polars' result, if it took the quotes as a person would."""
        words = cells.select(pl.col(pl.String))
        if any(column.str.starts_with(' "').any() for column in words):
            return None
        lines = count_of(text, "\n") + (not text.endswith(b"\n"))
        if lines == cells.height:
            return _Attempt(cells, first, [])
        if not words.width:
            return None
        extra = words.select(pl.sum_horizontal(pl.all().str.count_matches("\n"))).to_series()
        spanning = cells.filter(extra > 0).cast(pl.String).fill_null("")
        if cells.height + extra.sum() != lines or any(map(self._hides_rows, spanning.iter_rows())):
            return None
        return _Attempt(cells, (extra.cast(pl.Int64) + 1).cum_sum() - extra + (first - 1), [])

    def _hides_rows(self, row: Sequence[str]) -> bool:
        """Whether two of the lines that a row spans look like rows, so that a quote is astray."""
        lines = self.separator.join(row).split("\n")
        if len(lines) == 1 or self.width == 1:
            return False
        rows = [one for line in lines if len(one := line.split(self.separator)) >= self.width]
        if self.numeric:
            return sum(all(is_numeric(one[at]) for at in self.numeric) for one in rows) > 1
        even = [one for one in rows if len(one) == self.width]
        return sum(all(cell[:1].strip() for cell in one[:2]) for one in even) > 1  # not prose

    def _by_blocks(self, text: bytes, quoted: bool, first: int) -> _Attempt:
        """Only the blocks of lines that Polars cannot take go through the csv module."""
        lines, at = text.splitlines(keepends=True), 0
        done = [self._slowly(lines, range(0), quoted, first)[0]]
        while at < len(lines) and not (done[-1].faults and self.table.request.bad_rows is None):
            span = range(at, min(at + _BLOCK, len(lines)))
            block = b"".join(lines[at : span.stop])
            whole = block.count(b"\n") == len(span) < len(lines)
            attempt, at = self._quickly(block, quoted, first + at) if whole else None, span.stop
            if attempt is None:
                attempt, at = self._slowly(lines, span, quoted, first)
            done.append(attempt)
        cells = pl.concat([one.cells.cast(pl.String) for one in done])
        numbers = pl.concat([row_numbers(one.numbers, one.cells.height) for one in done])
        return _Attempt(cells, numbers, [fault for one in done for fault in one.faults])

    def _slowly(
        self, lines: list[bytes], span: range, quoted: bool, first: int
    ) -> tuple[_Attempt, int]:
        """The rows that start in `span`, and where the last ends. A fault costs only its line."""
        rows, numbers, faults, at = [], [], [], span.start
        while at < span.stop:
            # Without a limit, every open quote would be followed to the end of the file.
            ahead = map(lines.__getitem__, range(at, min(at + _LONGEST_ROW, len(lines))))
            reader = dialects.split(
                map(bytes.decode, ahead), self.separator, quoted=quoted, strict=True
            )
            try:
                row, end = next(reader), at + reader.line_num
                fault = self._fault_in(row, first + end - 1 if end > at + 1 else None)
            except csv.Error as error:
                fault = _UNCLOSED, f"cannot split the line ({error})"
            if fault:
                line = lines[at].decode().rstrip("\r\n").replace(dialects.DOUBLE_COLON, "::")
                faults.append(
                    _Fault(first + at, line, fault[0], f"{fault[1]}, in {shortened(line)!r}")
                )
                at += 1
                if self.table.request.bad_rows is None:
                    break
            else:
                rows.append(
                    [cell or None for cell in row[: self.width]] + [None] * (self.width - len(row))
                )
                numbers.append(first + at)
                at = end
        cells = pl.DataFrame(rows, dict.fromkeys(self.names, pl.String), orient="row")
        return _Attempt(cells, pl.Series(numbers, dtype=pl.Int64), faults), at

    def _fault_in(self, row: list[str], last_line: int | None) -> tuple[str, str] | None:
        """The cause and the problem. `last_line` is given for a row of several lines."""
        if last_line and self._hides_rows(row):
            return _UNCLOSED, f"a quote takes in the rows down to line {last_line}"
        short = self.separator == " " and 0 < len(row) < self.width
        if short or any(map(str.strip, row[self.width :])):
            return _UNEVEN, f"expected {counted(self.width, 'value')} but found {len(row)}"
        return None
