"""What a model answers about one pair: a prediction, or the explanation of one."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any, NamedTuple, Self

import polars as pl

from trustrec.data.ids import Ids
from trustrec.io.ids import Id


class Prediction(float):
    """A predicted rating. It is a float that also knows where it came from."""

    user: Id
    item: Id
    source: str
    """The model's own evidence, or the name of a fallback."""
    spread: float | None
    """Four ratings in five lie within this distance, for a model that knows it."""

    def __new__(cls, rating: float, **details: Any) -> Self:
        prediction = super().__new__(cls, rating)
        vars(prediction).update(details)
        return prediction

    @property
    def rating(self) -> float:
        return float(self)

    def __repr__(self) -> str:
        spread = "" if self.spread is None else f", spread={self.spread:.2f}"
        return f"Prediction(rating={self.rating:.5f}, source={self.source!r}{spread})"

    def __str__(self) -> str:
        return str(self.rating)


@dataclass(frozen=True)
class Person:
    """Someone whose rating is part of an answer."""

    user: Id
    rating: float
    contribution: float
    """Their share of the part's contribution."""
    path: tuple[Id, ...] = ()
    """The users from the asker to this person, along trust links. Empty where there is no path."""
    degrees: tuple[float, ...] = ()
    """The weight of each link of the path."""
    name: str | None = None

    def labelled(self, users: Ids) -> "Person":
        """The same person with indices replaced by ids."""
        path = tuple(users.one(step) for step in self.path)
        return replace(self, user=users.one(self.user), path=path, name=users.name(self.user))


@dataclass(frozen=True)
class Part:
    """One term of an answer."""

    label: str
    contribution: float
    people: tuple[Person, ...] = ()
    details: Mapping[str, float] = field(default_factory=dict)
    """The method's own quantities, such as `similarity` and `lsi`."""


class Backed(NamedTuple):
    """An item of a list and the closest people behind it, all by index."""

    item: int
    score: float
    source: str
    people: list[Person]


@dataclass(frozen=True)
class Explanation:
    """The parts that add up to a predicted rating, or to an item's score in a list."""

    user: Id
    item: Id
    score: float
    source: str
    sentence: str
    parts: tuple[Part, ...]
    spread: float | None = None
    item_name: str | None = None

    @property
    def rating(self) -> float:
        return self.score

    @property
    def people(self) -> list[Person]:
        """Everyone behind the answer, once each."""
        return distinct_people(self.parts)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def to_frame(self) -> pl.DataFrame:
        """One row for each person in a part, and for what the part holds beyond its people."""
        rows: list[dict[str, Any]] = []
        for part in self.parts:
            for person in part.people:
                who = {"person": person.user, "name": person.name, "rating": person.rating}
                own = {"path": _spell_path(person), "contribution": person.contribution}
                rows.append({"part": part.label, **who, **part.details, **own})
            rest = part.contribution - sum(person.contribution for person in part.people)
            if not part.people or abs(rest) > 1e-9:
                rows.append({"part": part.label, **part.details, "contribution": rest})
        frame = pl.DataFrame(rows, infer_schema_length=None)
        filled = [column.name for column in frame if column.null_count() < frame.height]
        return frame.select(
            sorted(filled, key=lambda name: (name == "contribution", name == "path"))
        )

    def __str__(self) -> str:
        with pl.Config(
            tbl_hide_column_data_types=True, tbl_hide_dataframe_shape=True, tbl_rows=40, tbl_cols=-1
        ):
            return f"{self.score:.5f} ({self.source}). {self.sentence}\n{self.to_frame()}"

    def _repr_html_(self) -> str:
        from html import escape

        heading = f"<p><b>{self.score:.3f}</b> ({escape(self.source)}). {escape(self.sentence)}</p>"
        return heading + self.to_frame()._repr_html_()


def _spell_path(person: Person) -> str | None:
    if not person.path:
        return None
    plain = all(degree == 1 for degree in person.degrees)
    arrows = [" > " if plain else f" -{degree:.3g}> " for degree in person.degrees]
    steps = zip(arrows, person.path[1:], strict=True)
    return str(person.path[0]) + "".join(f"{arrow}{user}" for arrow, user in steps)


def distinct_people(parts: Iterable[Part]) -> list[Person]:
    return list({person.user: person for part in parts for person in part.people}.values())


def summarise(people: list[Person], *, implicit: bool, averages_from: int = 1) -> str | None:
    """One plain sentence about the closest of `people`, or None where there is nobody.

    A rating is quoted only for a group of at least `averages_from`.
    """
    circles = [
        ("you trust", [person for person in people if len(person.path) == 2]),
        ("in your wider circle of trust", [person for person in people if len(person.path) > 2]),
        ("with something in common with you", people),
    ]
    for relation, circle in circles:
        if not circle:
            continue
        who = f"1 person {relation}" if len(circle) == 1 else f"{len(circle):,} people {relation}"
        if implicit:
            return f"{who} chose it."
        if len(circle) < averages_from:
            return f"{who} rated it."
        mean = sum(person.rating for person in circle) / len(circle)
        return (
            f"{who} rated it {mean:g}."
            if len(circle) == 1
            else f"{who} rated it {mean:.1f} on average."
        )
    return None
