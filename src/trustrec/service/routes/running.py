"""What an operator calls, and the two pages."""

from pathlib import Path

from fastapi import FastAPI, HTTPException, Response
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from prometheus_client import CONTENT_TYPE_LATEST

from trustrec.service import bodies
from trustrec.service.replica import View
from trustrec.service.runtime import Runtime, respond

_STATIC = Path(__file__).parent.parent / "static"


def add_to(app: FastAPI, runtime: Runtime) -> None:
    @app.get("/health", tags=["Running"], response_model=bodies.Health)
    async def health() -> Response:
        """200 when the database answers and this instance has caught up with it, else 503."""
        position = await runtime.ask(lambda view: view.position, small=True)
        return respond({"status": "ok", **position._asdict()})

    @app.get("/v1/summary", tags=["Running"], response_model=bodies.Summary)
    async def summarise() -> Response:
        """The model, the scale and the size of the data."""

        def answer(view: View) -> Response:
            with view.live.reading() as model:
                data = model.data
                kind = {"model": model.name, "scale": data.scale, "implicit": data.implicit}
                ids = {"users": data.users.count, "items": data.items.count}
                entries = {"ratings": data.rating_count, "links": data.link_count}
            detail = {"full_detail": runtime.full_detail}
            return respond(kind | detail | ids | entries | view.position._asdict())

        return await runtime.ask(answer)

    busy = {"model": bodies.Problem, "description": "Another instance is refitting"}

    @app.post("/v1/refit", tags=["Running"], response_model=bodies.Written, responses={409: busy})
    def refit() -> Response:
        """Refit now, and answer once the new model is serving. Other requests go on meanwhile."""
        if position := runtime.upkeep.refit():
            return respond(position._asdict())
        raise HTTPException(409, "Another instance is refitting, or users are being forgotten.")

    @app.get("/metrics", tags=["Running"], response_class=Response)
    async def metrics() -> Response:
        """This instance's metrics, in the Prometheus text format."""
        return Response(runtime.metrics.text(), media_type=CONTENT_TYPE_LATEST)

    @app.get("/", include_in_schema=False)
    async def explorer() -> Response:
        return FileResponse(_STATIC / "explorer.html")

    @app.get("/docs", include_in_schema=False)
    async def api_page() -> Response:
        return FileResponse(_STATIC / "api.html")

    app.mount("/static/swagger", StaticFiles(packages=[("fastapi_offline", "static")]))
    app.mount("/static", StaticFiles(directory=_STATIC))
