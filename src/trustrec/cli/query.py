"""Commands that ask a saved model. Queries are Polars columns, so that answers are Polars too."""

import json
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from trustrec.cli.console import note
from trustrec.cli.options import (
    EncodingOption,
    Format,
    FormatOption,
    OutputOption,
    RayOption,
    ThreadsOption,
    assignments,
)
from trustrec.cli.output import aligned, emit
from trustrec.cli.ray import emit_from_ray
from trustrec.errors import InputError
from trustrec.models.registry import load
from trustrec.support.wording import counted, printable

if TYPE_CHECKING:
    import polars as pl

    from trustrec.data.ids import Ids
    from trustrec.models.results import Explanation

DECIMALS = 5


class Task(StrEnum):
    RATING = "rating"
    RANKING = "ranking"


ModelArgument = Annotated[Path, typer.Argument(metavar="MODEL", help="A file that `fit` wrote.")]
_USER = typer.Option("--user", metavar="ID", help="One user.")
_ITEM = typer.Option("--item", metavar="ID", help="One item.")


def predict(
    saved: ModelArgument,
    user: Annotated[str | None, _USER] = None,
    item: Annotated[str | None, _ITEM] = None,
    pairs: Annotated[
        str | None, typer.Option(metavar="FILE", help="A table of user and item.")
    ] = None,
    columns: Annotated[
        str | None, typer.Option(metavar="ROLES", help="For --pairs, such as user=2,item=1.")
    ] = None,
    encoding: EncodingOption = None,
    form: FormatOption = Format.TABLE,
    output: OutputOption = None,
    threads: ThreadsOption = None,
    ray: RayOption = None,
) -> None:
    """Predict the rating of one pair, or of each pair in a file."""
    import polars as pl

    if not (user is None) == (item is None) == (pairs is not None):
        raise InputError("Give either --user and --item, or --pairs FILE.")
    model = load(saved)
    asked = pl.DataFrame({"user": [user], "item": [item]})
    if pairs is not None:
        asked = _read(pairs, "pairs", encoding, columns)
    users, items = (
        _known_type(asked["user"], model.data.users),
        _known_type(asked["item"], model.data.items),
    )
    asked = pl.DataFrame([users, items])
    if ray is None:
        emit(model.predict_many(asked), form, output, decimals=DECIMALS)
    else:
        emit_from_ray(lambda on: on.predict_many(model, asked), ray, form, output, DECIMALS)


def recommend(
    saved: ModelArgument,
    user: Annotated[str | None, _USER] = None,
    users: Annotated[str | None, typer.Option(metavar="FILE", help="A list of users.")] = None,
    everyone: Annotated[bool, typer.Option("--all", help="Every user.")] = False,
    n: Annotated[int, typer.Option("-n", help="The length of each list.")] = 10,
    allow: Annotated[str | None, typer.Option(metavar="FILE", help="Only these items.")] = None,
    deny: Annotated[str | None, typer.Option(metavar="FILE", help="Never these items.")] = None,
    reasons: Annotated[bool, typer.Option("--reasons", help="Say why, for each item.")] = False,
    reason_data: Annotated[
        bool, typer.Option("--reason-data", help="Also give each reason's fields as columns.")
    ] = False,
    encoding: EncodingOption = None,
    form: FormatOption = Format.TABLE,
    output: OutputOption = None,
    threads: ThreadsOption = None,
    ray: RayOption = None,
) -> None:
    """List the best unseen items for one user, several, or all."""
    import polars as pl

    from trustrec.models.query import Query

    if (user is not None) + (users is not None) + everyone != 1:
        raise InputError("Give one of --user ID, --users FILE and --all.")
    if [users, allow, deny].count("-") > 1:
        raise InputError("Only one list can come from standard input. Give the others as files.")
    model = load(saved)
    if everyone:
        asked = model.data.users.at()
    else:
        given = (
            pl.Series("user", [user]) if users is None else _read(users, "users", encoding)["user"]
        )
        asked = _known_type(given, model.data.users)
    allowed, denied = (
        None
        if file is None
        else _known_type(_read(file, "items", encoding)["item"], model.data.items)
        for file in (allow, deny)
    )
    query = Query(asked, n, allow=allowed, deny=denied, reasons="data" if reason_data else reasons)
    if ray is None:
        emit(model.answer(query).to_frame(), form, output, decimals=DECIMALS)
    else:
        emit_from_ray(lambda on: on.answer(model, query), ray, form, output, DECIMALS)


def explain(
    saved: ModelArgument,
    user: Annotated[str, _USER],
    item: Annotated[str, _ITEM],
    task: Annotated[
        Task, typer.Option(help="Explain the predicted rating, or the score in a list.")
    ] = Task.RATING,
    form: FormatOption = Format.TABLE,
) -> None:
    """Show the people and the terms that add up to one answer."""
    import polars as pl

    model = load(saved)
    asker = _known_type(pl.Series("user", [user]), model.data.users).item()
    target = _known_type(pl.Series("item", [item]), model.data.items).item()
    explanation = model.explain(asker, target, task=task.value)
    if form is Format.JSON:
        print(json.dumps({_noun(task): explanation.score, **explanation.to_dict()}))
    elif form is Format.CSV:
        emit(explanation.to_frame(), form)
    else:
        print(described(explanation, task))


def _noun(task: Task) -> str:
    return "rating" if task is Task.RATING else "score"


def described(explanation: "Explanation", task: Task) -> str:
    named = f" ({explanation.item_name})" if explanation.item_name else ""
    spread = "" if explanation.spread is None else f" +/- {explanation.spread:.2f}"
    heading = (
        f"User {explanation.user}, item {explanation.item}{named}: {_noun(task)} "
        f"{explanation.score:.{DECIMALS}f}{spread}, from {explanation.source}."
    )
    table = aligned(explanation.to_frame(), DECIMALS)
    return f"{printable(heading)}\n{printable(explanation.sentence)}\n\n{table}"


def _read(file: str, kind: str, encoding: str | None, columns: str | None = None) -> "pl.DataFrame":
    from trustrec.io import layouts
    from trustrec.io.columns import read_table

    layout = {"pairs": layouts.PAIRS, "users": layouts.USERS, "items": layouts.ITEMS}[kind]
    roles = assignments(columns.split(","), "--columns") if columns else None
    table, notes = read_table(file, layout, roles, encoding=encoding)
    for text in notes:
        note(text)
    return table


def _known_type(given: "pl.Series", known: "Ids") -> "pl.Series":
    """Ids in the type of the training data's, with a note if any is not among them."""
    from trustrec.data.ids import as_type
    from trustrec.io.ids import canonical_series

    ids = canonical_series(given)
    strangers = ids.filter(known.indices(ids) < 0).unique(maintain_order=True)
    if len(strangers) == 1:
        note(f"The model has never seen the {given.name} {strangers[0]!r}.")
    elif len(strangers):
        count = counted(len(strangers), given.name)
        note(f"The model has never seen {count}, such as {strangers[0]!r}.")
    # A cast would turn the unknown id "007" into the known id 7.
    lossless = ids.dtype.is_integer() or not known.dtype.is_numeric() or not len(ids)
    return (as_type(ids, known.dtype) if lossless else ids).alias(given.name)
