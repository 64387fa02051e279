"""What still works after `os.fork`.

A child inherits Polars' thread pool without its threads, so whatever uses the pool waits for ever.
Asking a model keeps to the calls that do not: building, casting, gathering and converting a column.
All other work with tables calls `require_polars_threads` first.
"""

import os
from contextlib import suppress
from pathlib import Path

from trustrec.errors import TrustrecError

_pool_at_fork = _pool_lost = False


def require_polars_threads(action: str) -> None:
    """Refuse an action that would hang in this process."""
    if _pool_lost:
        raise TrustrecError(
            f"Cannot {action} in a forked process, where Polars would hang. Do it before the fork, "
            "or start workers by spawn: multiprocessing.get_context('spawn'), or Gunicorn without "
            "--preload."
        )


def _before_fork() -> None:
    """The pool starts on first use, so the child of one that never used it starts its own."""
    global _pool_at_fork
    threads = Path("/proc/self/task")
    _pool_at_fork = not threads.is_dir()
    for thread in threads.glob("*/comm"):
        with suppress(OSError):  # the thread has just ended
            _pool_at_fork |= thread.read_bytes().startswith((b"polars-0", b"async-executor"))


def _in_child() -> None:
    global _pool_lost
    _pool_lost |= _pool_at_fork


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_child=_in_child)
