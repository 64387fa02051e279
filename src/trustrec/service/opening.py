"""Start-up: import into a new database, or resume an old one."""

import io
import time
from collections.abc import Callable
from dataclasses import dataclass

from trustrec.data.dataset import Dataset
from trustrec.errors import InputError, ModelFileError
from trustrec.live.learned import users_in_settings, without_users
from trustrec.models import archive
from trustrec.models.base import Model
from trustrec.models.registry import DEFAULT_MODEL, create, needs_refit
from trustrec.service import schema, store, transfer
from trustrec.service.database import Database
from trustrec.service.replica import Edition, Replica


@dataclass(frozen=True)
class Start:
    """What the operator asked for. Whatever is left out stays as the database has it."""

    data: Callable[[], Dataset] | None = None
    """Called only if the database is new."""
    public: bool = False
    """Nothing in `data` is private."""
    scale: tuple[float, float] | None = None
    implicit: bool = False
    model: Callable[[Model], Model] = lambda stored: stored
    """From the unfitted model that is stored, or the default, to the one that is wanted."""


def open_replica(database: Database, start: Start, note: Callable[[str], None]) -> Replica:
    if database.is_set_up() or not _set_up(database, start):
        with database.writing() as connection:
            database.migrate(connection)
        skipped = ", so DATA was not imported again" if start.data else ""
        note(f"Resuming {database.label}{skipped}.")
    replica = Replica(database)
    state = replica.state()
    _check_scale(state, start, database.label)
    stored = transfer.stored_recipe(state)
    wanted = _without_strangers(database, start.model(stored), stored, note)
    if (wanted.name, wanted.settings) != (stored.name, stored.settings):
        note(f"Changing the model from {stored!r} to {wanted!r}.")
        _fit_from_tables(replica, wanted)
    try:
        _check_stored_model(database, wanted.name)
        replica.view()
    except ModelFileError:
        note("This release cannot use the stored model, so it is being fitted from the tables.")
        _fit_from_tables(replica, wanted)
    replica.finish_forgetting()
    return replica


def _check_stored_model(database: Database, name: str) -> None:
    """Opening an outdated model would refit it at every start, and publish nothing."""
    with database.reading() as connection:
        if needs_refit(name, archive.format_of(io.BytesIO(store.read_model(connection)))):
            raise ModelFileError("The stored model is outdated.")


def _set_up(database: Database, start: Start) -> bool:
    """Import in one transaction. False means that another instance got there first."""
    if not (start.data or start.scale or start.implicit):
        raise InputError(
            f"{database.label} holds no data yet. Give DATA to import, or start empty with "
            "--scale MIN,MAX or --implicit."
        )
    model = start.model(create(DEFAULT_MODEL))
    if start.data:
        data = start.data()
    else:
        data = Dataset([], scale=start.scale or (1, 1), implicit=start.implicit)
    transfer.check_storable(data)
    edition = Edition.of(model.fit(data))
    database.create_file()
    with database.writing() as connection:
        database.migrate(connection)
        if connection.execute(schema.state.select()).first():
            return False
        transfer.import_data(database, connection, data)
        store.replace_model(connection, edition.content, 0)
        state = store.State(
            id=1,
            sequence=0,
            model_version=1,
            model_sequence=0,
            fitted_sequence=0,
            fitted_at=time.time(),
            scale_low=data.scale[0],
            scale_high=data.scale[1],
            implicit=data.implicit,
            public=start.public,
            needs_scrub=False,
            **edition.description,
        )
        connection.execute(schema.state.insert(), state._asdict())
    return True


def _check_scale(state: store.State, start: Start, label: str) -> None:
    scale = (state.scale_low, state.scale_high)
    other_scale = start.scale and not start.implicit and (state.implicit or start.scale != scale)
    if other_scale or (start.implicit and not state.implicit):
        held = "counts" if state.implicit else f"ratings from {scale[0]:g} to {scale[1]:g}"
        raise InputError(
            f"{label} holds {held}, which cannot change. Leave out --scale and --implicit, or "
            "export the data and import it into a new database."
        )


def _without_strangers(
    database: Database, wanted: Model, stored: Model, note: Callable[[str], None]
) -> Model:
    """An unchanged command line must not write a forgotten user back into the settings."""
    with database.reading() as connection:
        for user in users_in_settings(wanted) - users_in_settings(stored):
            if not store.holds_user(connection, user):
                note(f"Left {user!r} out of the settings, as there is no such user.")
                wanted = without_users(wanted, {user})
    return wanted


def _fit_from_tables(replica: Replica, model: Model) -> None:
    published = None
    while not published:
        with replica.database.reading() as connection:
            state = store.read_state(connection)
            data = transfer.read_data(connection, state)
        gone = {user for user in users_in_settings(model) if data.users.index(user) < 0}
        published = replica.publish(without_users(model, gone).fit(data), state.position)
