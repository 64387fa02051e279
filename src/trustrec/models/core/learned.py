"""What a model learns, declared so that it can be saved, checked and grown without its help."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from trustrec.support.arrays import Array


class Shape(NamedTuple):
    """One learned array.

    An axis is a fixed size, "users", "items", the name of a setting, or any other name, which
    must then have one size wherever it occurs. Along "users" and "items", zeros must mean that
    nothing was learned: that is what a user or item added after the fit gets.
    """

    axes: tuple[str | int, ...]
    dtype: DTypeLike = np.float64
    indexes: str | None = None
    """The axis into which the values point. Required of anything a kernel uses as an index."""


def first_fault(
    arrays: Mapping[str, Array], shapes: Mapping[str, Shape], sizes: Mapping[str, object]
) -> str | None:
    """What is wrong with `arrays`, if anything. Arrays that pass are safe to hand to a kernel."""
    known = dict(sizes)
    for name, shape in shapes.items():
        array = arrays.get(name)
        if array is None or array.dtype != shape.dtype or array.ndim != len(shape.axes):
            return f"{name} is missing or of the wrong type"
        for axis, size in zip(shape.axes, array.shape, strict=True):
            if size != (known.setdefault(axis, size) if isinstance(axis, str) else axis):
                return f"{name} has the wrong size"
        if array.dtype.kind == "f" and not np.isfinite(array).all():
            return f"{name} holds values that are not finite"
    for name, shape in shapes.items():
        values = arrays[name]
        if shape.indexes and values.size:
            limit = known[shape.indexes]
            if not (isinstance(limit, int) and values.min() >= 0 and values.max() < limit):
                return f"{name} points outside the {shape.indexes}"
    return None
