"""What bad ratings take from a list score. Each leaves a share that only falls as they add up."""

from trustrec.data.rows import Rows
from trustrec.models.blend.lists.asker import Asker, Own
from trustrec.models.blend.lists.features import Features
from trustrec.models.blend.lists.likes import preference
from trustrec.models.blend.signals import TRUSTED
from trustrec.models.results import Kind
from trustrec.support.arrays import Array
from trustrec.support.jit import inline, kernel, unsigned
from trustrec.support.vectors import dot32

PENALTIES = {
    Kind.TRUSTED_DISLIKES: "people you trust who did not like it",
    Kind.DISLIKES: "others who did not like it",
    Kind.YOUR_DISLIKES: "like items that you did not like",
}
_BY_TRUSTED, _BY_OTHERS, _BY_YOU = range(len(PENALTIES))
_UNRELATED = 0.3  # items whose vectors have a lower cosine say nothing of each other
_MOST_COMPARED = 64


@inline
def resemblance(features: Features, item: int, other: int) -> float:
    """From 0 to 1."""
    vectors, sizes = features.factors.vectors, features.factors.sizes
    one, two = features.factors.slot[item], features.factors.slot[other]
    cosine = dot32(vectors[one], vectors[two]) / (sizes[one] * sizes[two])
    return float(max(0.0, (cosine - _UNRELATED) / (1 - _UNRELATED)))


@inline
def _resemblance_to(features: Features, item: int, own: Own, most: int) -> float:
    total = 0.0
    for other in own.item[: min(most, own.size[0])]:
        total += resemblance(features, item, other)
    return total * max(1.0, own.size[0] / most)


@kernel
def write_penalties(
    rows: Rows, features: Features, item: int, heard: int, asker: Asker, kept: Array
) -> None:
    """A penalty begins only where what is against the item outweighs what is for it."""
    circle = asker.circle
    trusted = trusted_fans = others = other_fans = 0.0
    for one in range(heard):
        slot, value = circle.heard.slot[one], rows.value[unsigned(circle.heard.at[one])]
        liked = preference(features.ramp, value)
        is_trusted = circle.ties[TRUSTED, slot] > 0
        weight = circle.credibility[slot] * ((asker.pull[slot] > 0) > is_trusted)
        trusted, trusted_fans = trusted + is_trusted, trusted_fans + is_trusted * liked
        others, other_fans = others + weight, other_fans + weight * liked
    kept[_BY_TRUSTED] = min(1.0, (2 * trusted_fans + 1) / (trusted + 1))
    kept[_BY_OTHERS] = min(1.0, (2 * other_fans + 2) / (others + 1))
    against = _resemblance_to(features, item, asker.disliked, len(asker.disliked.item))
    if against > 0.1:
        towards = 0.1 + _resemblance_to(features, item, asker.liked, _MOST_COMPARED)
        kept[_BY_YOU] = min(1.0, towards / against) ** 2
