"""MATLAB and Matrix Market files. Both count rows and columns from 1, and those are the ids."""

import io
import math
from typing import Any

import polars as pl

from trustrec.errors import InputError
from trustrec.io.frames import to_polars
from trustrec.io.layouts import RATINGS
from trustrec.io.sources import Payload
from trustrec.io.table import Request, Table

_WIDEST_LIST = 12
_CIAO_COLUMNS = (0, 1, 3, 5)  # of user, item, category, rating, helpfulness and time


def read_matlab(payload: Payload, request: Request) -> Table:
    from scipy.io import loadmat, whosmat

    file: Any = io.BytesIO(payload.data)
    listed = {name: (shape, kind) for name, shape, kind in whosmat(file)}
    name = request.choose(listed, "variable", payload.name)
    shape, kind = listed[name]
    how = f"variable {name!r} of a MATLAB file"
    if kind != "sparse":
        payload.check_expansion(math.prod(shape))
    matrix: Any = loadmat(file, variable_names=[name], spmatrix=False)[name]
    if hasattr(matrix, "tocoo"):
        return _entries(payload.name, matrix.tocoo(), how)
    if matrix.ndim != 2 or matrix.dtype.kind not in "iuf" or matrix.shape[1] > _WIDEST_LIST:
        raise InputError(
            f"{payload.name}: {name!r} is not a list of entries. Save it with one row for each "
            "entry, or as a sparse matrix."
        )
    cells = pl.DataFrame([_whole(column) for column in to_polars(matrix)])
    table = Table(payload.name, cells, None, [how])
    if request.layout is RATINGS and name.startswith("rating") and cells.width in (5, 6):
        table.positions = _CIAO_COLUMNS[: cells.width - 2]
    return table


def _whole(column: pl.Series) -> pl.Series:
    """MATLAB keeps ids as floats or as the narrowest integers that fit."""
    whole = column.cast(pl.Int64, strict=False)
    return whole if whole.eq_missing(column).all() else column


def read_matrix_market(name: str, text: bytes) -> Table:
    from scipy.io import mminfo, mmread

    *_, count, form, values, symmetry = mminfo(io.BytesIO(text))
    if form != "coordinate" or values == "complex":
        raise ValueError("only the coordinate form with real values says which pairs exist")
    if count > len(text):
        raise ValueError(f"its size line promises {count:,} entries")
    table = _entries(name, mmread(io.BytesIO(text), spmatrix=False), "Matrix Market")
    if values == "pattern":
        table.cells, table.positions = table.cells[:, :2], (0, 1)
    if mirrored := table.cells.height - count:
        table.notes.append(f"the matrix is {symmetry}, so mirrored {mirrored:,} of its entries")
    return table


def _entries(name: str, matrix: Any, how: str) -> Table:
    row, column = (indices.astype("int64") + 1 for indices in matrix.coords)
    cells = pl.DataFrame([row, column, matrix.data.astype(float)], orient="col")
    return Table(name, cells, None, [how], unit="entry", positions=(0, 1, 2))
