"""The signals behind an item's place in a list. None is negative, and none counts a bad rating."""

import numpy as np

from trustrec.data.rows import Rows, Tables, find, length, window
from trustrec.models.blend.basis import LONG_ROW, Basis, current_profile, say_of
from trustrec.models.blend.candidates import Seeker, choose, prepare
from trustrec.models.blend.circle import (
    FELLOWS,
    OVERLAP,
    TIE_SIGNALS,
    TIES,
    TRUSTED,
    Circle,
    listen,
    tie_total,
)
from trustrec.models.blend.gates import Described, Gates, Signal, new_described
from trustrec.models.blend.norms import age, fading, is_dated, least_age, liking
from trustrec.models.blend.profiles import (
    COUNT,
    LATEST_LIKES,
    LEAST_AGE,
    LIKES,
    MEAN_AGE,
    PROFILE_WIDTH,
)
from trustrec.models.blend.tastes import dot32
from trustrec.models.core.lists import ItemFilter
from trustrec.support.arrays import Array, Indices
from trustrec.support.jit import inline, kernel, unsigned

_TIE_PRIORS = (0.7, 0.1, 0.3, 0.3, 1.0, 0.3)
SIGNALS = (
    *(Signal(*tie, prior) for tie, prior in zip(TIE_SIGNALS.items(), _TIE_PRIORS, strict=True)),
    Signal("related", "often rated along with your items", 0.05),
    Signal("head", "follows from your popular items", 0.05),
    Signal("taste", "your kind of item", 0.02),
    Signal("popularity", "liked by many", 0.05),
    Signal("trend", "liked of late", 1.0),
    Signal("era", "liked around the time of your latest rating", 0.3),
)
RELATED, HEAD, TASTE, POPULARITY, TREND, ERA = range(TIES, len(SIGNALS))
_APPROVAL = 0.7  # where trusted people's mean liking is under this, the score is cut
_LEAST_TRUSTED_OUTPUT = -4.0
_ITEM, _VOICES = PROFILE_WIDTH, 2 * PROFILE_WIDTH
(
    _TRUSTED_FANS,
    _FELLOW_FANS,
    _OVERLAPPING_FANS,
    _STRONGEST,
    _QUIET_FANS,
    _TRUSTS,
    _TRUSTORS,
    _FIT,
    _AGE_GAP,
    _NEWCOMER,
    CONTEXT_WIDTH,
) = range(_VOICES, _VOICES + 11)


@inline
def _hear_circle(
    tables: Tables,
    basis: Basis,
    count: int,
    circle: Circle,
    seeker: Seeker,
    out: Described,
    row: int,
) -> None:
    heard, ties, context = circle.heard, circle.ties, out.context[row]
    trusted = fellows = overlapping = strongest = asked = quiet = np.float32(0)
    for one in range(count):
        slot = heard.slot[one]
        liked = np.float32(liking(basis.norms, tables.by_item.value[unsigned(heard.at[one])]))
        weight = liked * heard.stands_for[one]
        heard.said[one] = weight * seeker.voice[slot]
        # Heads are counted by say, or a crowd of fakes would look like a crowd.
        fellows += weight * circle.say[slot] * np.float32(ties[FELLOWS, slot] > 0)
        overlapping += weight * circle.say[slot] * np.float32(ties[OVERLAP, slot] > 0)
        strongest = max(strongest, seeker.pull[slot] * liked)
        quiet += seeker.pull[slot] * heard.said[one]
        if ties[TRUSTED, slot] > 0:
            trusted, asked = trusted + liked, asked + np.float32(1)
    for tie in range(TIES):
        out.signals[row, tie] = tie_total(circle, tie, count) * seeker.shares[tie]
    context[_TRUSTED_FANS], context[_FELLOW_FANS] = trusted, fellows
    context[_OVERLAPPING_FANS] = overlapping
    context[_STRONGEST], context[_QUIET_FANS] = 1_000 * strongest, 3_000 * quiet
    out.kept[row] = np.minimum(1, (trusted / _APPROVAL + 1) / (asked + 1)) ** 2


