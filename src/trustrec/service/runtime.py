"""What the routes share, and which thread does which work."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from pydantic_core import to_json
from starlette.responses import Response

from trustrec.live.model import Live
from trustrec.service.database import UnavailableError
from trustrec.service.metrics import Metrics
from trustrec.service.replica import Replica, View, Write
from trustrec.service.upkeep import Upkeep

Result = TypeVar("Result")
PATIENCE = 20.0
"""The seconds after which a request that waits on the database gets 503."""


def respond(content: Any, headers: dict[str, str] | None = None) -> Response:
    """JSON as it is: checking an answer against its declared shape would slow every read."""
    return Response(to_json(content, inf_nan_mode="null"), 200, headers, "application/json")


class Runtime:
    def __init__(self, replica: Replica, full_detail: bool, refit_every: float) -> None:
        self.replica, self.full_detail, self.metrics = replica, full_detail, Metrics()
        self.upkeep = Upkeep(replica, self.metrics, refit_every)
        # Apart, so that a queue of writes never takes the threads that reads need.
        self._readers = ThreadPoolExecutor(8, "reader")
        self._writer = ThreadPoolExecutor(1, "writer")

    def close(self) -> None:
        self.upkeep.stop()
        for pool in (self._readers, self._writer):
            pool.shutdown(wait=False, cancel_futures=True)
        self.replica.database.close()  # which folds SQLite's side files into the main one

    async def ask(self, question: Callable[[View], Result], *, small: bool = False) -> Result:
        """Answer from a model that has every acknowledged write.

        A small question costs little more than a change of threads, so it is answered on the
        event loop where the database is a local file and there is nothing to catch up on.
        """
        if small and self.replica.database.path and (view := self.replica.fresh_view()):
            return question(view)
        return await self.read(lambda: question(self.replica.view()))

    async def read(self, work: Callable[[], Result]) -> Result:
        return await _patiently(self._readers, work)

    async def write(self, plan: Callable[[Live], Write]) -> Response:
        position = await _patiently(self._writer, lambda: self.replica.write(plan))
        return respond(position._asdict())

    async def forget(self, user: str) -> Response:
        await self.read(
            self.replica.view
        )  # the work itself has no deadline: it grows with the data
        position = await asyncio.wrap_future(self._writer.submit(self.replica.forget, user))
        return respond(position._asdict())


async def _patiently(pool: ThreadPoolExecutor, work: Callable[[], Result]) -> Result:
    try:
        async with asyncio.timeout(PATIENCE):
            return await asyncio.wrap_future(pool.submit(work))
    except TimeoutError as error:
        raise UnavailableError(f"A request had no answer after {PATIENCE:g} seconds.") from error
