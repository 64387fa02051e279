"""What the service keeps in the database, and the statements that read and change it."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

import sqlalchemy as sa

from trustrec.live import changes
from trustrec.live.changes import Change
from trustrec.service import schema
from trustrec.service.database import Database

Row = dict[str, Any]
_PART_BYTES = 2**23


class Position(NamedTuple):
    """Two instances at the same position give the same answers."""

    sequence: int
    model_version: int


class State(NamedTuple):
    id: int
    sequence: int
    """The number of writes so far."""
    model_version: int
    model_sequence: int
    """The last write that the stored model includes. The log holds the later ones."""
    fitted_sequence: int
    """The last write that the stored model has learned from."""
    fitted_at: float
    model: str
    settings: str
    scale_low: float
    scale_high: float
    implicit: bool
    public: bool
    """The data is the demo's, so answers need hide nothing."""
    needs_scrub: bool
    """A user was forgotten, and SQLite's files are yet to be rewritten."""

    @property
    def position(self) -> Position:
        return Position(self.sequence, self.model_version)


POSITION_QUERY = f"SELECT sequence, model_version FROM {schema.state.name}"

_UPSERTS = {
    changes.RatingSet: schema.ratings,
    changes.LinkSet: schema.trust,
    changes.DismissalSet: schema.dismissals,
    changes.ItemWithdrawn: schema.withdrawn,
    changes.UserNamed: schema.user_names,
    changes.ItemNamed: schema.item_names,
}
_DELETES = {
    changes.RatingRemoved: schema.ratings,
    changes.LinkRemoved: schema.trust,
    changes.DismissalRemoved: schema.dismissals,
    changes.ItemRestored: schema.withdrawn,
}
_READ_STATE, _UPDATE_STATE = schema.state.select(), schema.state.update()
_APPEND = schema.changes.insert()


def read_state(connection: sa.Connection) -> State:
    return State._make(connection.execute(_READ_STATE).one())


def update_state(connection: sa.Connection, **values: Any) -> None:
    connection.execute(_UPDATE_STATE, values)


class Statements:
    """The statement that stores each kind of change, built once."""

    def __init__(self, database: Database) -> None:
        self._statements: dict[type[Change], tuple[sa.Table, sa.Executable]] = {
            kind: (table, database.upsert(table)) for kind, table in _UPSERTS.items()
        }
        for kind, table in _DELETES.items():
            keys = (key == sa.bindparam(key.name) for key in table.primary_key)
            self._statements[kind] = table, table.delete().where(*keys)

    def carry_out(self, connection: sa.Connection, made: list[Change]) -> None:
        """Only the last change to a row counts, so all of one kind can go in one statement."""
        latest = {}
        for change in made:
            if type(change) in self._statements:  # the others bear only on the model
                table = self._statements[type(change)][0]
                latest[table, *(getattr(change, key.name) for key in table.primary_key)] = change
        for kind, (_, statement) in self._statements.items():
            if rows := [vars(change) for change in latest.values() if type(change) is kind]:
                connection.execute(statement, rows)


def append_to_log(connection: sa.Connection, sequence: int, made: list[Change]) -> None:
    body = json.dumps([{"kind": one.kind, **vars(one)} for one in made], ensure_ascii=False)
    connection.execute(_APPEND, {"sequence": sequence, "body": body})
    update_state(connection, sequence=sequence)


def read_log(connection: sa.Connection, after: int) -> Iterator[tuple[int, list[Change]]]:
    log = schema.changes
    query = log.select().where(log.c.sequence > after).order_by(log.c.sequence)
    for sequence, body in connection.execute(query):
        yield sequence, [changes.KINDS[row.pop("kind")](**row) for row in json.loads(body)]


def append_history(connection: sa.Connection, moves: list[Row]) -> None:
    history = schema.trust_history
    for move in moves:
        last = sa.select(sa.func.max(history.c.step)).where(history.c.truster == move["truster"])
        connection.execute(history.insert(), {**move, "step": (connection.scalar(last) or 0) + 1})


def read_model(connection: sa.Connection) -> bytes:
    parts = schema.model_parts
    return b"".join(connection.scalars(sa.select(parts.c.content).order_by(parts.c.part)))


def replace_model(connection: sa.Connection, content: bytes, sequence: int) -> None:
    """Store the model that includes the writes up to `sequence`, and drop those from the log."""
    connection.execute(schema.model_parts.delete())
    for part, start in enumerate(range(0, len(content), _PART_BYTES)):
        piece = {"part": part, "content": content[start : start + _PART_BYTES]}
        connection.execute(schema.model_parts.insert(), piece)
    connection.execute(schema.changes.delete().where(schema.changes.c.sequence <= sequence))


def _rows_about(user: str) -> Iterator[tuple[sa.Table, sa.ColumnElement[bool]]]:
    for table in schema.DATA.values():
        if roles := [table.c[role] for role in ("user", "truster", "trustee") if role in table.c]:
            yield table, sa.or_(*(role == user for role in roles))


def holds_user(connection: sa.Connection, user: str) -> bool:
    return any(connection.scalar(sa.exists().where(rows).select()) for _, rows in _rows_about(user))


def delete_user(connection: sa.Connection, user: str) -> None:
    for table, rows in _rows_about(user):
        connection.execute(table.delete().where(rows))
    credited = schema.ratings.c.recommended_by == user
    connection.execute(schema.ratings.update().where(credited).values(recommended_by=None))


def read_page(
    connection: sa.Connection, table: sa.Table, owner: str, after: Any, limit: int
) -> list[Row]:
    """One owner's rows in key order, without their empty cells."""
    first, second = table.primary_key
    query = table.select().where(first == owner).order_by(second).limit(limit)
    rows = connection.execute(query if after is None else query.where(second > after)).mappings()
    return [{name: value for name, value in row.items() if value is not None} for row in rows]