@kernel
def _liked_around(tables: Tables, basis: Basis, user: int, item: int, moment: float) -> float:
    rows, norms, total = tables.by_item, basis.norms, 0.0
    for at in window(rows, item, LONG_ROW // 4, user):
        closeness = fading(age(norms, rows, at) - moment, 0.1)
        total += say_of(basis, rows.column[at]) * liking(norms, rows.value[at]) * closeness
    return total * max(1.0, length(rows, item) / (LONG_ROW // 4))


@kernel
def describe_items(
    tables: Tables,
    basis: Basis,
    user: int,
    items: Indices,
    circle: Circle,
    seeker: Seeker,
    out: Described,
    first: int,
) -> int:
    """Describe items for a prepared user, from row `first` of `out` on.

    Returns how many people `circle.heard` holds for the last.
    """
    tastes, norms, heard = basis.tastes, basis.norms, 0
    taste_size = np.sqrt(dot32(circle.taste, circle.taste)) + 1e-6
    rated, newest = length(tables.by_user, user), least_age(norms, tables.by_user, user)
    for place, item in enumerate(items):
        if item < 0:
            continue
        context, signals = out.context[first + place], out.signals[first + place]
        for column in range(PROFILE_WIDTH):
            context[column] = circle.profile[column]
        profile = context[_ITEM:_VOICES]
        current_profile(tables, basis, item, profile)
        heard = listen(tables, user, item, circle)
        _hear_circle(tables, basis, heard, circle, seeker, out, first + place)
        context[_TRUSTS] = length(tables.trusts, user)
        context[_TRUSTORS] = length(tables.trusted_by, user)
        context[_AGE_GAP] = abs(circle.profile[LEAST_AGE] - profile[MEAN_AGE])
        context[_NEWCOMER] = rated == 0
        slot, likes = basis.slot[item], np.exp(profile[LIKES]) - 1
        fit = dot32(circle.taste, tastes.kinds[slot])
        context[_FIT] = fit / taste_size / tastes.sizes[slot]
        # These three were learned from who rated what, so only the liked share of them counts.
        liked = likes / (np.exp(profile[COUNT]) - 0.999)
        signals[RELATED] = liked * seeker.related[slot] if slot else 0
        signals[HEAD] = liked * max(0, seeker.head[slot]) if slot < len(seeker.head) else 0
        signals[TASTE] = liked * max(0, fit)
        signals[POPULARITY] = (likes + 1e-3) / norms.population
        if is_dated(norms, tables.by_item):
            signals[TREND] = np.expm1(profile[LATEST_LIKES]) / norms.population
            if rated:
                era = _liked_around(tables, basis, user, item, newest)
                signals[ERA] = era / norms.population
            else:
                # All newcomers share a few training lists, which the network would learn by heart.
                profile[:LIKES], profile[LATEST_LIKES + 1 :], context[_AGE_GAP] = 0, 0, 0
    return heard


@kernel
def describe_candidates(
    tables: Tables,
    basis: Basis,
    allowed: ItemFilter,
    users: Indices,
    circle: Circle,
    seeker: Seeker,
    sought: Rows,
    items: Indices,
    out: Described,
) -> None:
    """Choose a row of `items` for each user, and describe them.

    In training, `sought` holds the hidden ratings. A row that has none of them is not described.
    """
    for row, user in enumerate(users):
        prepare(tables, basis, user, circle, seeker)
        choose(tables, basis, allowed, user, circle, seeker, items[row])
        wanted = len(sought.length) == 0
        for item in items[row]:
            wanted = wanted or find(sought, user, item) >= 0
        if wanted:
            first = row * items.shape[1]
            describe_items(tables, basis, user, items[row], circle, seeker, out, first)


def new_rows(count: int) -> Described:
    """The context has room for the signals, so that `inputs` needs no copy of it."""
    return new_described(count, CONTEXT_WIDTH + len(SIGNALS), len(SIGNALS))


def inputs(described: Described, floors: Array) -> Array:
    """Turn the context into what the network sees, with counts and signals on a log scale."""
    seen = described.context
    seen[:, _TRUSTED_FANS:_FIT] = np.log(1 + seen[:, _TRUSTED_FANS:_FIT])
    seen[:, CONTEXT_WIDTH:] = np.log(1 + described.signals / floors)
    return seen


def gated(priors: Array, outputs: Array) -> Array:
    return np.asarray(priors * np.exp(np.clip(outputs, -15, 15)))


def parts(described: Described, gates: Gates) -> Array:
    """For each row, what each signal adds to the score before bad ratings take their share."""
    outputs = gates.outputs(inputs(described, gates.floors))
    # For a user unlike any in training, the network might otherwise shut out whom they chose.
    outputs[:, TRUSTED] = np.maximum(outputs[:, TRUSTED], _LEAST_TRUSTED_OUTPUT)
    return np.multiply(gated(gates.priors, outputs), described.signals, dtype=np.float64)
