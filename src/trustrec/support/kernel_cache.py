"""Compiled kernels on disk, one self-checking file for each signature.

A kernel's code holds the helpers, constants and tuple layouts of other files, so an entry is valid
for one state of the whole package. Its name says all that it was made from. There is no index for
processes to race on, and nothing made from other source is ever unpickled.
"""

import os
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core.caching import CompileResultCacheImpl
from numba.core.serialize import dumps

from trustrec.support.atomic import replacing

_PACKAGE = Path(__file__).parents[1]
_SEAL_BYTES = sha256().digest_size
_outside: dict[str, str] = {}
"""The hash of each file with kernels that is not part of the package."""


def source_hash() -> str:
    """A hash of every Python file of the package, as it is on disk now."""
    contents = sha256()
    for folder, folders, names in os.walk(_PACKAGE):
        folders[:] = sorted(set(folders) - {"__pycache__"})
        for name in sorted(name for name in names if name.endswith(".py")):
            with suppress(OSError):  # such as an editor's dangling lock link
                contents.update(name.encode() + Path(folder, name).read_bytes())
    return contents.hexdigest()


@cache
def _imported_hash() -> str:
    return source_hash()


def note_source(function: Callable[..., Any]) -> None:
    """Call this as a kernel is defined. By its first use, the files may hold other code."""
    _imported_hash()
    file = function.__code__.co_filename
    if not Path(file).is_relative_to(_PACKAGE):
        with suppress(OSError):
            _outside[file] = _digest(Path(file).read_bytes())


def open_cache(function: Callable[..., Any], options: dict[str, Any]) -> "KernelCache | None":
    """None if the function has no source file, or if no folder can be written."""
    file = Path(function.__code__.co_filename)
    known = file.is_relative_to(_PACKAGE) or function.__code__.co_filename in _outside
    # Captured values are compiled in, and no file's hash speaks for them.
    if known and file.is_file() and not function.__closure__:
        with suppress(RuntimeError, OSError):
            return KernelCache(function, options)
    return None


class KernelCache:
    """Takes the place of a dispatcher's cache. Whatever goes wrong here means compiling again."""

    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        # Numba picks the folder: NUMBA_CACHE_DIR, the install folder or the user's cache.
        self._format = CompileResultCacheImpl(function)
        self.cache_path = Path(self._format.locator.get_cache_path())
        file = function.__code__.co_filename
        self._package = _digest(_imported_hash(), numba.__version__, np.__version__)
        self._module = f"{self._package}-{Path(file).stem}-"
        # An outside kernel may hold helpers from any other outside file.
        others = sorted(_outside.items()) if file in _outside else []
        self._source = self._module + _digest(self._format.locator.get_source_stamp(), others)
        self._recipe = (
            self._format.filename_base,
            sys.implementation.cache_tag,
            {key: sorted(how) if isinstance(how, set) else how for key, how in options.items()},
            bool(numba.config.BOUNDSCHECK),
            numba.config.OPT,
        )

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Numba's own loader first imports its whole compiler and SciPy's BLAS, which takes longer
        # than an answer. Code without reference counting needs neither.
        with suppress(Exception):
            path = self._path(signature, context.codegen())
            content = path.read_bytes()
            seal, body = content[:_SEAL_BYTES], content[_SEAL_BYTES:]
            if seal == _seal(path, body):
                stored, code = pickle.loads(body)
                if stored == signature:
                    return self._format.rebuild(context, code)
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(Exception):
            # After an upgrade under a running process, its modules may be of either version.
            if source_hash() != _imported_hash() or not self._format.check_cachable(compiled):
                return
            path = self._path(signature, compiled.codegen)
            body = dumps((signature, self._format.reduce(compiled)))
            self.cache_path.mkdir(parents=True, exist_ok=True)
            self._remove_stale()
            path.unlink(missing_ok=True)  # or an unreadable file would pass on its mode
            with replacing(path) as file:
                file.write(_seal(path, body) + body)

    def _path(self, signature: Any, codegen: Any) -> Path:
        entry = _digest(self._recipe, codegen.magic_tuple(), list(map(_describe, signature)))
        return self.cache_path / f"{self._source}-{entry}.kernel"

    def _remove_stale(self) -> None:
        for path in self.cache_path.glob("*.kernel*"):
            name = path.name.removeprefix(".")  # the draft of a writer that was killed
            edited = name.startswith(self._module) and not name.startswith(self._source)
            if path.suffix in (".kernel", ".part") and (
                edited or not name.startswith(self._package)
            ):
                with suppress(OSError):
                    path.unlink()


def _describe(kind: Any) -> Any:
    """Numba's name for a named tuple leaves out its module and its fields."""
    if isinstance(kind, numba.types.BaseNamedTuple):
        owner = kind.instance_class
        return owner.__module__, owner.__qualname__, kind.fields, list(map(_describe, kind))
    return list(map(_describe, kind)) if isinstance(kind, numba.types.BaseTuple) else str(kind)


def _digest(*parts: Any) -> str:
    return sha256(repr(parts).encode()).hexdigest()[:16]


def _seal(path: Path, body: bytes) -> bytes:
    return sha256(os.fsencode(path.name) + body).digest()
