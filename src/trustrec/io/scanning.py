"""Passes over raw text that let Polars do the rest at full speed."""

import numpy as np

from trustrec.support.arrays import Array
from trustrec.support.jit import kernel

_TAB, _NEWLINE, _RETURN, _SPACE, _QUOTE, _PLUS, _MINUS, _ZERO, _NINE = b'\t\n\r "+-09'
_APOSTROPHE, _TILDE = b"'~"


@kernel
def _count_respelled(text: Array, separator: int) -> int:
    count = 0
    mark = np.uint8(separator)
    for at in range(len(text) - 2):  # no branches, so that it vectorises
        before, first, second = text[at], text[at + 1], text[at + 2]
        starts = (before == mark) | (before == _NEWLINE) | (before == _QUOTE)
        zero = (first == _ZERO) & (second >= _ZERO) & (second <= _NINE)
        sign = (first == _PLUS) | ((first == _MINUS) & (second == _ZERO))
        padding = ((first == _SPACE) | (first == _TAB)) & (first != mark)
        count += starts & (zero | sign | padding)
    return count


def integers_are_plain(text: bytes, separator: str) -> bool:
    """Whether no field starts like 007, +7, -0 or " 7", whose spelling an integer would lose."""
    pieces = (b"\n" + text[:2] + b"\n", text)
    return not any(
        _count_respelled(np.frombuffer(piece, np.uint8), ord(separator)) for piece in pieces
    )


def count_of(text: bytes, character: str) -> int:
    """`bytes.count` would add a tenth to the time of reading a quoted file."""
    codes, step = np.frombuffer(text, np.uint8), 2**18  # small steps stay in the cache
    pieces = (codes[at : at + step] for at in range(0, len(codes), step))
    return sum(int(np.count_nonzero(piece == ord(character))) for piece in pieces)


@kernel
def _count_marks(text: Array, separator: int) -> int:
    count = 0
    mark = np.uint8(separator)
    for at in range(len(text)):
        byte = text[at]
        blank = (byte <= _SPACE) & (byte != _NEWLINE) & (byte != mark)
        count += blank | (byte == _QUOTE) | (byte == _APOSTROPHE) | (byte > _TILDE)
    return count


def is_bare(text: bytes, separator: str) -> bool:
    """Whether no field can be padded or escaped, which spares trimming each one."""
    return not _count_marks(np.frombuffer(text, np.uint8), ord(separator))


@kernel
def _squeeze(text: Array, squeezed: Array) -> int:
    size, gap, quoted, started = 0, False, False, False
    for at in range(len(text)):
        byte = text[at]
        if byte == _NEWLINE:
            gap = quoted = started = False
        elif not quoted and (byte == _SPACE or byte == _TAB or byte == _RETURN):  # noqa: SIM109
            gap = started
            continue
        else:
            if byte == _QUOTE and (quoted or gap or not started or text[at - 1] == _QUOTE):
                quoted = not quoted
            squeezed[size] = _SPACE
            size += gap
            gap, started = False, True
        squeezed[size] = byte
        size += 1
    return size


def single_spaced(text: bytes) -> bytes:
    """The same lines with one space between fields and none around them."""
    squeezed = np.empty(len(text), np.uint8)
    return squeezed[: _squeeze(np.frombuffer(text, np.uint8), squeezed)].tobytes()
