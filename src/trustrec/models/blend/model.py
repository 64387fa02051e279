"""The `blend` model."""

from collections.abc import Mapping
from functools import partial
from typing import Any, ClassVar

import numpy as np
import polars as pl

from trustrec.data.dataset import Dataset
from trustrec.data.rows import NO_ENTRIES, group
from trustrec.errors import InputError
from trustrec.graph.credibility import credibility
from trustrec.models.base import Model
from trustrec.models.blend import basis, examples, ranking, rating, training
from trustrec.models.blend.candidates import prepare
from trustrec.models.blend.gates import Gates, gate_shapes
from trustrec.models.blend.norms import likings
from trustrec.models.blend.reasons import Narrator, Voices
from trustrec.models.blend.scratch import CANDIDATES, Scratch, new_scratch
from trustrec.models.core.learned import Shape
from trustrec.models.core.lists import ItemFilter, Lists, offer_pairs
from trustrec.models.core.pairs import Pairs
from trustrec.models.core.scorer import Traits
from trustrec.models.results import Part
from trustrec.models.settings import setting
from trustrec.support import threads
from trustrec.support.arrays import Array, Indices, Offsets

_BLOCK = 3_200  # rows described at a time, few enough to stay in the processor's cache
_SIGNAL_NAMES = {signal.name: None for signal in (*rating.SIGNALS[:-1], *ranking.SIGNALS)}


class Blend(Model):
    """Signals from trust and ratings, each weighted by what it proves to be worth in your data.

    rating = mean + sum(gate * signal),  list score = sum(gate * signal) * kept

    A small network sets the gates for each pair. Raters count by the trust that flows to them.

    Args:
        seeds, without, effort, regularization, seed, clip: See the manual.

    Example:
        >>> tr.Blend().fit(data).recommend("ann")["source"][0]
        'blend'
    """

    name = "blend"
    traits = Traits(spread=True)
    shapes: ClassVar[Mapping[str, Shape]] = {
        **basis.SHAPES,
        **gate_shapes("rating", rating.CONTEXT_WIDTH, len(rating.SIGNALS), len(rating.SIGNALS) + 1),
        **gate_shapes("ranking", ranking.CONTEXT_WIDTH, len(ranking.SIGNALS), len(ranking.SIGNALS)),
    }

    seeds: tuple[Any, ...] = setting(
        default=(), about="Users known to be real, from whom trust flows; else found from the graph"
    )
    without: tuple[str, ...] = setting(
        default=(), about="Signals to switch off", choices=tuple(_SIGNAL_NAMES)
    )
    effort: float = setting(
        default=1.0, about="Scales how long the gates train", low=0, high=50, search=(0.3, 4.0)
    )
    regularization: float = setting(
        default=1.0,
        about="Scales the pull of the gates towards simple ones",
        low=0,
        high=100,
        search=(0.1, 10.0),
    )
    seed: int = setting(default=0, about="Seeds the random choices of the fit", low=0, high=2**32)

    def _learn(self, data: Dataset) -> Mapping[str, Array]:
        credible = credibility(data.tables, self._seed_indices(data))
        recipe = training.Recipe(self.without, self.effort, self.regularization, self.seed)
        with threads.plain_blas():
            rated, listed = examples.collect(data, credible, self.seed)
            whole = basis.learn_basis(data, credible, self.seed)
            for_lists, for_ratings = threads.together(
                partial(training.train_lists, listed, recipe),
                partial(training.train_ratings, rated, whole.norms, recipe),
            )
        return basis.pack(whole) | for_ratings.packed("rating") | for_lists.packed("ranking")

    def _seed_indices(self, data: Dataset) -> Offsets | None:
        if not self.seeds:
            return None
        found = data.users.indices(pl.Series(self.seeds))
        if (found < 0).any():
            raise InputError(f"The seed user {self.seeds[found.argmin()]!r} is not in the data.")
        return found.astype(np.int64)

    def _new_scratch(self) -> Scratch:
        return new_scratch(basis.unpack(self.learned))

    def _rating_terms(self, users: Indices, items: Indices) -> tuple[float, Array, Array, int]:
        """The mean, the terms and the spreads, and how many people were heard for the last pair."""
        known, own, out = basis.unpack(self.learned), self.scratch, rating.new_rows(len(users))
        heard = rating.describe(self.data.tables, known, users, items, own.circle, own.rater, out)
        return *rating.parts(out, Gates.unpacked("rating", self.learned), known.norms), heard

    def _predict(self, pairs: Pairs) -> None:
        for start in range(0, len(pairs.users), _BLOCK):
            block = pairs.piece(slice(start, start + _BLOCK))
            mean, terms, block.spread[:], _ = self._rating_terms(block.users, block.items)
            block.rating[:] = mean + terms.sum(axis=1)
        # A stranger or an unrated item is answered too, from what is left, and the source says so.
        has_raters = self.data.tables.rater_counts(pairs.items) > 0
        pairs.source[:] = 2 - has_raters - self.data.tables.knows(pairs.users)

    def _explain(self, user: int, item: int) -> list[Part]:
        pair = np.array([[user], [item]], np.int32)
        mean, terms, _, heard = self._rating_terms(pair[0], pair[1])
        voices = Voices.of(self.data.tables, self.scratch.circle, heard)
        parts = Narrator(self.data.tables, user).parts(rating.SIGNALS, terms[0], voices)
        return [Part("overall mean", float(mean)), *parts]

    def _rank(self, lists: Lists, allowed: ItemFilter) -> None:
        known, own = basis.unpack(self.learned), self.scratch
        if allowed.barred.any():
            known = known._replace(favourites=known.favourites[~allowed.barred[known.favourites]])
        gates, nothing = Gates.unpacked("ranking", self.learned), group(NO_ENTRIES, 0)
        width = max(CANDIDATES, min(2 * lists.item.shape[1], len(allowed.raters)))
        step = max(1, _BLOCK // width)
        for start in range(0, len(lists.users), step):
            block = lists.piece(slice(start, start + step))
            items = np.full((len(block.users), width), -1, np.int32)
            out = ranking.new_rows(items.size)
            ranking.describe_candidates(
                self.data.tables,
                known,
                allowed,
                block.users,
                own.circle,
                own.seeker,
                nothing,
                items,
                out,
            )
            scores = ranking.parts(out, gates).sum(axis=1) * out.kept
            offer_pairs(block, allowed, np.arange(items.size) // width, items.ravel(), scores)

    def _explain_scores(self, user: int, items: Indices, brief: bool) -> list[list[Part]]:
        tables, known, own = self.data.tables, basis.unpack(self.learned), self.scratch
        out, voices = ranking.new_rows(len(items)), []
        prepare(tables, known, user, own.circle, own.seeker)
        for row in range(len(items)):
            one = items[row : row + 1]
            heard = ranking.describe_items(
                tables, known, user, one, own.circle, own.seeker, out, row
            )
            voices.append(Voices.of(tables, own.circle, heard))
        terms = ranking.parts(out, Gates.unpacked("ranking", self.learned))
        narrator, explained = Narrator(tables, user), []
        for amounts, kept, said in zip(terms, out.kept.tolist(), voices, strict=True):
            parts = narrator.parts(ranking.SIGNALS, amounts, said)
            objections = said.trusted * (1 - likings(known.norms, said.rating))
            if objections.any():
                loss, critics = (kept - 1) * float(amounts.sum()), np.flatnonzero(objections)
                shares = loss * objections[critics] / objections.sum()
                people = narrator.people(said, critics, shares)
                parts.append(Part("people you trust who did not like it", loss, people))
            explained.append(parts)
        return explained
