"""Connections, transactions and migrations: all that differs between SQLite and PostgreSQL."""

from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from trustrec.errors import InputError, TrustrecError, require
from trustrec.io.sql import database_url
from trustrec.service import schema

_WRITE_LOCK, _REFIT_LOCK = 0x7472_7573_7400, 0x7472_7573_7401
_SQLITE_PATIENCE = 10  # seconds to wait for another process's lock
_POSTGRES_OPTIONS = {"connect_timeout": "5", "tcp_user_timeout": "15000", "keepalives_idle": "10"}
# The timeout frees the lock of an instance that has vanished; a commit must reach the disk.
_BEGIN_POSTGRES_WRITE = f"""
    SELECT pg_advisory_xact_lock({_WRITE_LOCK}),
        set_config('idle_in_transaction_session_timeout', '120s', true),
        CASE WHEN current_setting('synchronous_commit') = 'off'
            THEN set_config('synchronous_commit', 'on', true) END
"""


class UnavailableError(TrustrecError):
    """The database cannot be used now. The same request may succeed later."""


def _parse(location: str) -> sa.URL:
    url = database_url(location)
    if url.get_backend_name() in ("postgres", "postgresql"):
        require("postgres", "psycopg")
        return url.set(drivername="postgresql+psycopg", query={**_POSTGRES_OPTIONS, **url.query})
    if url.get_backend_name() != "sqlite" or url.database in (None, "", ":memory:"):
        raise InputError("The database must be an SQLite file or a postgresql:// URL.")
    return sa.URL.create("sqlite", database=url.database)


def _prepare_sqlite(connection: Any, _: object) -> None:
    for pragma in ("journal_mode = WAL", "synchronous = FULL", "secure_delete = ON"):
        connection.execute(f"PRAGMA {pragma}")


class Database:
    def __init__(self, location: str) -> None:
        url = _parse(location)
        self.path = Path(str(url.database)) if url.drivername == "sqlite" else None
        self.label = str(self.path or url.set(drivername="postgresql", query={}))
        """Where it is, without the password."""
        shared: dict[str, Any] = {"hide_parameters": True, "pool_size": 8, "max_overflow": -1}
        if self.path:
            manual = {"isolation_level": None, "timeout": _SQLITE_PATIENCE}
            self._engine = self._glance = sa.create_engine(url, connect_args=manual, **shared)
            sa.event.listen(self._engine, "connect", _prepare_sqlite)
        else:
            self._engine = sa.create_engine(
                url, isolation_level="READ COMMITTED", pool_pre_ping=True, **shared
            )
            self._glance = sa.create_engine(url, isolation_level="AUTOCOMMIT", **shared)

    def close(self) -> None:
        self._engine.dispose()
        self._glance.dispose()

    def create_file(self) -> None:
        """Make an SQLite file that only its owner can read. SQLite's side files take its mode."""
        if self.path and not self.path.exists():
            try:
                self.path.touch(0o600)
            except OSError as error:
                raise InputError(f"Cannot create {self.path}: {error.strerror}.") from error

    @contextmanager
    def _connected(self) -> Iterator[sa.Connection]:
        try:
            with self._engine.begin() as connection:
                yield connection
        except (sa.exc.DBAPIError, self._engine.dialect.loaded_dbapi.Error) as error:
            cause = str(getattr(error, "orig", error)).partition("\n")[0].rstrip(".")
            raise UnavailableError(f"Cannot use the database {self.label}: {cause}.") from error

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        """A transaction that sees the database as it was at one moment."""
        with self._connected() as connection:
            connection.exec_driver_sql(
                "BEGIN" if self.path else "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"
            )
            yield connection

    @contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        """A transaction that no other writer, in any instance, overlaps."""
        with self._connected() as connection:
            connection.exec_driver_sql("BEGIN IMMEDIATE" if self.path else _BEGIN_POSTGRES_WRITE)
            yield connection

    def glance(self, query: str) -> tuple[Any, ...] | None:
        """One row by the shortest route, for the check before every read. None if that fails."""
        try:
            with closing(self._glance.raw_connection()) as connection:
                cursor = connection.cursor()
                cursor.execute(query)
                return tuple(cursor.fetchall()[0])
        except (sa.exc.DBAPIError, self._glance.dialect.loaded_dbapi.Error):
            self._glance.dispose()  # its other connections are probably dead too
            return None

    @contextmanager
    def claim_refit(self) -> Iterator[bool]:
        """Whether this instance is the one to refit. The claim ends if the instance dies."""
        if self.path:
            yield True
            return
        with self._connected() as connection:
            connection.detach()  # so that leaving closes the session, which frees its lock
            claimed = connection.scalar(sa.select(sa.func.pg_try_advisory_lock(_REFIT_LOCK)))
            connection.exec_driver_sql("COMMIT")
            yield bool(claimed)

    def upsert(self, table: sa.Table) -> sa.Insert:
        """An insert that replaces any row with the same key."""
        insert = (sqlite if self.path else postgresql).insert(table)
        others = {one.name: insert.excluded[one.name] for one in table.c if not one.primary_key}
        statement: sa.Insert = (
            insert.on_conflict_do_update(index_elements=table.primary_key, set_=others)
            if others
            else insert.on_conflict_do_nothing()
        )
        return statement

    def fill(self, connection: sa.Connection, table: sa.Table, rows: Iterable[Any]) -> None:
        """Add many tuples, each with a value for every column."""
        cursor: Any = connection.connection.cursor()
        if self.path:
            marks = ", ".join("?" * len(table.c))
            cursor.executemany(f"INSERT INTO {table.name} VALUES ({marks})", rows)
            return
        with cursor.copy(f"COPY {table.name} FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)

    def scrub(self) -> None:
        """Rewrite SQLite's files, so that no byte of a deleted row is left in them."""
        if self.path:
            with self._connected() as connection:
                connection.exec_driver_sql("VACUUM")
                if connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar():
                    raise UnavailableError(f"Another program is reading {self.label}.")

    def is_set_up(self) -> bool:
        """Whether a service has been started here. Refuses a database that is too new."""
        if self.path and not self.path.exists():
            return False
        with self.reading() as connection:
            if not sa.inspect(connection).has_table(schema.VERSION_TABLE):
                return False
            stored = _revision(connection)
        from alembic.script import ScriptDirectory
        from alembic.util import CommandError

        with suppress(CommandError):
            ScriptDirectory.from_config(_alembic_config()).get_revision(stored)
            return True
        raise InputError(
            f"{self.label} was written by a newer trustrec (schema {stored}). "
            "Upgrade trustrec to open it."
        )

    @contextmanager
    def reading_migrated(self) -> Iterator[sa.Connection]:
        """`reading`, with an older release's tables as this one has them. They stay as they are."""
        from alembic.script import ScriptDirectory

        with self.reading() as connection:
            latest = ScriptDirectory.from_config(_alembic_config()).get_current_head()
            if _revision(connection) == latest:
                yield connection
                return
        with self.writing() as connection:
            self.migrate(connection)
            yield connection
            connection.rollback()

    def migrate(self, connection: sa.Connection) -> None:
        """Create the tables, or bring them up to date, within a `writing` transaction."""
        from alembic.command import upgrade

        upgrade(_alembic_config(connection=connection), "head")


def _revision(connection: sa.Connection) -> str:
    return str(connection.exec_driver_sql(f"SELECT * FROM {schema.VERSION_TABLE}").scalar())


def _alembic_config(**attributes: Any) -> Any:
    from alembic.config import Config

    config = Config(attributes=attributes)
    config.set_main_option("script_location", "trustrec.service:migrations")
    return config
