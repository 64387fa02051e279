"""Start Ray on loopback, or join a running cluster."""

import logging
import os
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any
from unittest.mock import patch
from urllib.parse import urlsplit

import ray
from ray._private import ray_constants
from ray._private.node import Node

from trustrec.errors import InputError
from trustrec.support.threads import thread_count

NO_ACCELERATORS: dict[str, Any] = {"num_gpus": 0, "resources": {"TPU": 0}}
"""Ray asks a cloud's metadata address about any TPU it finds. Given a count, it never looks."""

_QUIET: dict[str, Any] = {"logging_level": logging.ERROR, "log_to_driver": False}
_CONNECT_SECONDS = 10
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


@contextmanager
def loopback_only() -> Iterator[None]:
    """Nodes and drivers that start in this block listen on loopback and contact nothing else.

    If a release of Ray drops one of the patched names, this raises and nothing starts.
    """
    inherited = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}
    with (
        patch.dict(os.environ, inherited),
        # This process read its environment when it imported Ray.
        patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False),
        # Under `uv run`, workers would install their packages again, from an index.
        patch.object(ray_constants, "RAY_ENABLE_UV_RUN_RUNTIME_ENV", False),
        # The API server probes cloud metadata addresses even with the dashboard and usage reports
        # off, and no setting stops it. Tasks do not need it.
        patch.object(Node, "start_api_server"),
    ):
        yield


@contextmanager
def connected(address: str) -> Iterator[None]:
    """Be Ray's driver for the block. A connection that the caller made is used and left open."""
    if ray.is_initialized():
        if address != "auto":
            raise InputError("This process is already connected to Ray. Use the address 'auto'.")
        yield
        return
    with ExitStack() as stack:
        stack.callback(ray.shutdown, wait_for_processes=True)
        if address == "local":
            with loopback_only():
                cores = thread_count()
                ray.init(
                    address, num_cpus=cores, include_dashboard=False, **NO_ACCELERATORS, **_QUIET
                )
        else:
            _join(address)
        yield


def _join(address: str) -> None:
    try:
        with ExitStack() as stack:
            # Left alone, Ray swaps a loopback address for the machine's own.
            if address != "auto" and _answering_host(address) in _LOOPBACK:
                stack.enter_context(loopback_only())
            ray.init(address, **_QUIET)
    except (OSError, RuntimeError, ray.exceptions.RayError) as error:
        raise InputError(
            f"Cannot join the Ray cluster at {address}: {str(error).rstrip('.')}. "
            "Check the address, or use 'local' to start Ray on this machine."
        ) from error


def _answering_host(address: str) -> str:
    """The host of HOST:PORT, once it has answered. Ray itself would retry for minutes."""
    host = port = None
    with suppress(ValueError):
        parts = urlsplit(f"//{address}")
        host, port = parts.hostname, parts.port
    if not host or port is None or set(address) & set("/@?#"):
        raise InputError(f"A Ray address is local, auto or HOST:PORT, not {address!r}.")
    socket.create_connection((host, port), _CONNECT_SECONDS).close()
    return host
