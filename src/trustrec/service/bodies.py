"""The shapes of requests and answers, from which the OpenAPI document is made."""

import re
from datetime import datetime
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from trustrec.io.ids import canonical
from trustrec.models.results import Kind
from trustrec.service import limits


def _storable(text: str) -> str:
    if len(text.encode()) > limits.ID_BYTES or "\0" in text:
        raise ValueError(f"it may have up to {limits.ID_BYTES:,} bytes, and no NUL character")
    return text


def _numbers_as_text(value: Any) -> Any:
    return canonical(value) if type(value) in (int, float) else value


def _digits_as_date(value: Any) -> Any:
    """Pydantic would take 20240102 for seconds, which is a day in 1970."""
    text = str(value).strip() if type(value) in (str, int) else ""
    if re.fullmatch(r"(19|20)\d{6}(\d{4}|\d{6})?", text):
        return datetime.strptime(text.ljust(14, "0"), "%Y%m%d%H%M%S")
    if re.match(r"\d{8}T", text):
        return datetime.fromisoformat(text)
    if isinstance(value, str) and re.fullmatch(r"(19|20)\d\d(\d\d)?", text):
        raise ValueError("give the day too, as in 2024-01-31, or give seconds as a number")
    return value


Text = Annotated[str, Field(min_length=1, max_length=limits.ID_BYTES), AfterValidator(_storable)]
Id = Annotated[Text, AfterValidator(canonical), BeforeValidator(_numbers_as_text)]
Number = Annotated[float, Field(strict=True, allow_inf_nan=False)]
Time = Annotated[
    Number | datetime | None,
    BeforeValidator(_digits_as_date),
    Field(description="Seconds since 1970, or an ISO 8601 time, which is UTC unless it says so"),
]
ListLength = Annotated[int, Field(ge=1, le=limits.LIST_LENGTH)]
Filter = Annotated[list[Id], Field(max_length=limits.FILTER_ITEMS)]


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Rating(_Strict):
    user: Id
    item: Id
    rating: Number = Field(description="Within the scale; for implicit data, a count")
    time: Time = None
    recommended_by: Id | None = Field(None, description="In iratr, this moves the trust degree")


class Link(_Strict):
    truster: Id
    trustee: Id
    weight: Number = Field(1.0, description="Below 0 is distrust, and 0 removes the link")
    time: Time = None


class Dismissal(_Strict):
    user: Id
    item: Id


class NamedUser(_Strict):
    user: Id
    name: Text


class OfferedItem(_Strict):
    item: Id
    name: Text | None = None


class VisitorRating(_Strict):
    item: Id
    rating: Number


class VisitorLink(_Strict):
    trustee: Id
    weight: Number = 1.0


class Question(_Strict):
    """Give `user`, or describe a visitor by `ratings` and `trusts`."""

    user: Id | None = None
    ratings: list[VisitorRating] = Field([], max_length=limits.VISITOR_ROWS)
    trusts: list[Id | VisitorLink] = Field([], max_length=limits.VISITOR_ROWS)
    n: ListLength = 10
    allow: Filter | None = Field(None, description="List only these items")
    deny: Filter | None = Field(None, description="List none of these items")


class ReasonData(BaseModel):
    """A reason as data, for a site that words it itself."""

    kind: Kind
    count: int | None = Field(description="How many people it describes")
    mean: float | None = Field(description="The mean of their ratings, where it may be shown")
    people: list[str] = Field(description="Those of them who may be named")
    items: list[str] = Field(description="The user's own items that it rests on")
    against: "ReasonData | None" = Field(description="A large term against the item")


class Listed(BaseModel):
    item: str
    score: float
    source: str = Field(description="The model's name, or `popular` where that filled the list")
    reason: str
    reason_data: ReasonData
    name: str | None = Field(None, description="Present where the item has a display name")


class Recommendations(BaseModel):
    items: list[Listed]
    model_version: int


class Someone(BaseModel):
    user: str | None = Field(description="Null for a person who stays unnamed")
    name: str | None


class Witness(Someone):
    path: list[Someone] = Field(description="From the asker to this person; empty if unlinked")
    rating: float | None = Field(None, description="Only with full detail")
    contribution: float | None = Field(None, description="Only with full detail")
    degrees: list[float] | None = Field(None, description="Only with full detail")


class Term(BaseModel):
    label: str
    contribution: float
    people: list[str] = []
    details: dict[str, float] = {}


class Explained(BaseModel):
    user: str
    item: str
    name: str | None
    source: str
    reason: str
    reason_data: ReasonData
    parts: list[Term] = Field(description="They add up to the answer")
    people: list[Witness] = Field(description=f"The nearest {limits.PEOPLE_SHOWN}")
    people_count: int
    model_version: int


class Prediction(Explained):
    rating: float
    spread: float | None = Field(description="Four ratings in five lie within this distance")


class Placement(Explained):
    score: float


class TrustMove(BaseModel):
    truster: str
    step: int
    trustee: str
    item: str
    before: float
    after: float
    time: float


class FoundUser(BaseModel):
    user: str
    name: str | None
    ratings: int


class FoundItem(BaseModel):
    item: str
    name: str | None
    ratings: int


class Written(BaseModel):
    sequence: int = Field(description="The write's place in the order of all writes")
    model_version: int


class Health(Written):
    status: str


class Summary(Written):
    model: str
    scale: list[float] = Field(description="The lowest and the highest rating")
    implicit: bool
    full_detail: bool
    users: int
    items: int
    ratings: int
    links: int


class Problem(BaseModel):
    detail: str = Field(description="The cause and, where there is one, the fix")
