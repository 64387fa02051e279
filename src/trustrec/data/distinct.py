"""A long column of text as its few distinct values, so that later steps handle each once."""

import numpy as np
import polars as pl

from trustrec.support.arrays import Array, Indices
from trustrec.support.jit import kernel

_WORTHWHILE = 10_000


@kernel
def _number(hashes: Array, slots: Array, firsts: Indices, codes: Indices) -> int:
    """Number hashes in order of appearance. Returns how many there are, or -1 for too many.

    A slot of the open-addressed table is a hash and its number plus one.
    """
    count, mask = 0, len(slots) - 1
    for row in range(len(hashes)):
        slot = hashes[row] & mask
        while slots[slot, 1] and slots[slot, 0] != hashes[row]:
            slot = (slot + 1) & mask
        if not slots[slot, 1]:
            if count == len(firsts):
                return -1
            firsts[count] = row
            count += 1
            slots[slot, 0], slots[slot, 1] = hashes[row], count
        codes[row] = slots[slot, 1] - 1
    return count


def factorised(column: pl.Series) -> tuple[pl.Series, Indices | slice]:
    """Values, and the positions among them that give `column` back. It has no nulls.

    Hashes are quicker to match than text. Where that does not apply, or where two texts share
    a hash, the values are the column itself.
    """
    if column.dtype == pl.String and len(column) >= _WORTHWHILE:
        hashes = column.hash()
        capacity = 1 << (2 * hashes.approx_n_unique()).bit_length()  # type: ignore[operator, union-attr]
        firsts, codes = np.empty(capacity * 3 // 4, np.int32), np.empty(len(column), np.int32)
        slots = np.zeros((capacity, 2), np.int64)
        count = _number(hashes.to_numpy().view(np.int64), slots, firsts, codes)
        if count > 0 and (values := column.gather(firsts[:count])).gather(codes).equals(column):
            return values, codes
    return column, slice(None)
