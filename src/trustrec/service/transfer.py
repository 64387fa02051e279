"""Whole data sets into the tables, and out of them again."""

import json
from collections.abc import Iterator

import polars as pl
import sqlalchemy as sa

from trustrec.data.contents import Contents
from trustrec.data.dataset import Dataset
from trustrec.data.ids import Ids
from trustrec.data.rows import NO_ENTRIES, Entries, tidy
from trustrec.errors import InputError
from trustrec.models.base import Model
from trustrec.models.registry import model_class
from trustrec.service import limits, schema, store
from trustrec.service.database import Database
from trustrec.support.arrays import Indices
from trustrec.support.progress import track

_CHUNK_ROWS = 100_000


def check_storable(data: Dataset) -> None:
    for ids in (data.users, data.items):
        names = [] if ids.names is None else [ids.names.drop_nulls()]
        for texts in (ids.labels.cast(pl.String), *names):
            refused = (texts.str.len_bytes() > limits.ID_BYTES) | texts.str.contains(r"\x00")
            if refused.any():
                raise InputError(
                    f"The service cannot store {texts.filter(refused)[0][:40]!r}: an id or a name "
                    f"may have up to {limits.ID_BYTES:,} bytes, and no NUL character."
                )


def import_data(database: Database, connection: sa.Connection, data: Dataset) -> None:
    for table, frame in track(list(_frames(data)), "Importing"):
        whole = frame.with_columns(**dict.fromkeys(table.c.keys()[frame.width :]))
        in_order = whole.sort([key.name for key in table.primary_key])
        database.fill(connection, table, in_order.iter_rows())


def _frames(data: Dataset) -> Iterator[tuple[sa.Table, pl.DataFrame]]:
    users, items = (ids.labels.cast(pl.String) for ids in (data.users, data.items))
    held = data.contents
    for table, entries, targets in (
        (schema.ratings, held.ratings, items),
        (schema.trust, held.links, users),
        (schema.dismissals, held.dismissed, items),
    ):
        columns = [users.gather(entries.row), targets.gather(entries.column), entries.value]
        columns += [entries.time] if entries.dated else []
        yield table, pl.DataFrame(dict(zip(table.c.keys(), columns, strict=False)))
    yield schema.withdrawn, pl.DataFrame({"item": items.gather(held.withdrawn)})
    for table, labels, names in (
        (schema.user_names, users, data.users.names),
        (schema.item_names, items, data.items.names),
    ):
        if names is not None:
            named = pl.DataFrame(dict(zip(table.c.keys(), (labels, names), strict=True)))
            yield table, named.drop_nulls()


def _read_table(connection: sa.Connection, table: sa.Table) -> pl.DataFrame:
    types = {column.name: column.type.python_type for column in table.c}
    query = table.select().order_by(*table.primary_key).execution_options(yield_per=_CHUNK_ROWS)
    chunks = [
        pl.DataFrame(list(map(tuple, rows)), types, orient="row")
        for rows in connection.execute(query).partitions()
    ]
    return pl.concat(chunks) if chunks else pl.DataFrame(schema=types)


def read_tables(connection: sa.Connection) -> dict[str, pl.DataFrame]:
    tables = track(list(schema.DATA.items()), "Reading the database")
    return {name: _read_table(connection, table) for name, table in tables}


def read_data(connection: sa.Connection, state: store.State) -> Dataset:
    """The data set that the tables hold, with no help from the stored model or the log."""
    ratings, trust, dismissals, withdrawn, user_names, item_names, _ = read_tables(
        connection
    ).values()
    users, (rater, truster, trustee, dismisser, _) = Ids.collect(
        ratings["user"], trust["truster"], trust["trustee"], dismissals["user"], user_names["user"]
    )
    items, (rated, dismissed, gone, _) = Ids.collect(
        ratings["item"], dismissals["item"], withdrawn["item"], item_names["item"]
    )

    def entries(row: Indices, column: Indices, values: pl.Series, times: pl.Series) -> Entries:
        time = NO_ENTRIES.time if times.null_count() else times.to_numpy(writable=True)
        found = Entries(row, column, values.to_numpy(writable=True), time)
        return tidy(found, len(users), max(len(users), len(items)))

    def named(ids: Ids, names: pl.DataFrame) -> Ids:
        if names.is_empty():
            return ids
        labels = ids.labels.cast(pl.String)
        return Ids(ids.labels, ids.dtype, labels.replace_strict(*names, default=None))

    low, high = state.scale_low, state.scale_high
    if state.implicit and len(ratings):
        counts = ratings["rating"].to_numpy()
        low, high = min(low, counts.min()), max(high, counts.max())
    ones, no_times = pl.ones(len(dismissals), eager=True), pl.Series(dtype=pl.Float64)
    contents = Contents(
        named(users, user_names),
        named(items, item_names),
        entries(rater, rated, ratings["rating"], ratings["time"]),
        entries(truster, trustee, trust["weight"], trust["time"]),
        (low, high),
        state.implicit,
        dismissed=entries(dismisser, dismissed, ones, no_times),
        withdrawn=gone,
    )
    return Dataset.of(contents)


def stored_recipe(state: store.State) -> Model:
    """The unfitted model that the service runs, less any setting that this release has dropped."""
    return model_class(state.model).from_stored(json.loads(state.settings))
