"""Kernels as plain Python, for a debugger: NUMBA_DISABLE_JIT=1."""

import threading
from collections.abc import Callable
from functools import wraps
from typing import Any

import numpy as np


class _Thread(threading.local):
    in_kernel = False


_thread = _Thread()


def interpreted(function: Callable[..., Any]) -> Callable[..., Any]:
    """As in compiled code, a record's fields are attributes and arithmetic does not warn."""

    @wraps(function)
    def call(*arguments: Any, **named: Any) -> Any:
        if _thread.in_kernel:
            return function(*arguments, **named)
        try:
            _thread.in_kernel = True
            with np.errstate(all="ignore"):
                return function(*map(_with_attributes, arguments), **named)
        finally:
            _thread.in_kernel = False

    return call


class _Record:
    """NumPy's own record would answer `item`, `size` or `mean` with a method, not the field."""

    def __init__(self, record: np.void) -> None:
        vars(self)["_record"] = record

    def __getattr__(self, field: str) -> Any:
        return self._record[field]

    def __setattr__(self, field: str, value: Any) -> None:
        self._record[field] = value

    __getitem__, __setitem__ = __getattr__, __setattr__


class _Records(np.ndarray[Any, Any]):
    def __getattr__(self, field: str) -> Any:
        if field not in (self.dtype.names or ()):
            raise AttributeError(field)
        return np.asarray(self)[field]

    def __getitem__(self, at: Any) -> Any:
        found = super().__getitem__(at)
        return _Record(found) if isinstance(found, np.void) else found

    def __setitem__(self, at: Any, value: Any) -> None:
        super().__setitem__(at, value._record if isinstance(value, _Record) else value)


def _with_attributes(value: Any) -> Any:
    if isinstance(value, np.ndarray) and value.dtype.names:
        return value.view(_Records)
    if isinstance(value, tuple):
        return getattr(value, "_make", tuple)(map(_with_attributes, value))
    return value
