"""Changes. Each is all or nothing, and on disk before it is answered."""

from collections.abc import Sequence
from functools import partial
from typing import Annotated, Any

from fastapi import Body, FastAPI, Response
from pydantic import BaseModel

from trustrec.live import changes
from trustrec.service import bodies, limits, plans
from trustrec.service.bodies import Id
from trustrec.service.replica import Write
from trustrec.service.runtime import Runtime
from trustrec.service.store import Row

_BATCH = Body(max_length=limits.BATCH_ROWS)


def _rows(batch: Sequence[BaseModel]) -> list[Row]:
    return [row.model_dump() for row in batch]


def add_to(app: FastAPI, runtime: Runtime) -> None:
    shared: dict[str, Any] = {"tags": ["Changes"], "response_model": bodies.Written}

    async def write(*made: changes.Change) -> Response:
        return await runtime.write(lambda _: Write(list(made)))

    @app.put("/v1/ratings", **shared)
    async def rate(ratings: Annotated[list[bodies.Rating], _BATCH]) -> Response:
        """Add or replace ratings. New users and items are added with them."""
        return await runtime.write(partial(plans.rate, _rows(ratings)))

    @app.post("/v1/ratings", **shared)
    async def add_counts(counts: Annotated[list[bodies.Rating], _BATCH]) -> Response:
        """In implicit data, add to pairs' counts. This is the one write that a repeat doubles."""
        return await runtime.write(partial(plans.add_counts, _rows(counts)))

    @app.delete("/v1/ratings", **shared)
    async def remove_rating(user: Id, item: Id) -> Response:
        """Remove a rating, if there is one."""
        return await write(changes.RatingRemoved(user, item))

    @app.put("/v1/trust", **shared)
    async def trust(links: Annotated[list[bodies.Link], _BATCH]) -> Response:
        """Add or replace links. A link holds one way, from truster to trustee."""
        return await runtime.write(partial(plans.trust, _rows(links)))

    @app.delete("/v1/trust", **shared)
    async def remove_link(truster: Id, trustee: Id) -> Response:
        """Remove a link, if there is one."""
        return await write(changes.LinkRemoved(truster, trustee))

    @app.put("/v1/dismissals", **shared)
    async def dismiss(dismissals: Annotated[list[bodies.Dismissal], _BATCH]) -> Response:
        """Keep items out of users' lists: their "not interested"."""
        return await write(*(changes.DismissalSet(row.user, row.item) for row in dismissals))

    @app.delete("/v1/dismissals", **shared)
    async def remove_dismissal(user: Id, item: Id) -> Response:
        """Let a dismissed item back into a user's lists."""
        return await write(changes.DismissalRemoved(user, item))

    @app.put("/v1/items", **shared)
    async def offer_items(items: Annotated[list[bodies.OfferedItem], _BATCH]) -> Response:
        """Let withdrawn items back into lists, and set any display names that are given."""
        named = [changes.ItemNamed(row.item, row.name) for row in items if row.name is not None]
        return await write(*named, *(changes.ItemRestored(row.item) for row in items))

    @app.delete("/v1/items", **shared)
    async def withdraw_item(item: Id) -> Response:
        """Keep an item out of every list. Its ratings still say who resembles whom."""
        return await write(changes.ItemWithdrawn(item))

    @app.put("/v1/users", **shared)
    async def name_users(users: Annotated[list[bodies.NamedUser], _BATCH]) -> Response:
        """Set the names by which reasons call users."""
        return await write(*(changes.UserNamed(row.user, row.name) for row in users))

    @app.delete("/v1/users", **shared)
    async def forget_user(user: Id) -> Response:
        """Forget a person: erase them from the tables, the change log and the stored model."""
        return await runtime.forget(user)
