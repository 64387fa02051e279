"""Lists, predictions and their explanations."""

from collections.abc import Callable
from typing import Annotated

from fastapi import FastAPI, Query, Response

from trustrec.errors import InputError
from trustrec.models.query import Visitor
from trustrec.service import bodies
from trustrec.service.answers import Answers, Json
from trustrec.service.bodies import Id
from trustrec.service.replica import View
from trustrec.service.runtime import Runtime, respond

_SMALL_LIST = 50


def _visitor(question: bodies.Question) -> Visitor:
    trusts = dict(
        (link, 1.0) if isinstance(link, str) else (link.trustee, link.weight)
        for link in question.trusts
    )
    return Visitor({row.item: row.rating for row in question.ratings}, trusts)


def add_to(app: FastAPI, runtime: Runtime) -> None:
    def listed(view: View, items: list[Json]) -> Response:
        runtime.metrics.count_answers([entry["source"] for entry in items])
        return respond({"items": items, "model_version": view.position.model_version})

    async def explained(user: str, explain: Callable[[Answers], Json]) -> Response:
        def answer(view: View) -> Response:
            found = explain(Answers(view.live, user, runtime.full_detail))
            runtime.metrics.count_answers([found["source"]])
            return respond({**found, "model_version": view.position.model_version})

        return await runtime.ask(answer, small=True)

    @app.get("/v1/recommendations", tags=["Answers"], response_model=bodies.Recommendations)
    async def recommend(user: Id, n: Annotated[bodies.ListLength, Query()] = 10) -> Response:
        """The best items that a user has not rated or dismissed, each with a reason."""

        def answer(view: View) -> Response:
            return listed(view, Answers(view.live, user, runtime.full_detail).recommend(n))

        return await runtime.ask(answer, small=n <= _SMALL_LIST)

    @app.post("/v1/recommendations", tags=["Answers"], response_model=bodies.Recommendations)
    async def recommend_with_options(question: bodies.Question) -> Response:
        """The same with filters, or for a visitor. Nothing about a visitor is stored."""
        if question.user is not None and (question.ratings or question.trusts):
            raise InputError("Give `user`, or a visitor's `ratings` and `trusts`, but not both.")

        asker = _visitor(question) if question.user is None else question.user

        def answer(view: View) -> Response:
            answers = Answers(view.live, asker, runtime.full_detail)
            return listed(
                view, answers.recommend(question.n, allow=question.allow, deny=question.deny)
            )

        return await runtime.ask(answer)

    @app.get("/v1/prediction", tags=["Answers"], response_model=bodies.Prediction)
    async def predict(user: Id, item: Id) -> Response:
        """The rating that a user would give an item, and where it comes from."""
        return await explained(user, lambda answers: answers.prediction(item))

    @app.get("/v1/explanation", tags=["Answers"], response_model=bodies.Placement)
    async def explain(user: Id, item: Id) -> Response:
        """Where an item's score in a user's list comes from, with the trust paths behind it."""
        return await explained(user, lambda answers: answers.placement(item))
