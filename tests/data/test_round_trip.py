"""Random data sets, written in each supported shape, read back the same."""

import csv
import gzip
import io
import json
import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.io
import scipy.sparse
import xlsxwriter
from files import file, written, zipped

import trustrec as tr

NAMES = ["user", "item", "rating"]
WORDS = ["Zoë", "千尋", "O'Neil", 'the "best"', "Li, Bo", "a;b", "x|y", "two words", "007", "#1"]


def random_ratings(seed, ids):
    """Sorted triples. Each user has a different number of items, so that the shape shows."""
    rng = np.random.default_rng(seed)
    count = int(rng.integers(4, 12))
    users, items = (
        sorted(rng.choice(np.arange(3, 500), size, replace=False).tolist())
        for size in (count, count + 3)
    )
    if ids == "text":
        users, items = ([f"{rng.choice(WORDS)} n{id_}" for id_ in side] for side in (users, items))
    elif ids == "codes":
        users, items = [f"u{id_}" for id_ in users], [f"i{id_}" for id_ in items]
    return sorted(
        (user, items[at], int(rng.integers(2, 11)) / 2)
        for size, user in zip(rng.permutation(count) + 1, users, strict=True)
        for at in rng.choice(len(items), size, replace=False)
    )


def frame(triples):
    return pd.DataFrame(triples, columns=NAMES)


def pivot(triples):
    return frame(triples).pivot(index="user", columns="item", values="rating")


def lists(triples):
    return frame(triples).groupby("user")["item"].agg(list).to_dict()


def sparse(triples, first=0):
    user, item, rating = map(np.array, zip(*triples, strict=True))
    return scipy.sparse.coo_array((rating, (user - first, item - first)))


def text(table, **dialect):
    stream = io.StringIO()
    csv.writer(stream, **dialect).writerows(table)
    return file(stream.getvalue())


def workbook(table):
    def write(stream):
        with xlsxwriter.Workbook(stream) as book:
            sheet = book.add_worksheet()
            for at, row in enumerate(table):
                sheet.write_row(at, 0, row)

    return file(written(write))


def folder(triples, path):
    for at in range(3):
        pl.from_pandas(frame(triples[at::3])).write_parquet(path / f"part-{at}.parquet")
    return path


def database(triples, path):
    with closing(sqlite3.connect(path / "db")) as connection:
        frame(triples).to_sql("t", connection, index=False)
    return path / "db"


def noted(triples):
    return [[*NAMES, "text"], *([*row, 'so, "so"\n\nlong'] for row in triples)]


ANY_IDS = {
    "commas": lambda t, _: text([NAMES, *t]),
    "no header": lambda t, _: text(t, quoting=csv.QUOTE_ALL),
    "semicolons": lambda t, _: text([NAMES, *t], delimiter=";"),
    "tabs": lambda t, _: text([row[::-1] for row in [NAMES, *t]], delimiter="\t"),
    "backslashes": lambda t, _: text(
        noted(t), escapechar="\\", doublequote=False, quoting=csv.QUOTE_ALL
    ),
    "values of several lines": lambda t, _: text(noted(t)),
    "numbered header": lambda t, _: file(pd.DataFrame(t).to_csv(index=False)),
    "gzip in a zip": lambda t, _: file(zipped({"r": gzip.compress(text([NAMES, *t]).read())})),
    "json": lambda t, _: file(frame(t).to_json(orient="records")),
    "json lines": lambda t, _: file(frame(t).to_json(orient="records", lines=True)),
    "parquet": lambda t, _: file(frame(t).to_parquet()),
    "arrow": lambda t, _: file(written(frame(t).to_feather)),
    "workbook": lambda t, _: workbook([NAMES, *t]),
    "folder": folder,
    "sqlite": database,
    "tuples": lambda t, _: t,
    "index": lambda t, _: frame(t).set_index(["user", "item"]),
    "nested lists": lambda t, _: pl.from_pandas(frame(t)).group_by("user").all(),
    "pivot": lambda t, _: pivot(t),
    "matrix file": lambda t, _: file(pivot(t).to_csv()),
    "matrix sheet": lambda t, _: workbook(csv.reader(io.StringIO(pivot(t).T.to_csv()))),
}
NUMBERS_ONLY = {
    "spaces": lambda t, _: text(t, delimiter=" "),
    "sparse": lambda t, _: sparse(t).tocsc(),
    "matlab": lambda t, _: file(written(lambda out: scipy.io.savemat(out, {"R": sparse(t, 1)}))),
    "matrix market": lambda t, _: file(written(lambda out: scipy.io.mmwrite(out, sparse(t, 1)))),
}
CHOICES = {
    "lines": ("numbers", lambda held: text(([user, *held[user]] for user in held), delimiter=" ")),
    "cells": (
        "codes",
        lambda held: text([("user", "items"), *((user, ", ".join(held[user])) for user in held)]),
    ),
    "json in cells": (
        "text",
        lambda held: text(
            [
                ("user", "items"),
                *((user, json.dumps(held[user])) for user in held),
            ]
        ),
    ),
    "python in cells": ("text", lambda held: text([("user", "items"), *held.items()])),
}


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("shape", ANY_IDS | NUMBERS_ONLY)
def test_ratings(shape, seed, tmp_path):
    triples = random_ratings(seed, "text" if seed % 2 and shape in ANY_IDS else "numbers")
    data = tr.Dataset.read((ANY_IDS | NUMBERS_ONLY)[shape](triples, tmp_path))
    assert sorted(data.ratings_frame("polars").rows()) == triples


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("shape", CHOICES)
def test_lists(shape, seed):
    ids, write = CHOICES[shape]
    triples = random_ratings(seed, ids)
    data = tr.Dataset.read(write(lists(triples)))
    assert sorted(data.ratings_frame().rows()) == [(user, item, 1) for user, item, _ in triples]
