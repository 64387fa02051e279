"""Commands that run the service and take its data out again."""

from contextlib import closing
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from trustrec.cli.console import note
from trustrec.cli.options import Reading, SetOption, ThreadsOption, build_model, reads_data
from trustrec.errors import InputError, require

if TYPE_CHECKING:
    from trustrec.models.base import Model

_LIBRARIES = ("fastapi", "uvicorn", "sqlalchemy", "alembic", "prometheus_client")


class Ending(StrEnum):
    CSV = "csv"
    JSON = "json"
    PARQUET = "parquet"


DatabaseOption = Annotated[
    str | None,
    typer.Option(
        "--db",
        metavar="PATH_OR_URL",
        envvar="TRUSTREC_DB",
        help="An SQLite file or a postgresql:// URL.",
    ),
]


@reads_data
def serve(
    reading: Reading,
    data: Annotated[
        str | None,
        typer.Argument(metavar="[DATA]", help="Ratings to import on the first start."),
    ] = None,
    database: DatabaseOption = None,
    model: Annotated[
        str | None, typer.Option("--model", metavar="NAME", help="By default, the stored one.")
    ] = None,
    changes: SetOption = None,
    host: Annotated[str, typer.Option(help="Any but loopback needs API keys.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")] = 8000,
    read_key: Annotated[
        str | None, typer.Option(metavar="KEY", envvar="TRUSTREC_READ_KEY", help="May ask.")
    ] = None,
    write_key: Annotated[
        str | None, typer.Option(metavar="KEY", envvar="TRUSTREC_WRITE_KEY", help="May do all.")
    ] = None,
    full_detail: Annotated[
        bool | None,
        typer.Option(
            "--full-detail/--private",
            help="Whether reasons show who rated what. By default, only for the demo.",
        ),
    ] = None,
    refit_every: Annotated[
        int, typer.Option(metavar="SECONDS", min=0, help="If there were writes. 0 is never.")
    ] = 600,
    threads: ThreadsOption = None,
) -> None:
    """Serve recommendations over HTTP, and take new ratings and trust as they happen."""
    require("serve", *_LIBRARIES)
    from trustrec.service import server
    from trustrec.service.access import Keys
    from trustrec.service.app import create_app
    from trustrec.service.database import Database
    from trustrec.service.opening import Start, open_replica

    keys = Keys.for_host(host, read_key, write_key)
    if data is None and reading.trust:
        raise InputError("--trust is imported together with DATA. Later, use PUT /v1/trust.")

    def wanted(stored: "Model") -> "Model":
        asked = build_model(model or stored.name, changes)
        return asked if model else stored.with_settings(**_given(asked, changes))

    start = Start(
        data=None if data is None else lambda: reading.load(data),
        public=data == "demo",
        scale=reading.bounds,
        implicit=reading.implicit,
        model=wanted,
    )
    default_file = f"trustrec-{Path(data).stem}.db" if data else "trustrec.db"
    with (
        server.claim_port(host, port) as listener,
        closing(Database(database or default_file)) as db,
    ):
        replica = open_replica(db, start, note)
        detail = replica.state().public if full_detail is None else full_detail
        app = create_app(replica, keys, full_detail=detail, refit_every=refit_every)
        listener.listen()
        shown = ", with full detail" if detail else ""
        address = server.address_of(listener)
        note(f"Serving {replica.state().model} from {db.label}{shown}, at {address}")
        server.run(app, listener)


def _given(model: "Model", changes: list[str] | None) -> dict[str, Any]:
    names = {change.partition("=")[0].strip() for change in changes or []}
    return {name: value for name, value in model.settings.items() if name in names}


def export(
    output: Annotated[Path, typer.Option("--output", "-o", help="The folder to write to.")],
    database: DatabaseOption = "trustrec.db",
    ending: Annotated[Ending, typer.Option("--format", help="The tables' format.")] = Ending.CSV,
) -> None:
    """Write a service's tables and its model to files. The service may keep running."""
    require("serve", *_LIBRARIES)
    from trustrec.service.database import Database
    from trustrec.service.exporting import export_all

    with closing(Database(str(database))) as db:
        for text in export_all(db, output, ending):
            note(text)
