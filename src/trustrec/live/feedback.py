"""How rating a recommended item moves trust in whoever recommended it."""

from typing import TYPE_CHECKING, NamedTuple

from trustrec.io.ids import Id
from trustrec.live.checks import MAX_WEIGHT

if TYPE_CHECKING:
    from trustrec.live.model import Live


class Move(NamedTuple):
    """A link's degree before and after a rating. After 0, the link is released."""

    before: float
    after: float


class Feedback:
    """Works out the moves that a run of ratings will cause, without making any change.

    Only IRATR has degrees. A live link's weight is its degree, so moves outlast a refit.
    """

    def __init__(self, live: "Live") -> None:
        self._live = live
        self._ratings: dict[tuple[Id, Id], float] = {}
        self._weights: dict[tuple[Id, Id], float] = {}

    def of(self, user: str, item: str, rating: float, recommended_by: str | None) -> Move | None:
        """The move for the next rating.

        There is none without a trust link and the recommender's own rating, or for a repeat.
        """
        repeat = recommended_by is not None and self._rating(user, item) == rating
        self._ratings[user, item] = rating
        if recommended_by is None or repeat or self._live.name != "iratr":
            return None
        from trustrec.models.propagation.iratr.degrees import changed_degree, degree_change

        link = user, recommended_by
        before = self._weights.get(link, self._live.weight(*link)) or 0.0
        theirs = self._rating(recommended_by, item)
        if before <= 0 or theirs is None:
            return None
        after = changed_degree(before, degree_change(rating, theirs, self._live.data.scale))
        self._weights[link] = min(after, MAX_WEIGHT)
        return Move(before, self._weights[link])

    def _rating(self, user: str, item: str) -> float | None:
        return self._ratings.get((user, item), self._live.rating(user, item))
