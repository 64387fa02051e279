"""How rating a recommended item moves trust in whoever recommended it."""

from typing import NamedTuple

from trustrec.live.changes import Change, DegreeReset, RatingSet, link_change
from trustrec.live.state import LiveState
from trustrec.models.propagation.iratr import IRATR
from trustrec.models.propagation.iratr.degrees import changed_degree, degree_change


class Move(NamedTuple):
    """A link's degree before and after a rating. After 0, the link is released."""

    before: float
    after: float


class Feedback:
    """Works out the moves that a run of ratings will cause, without making any change.

    Only IRATR has degrees. A moved degree becomes the link's weight, so that it outlasts a refit.
    """

    def __init__(self, state: LiveState) -> None:
        self._state = state
        self._ratings: dict[tuple[str, str], float] = {}
        self._degrees: dict[tuple[str, str], float] = {}
        self.changes: list[Change] = []
        """What carries out the moves so far."""

    def of(self, rated: RatingSet, time: float | None) -> Move | None:
        """The move for the next rating. `time` is for the link, where links have times.

        There is none without a trust link and the recommender's own rating, or for a repeat.
        """
        model, user, recommender = self._state.model, rated.user, rated.recommended_by
        if not isinstance(model, IRATR):
            return None
        repeat = self._rating(user, rated.item) == rated.rating
        self._ratings[user, rated.item] = rated.rating
        if recommender is None or repeat:
            return None
        link = user, recommender
        before = self._degrees.get(link, model.degree(*link))
        theirs = self._rating(recommender, rated.item)
        if before <= 0 or theirs is None:
            return None
        after = changed_degree(before, degree_change(rated.rating, theirs, model.data.scale))
        self._degrees[link] = after
        time = time if self._state.data.links_dated else None
        self.changes += [DegreeReset(*link), link_change(*link, after, time)]
        return Move(before, after)

    def _rating(self, user: str, item: str) -> float | None:
        return self._ratings.get((user, item), self._state.rating(user, item))
