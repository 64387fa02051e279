"""The network that says what each signal is worth for a predicted rating, and its training."""

from collections.abc import Callable, Mapping
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from trustrec.models.blend.optimiser import Recipe, descend, standardised, standardising
from trustrec.models.blend.ratings.describing import ADJUSTMENT, INPUTS, SIGNALS_FROM
from trustrec.models.blend.ratings.norms import Norms, levels
from trustrec.models.blend.sampling import batches, coarse, uniform
from trustrec.models.blend.signals import RATING
from trustrec.models.core.learned import Shape
from trustrec.support.arrays import Array, Floats
from trustrec.support.vectors import steady_product

COVERAGE = 0.8
"""The share of ratings that lie within the spread of their prediction."""
_HIDDEN = 32
_SAMPLE, _LEAST_RATINGS, _EPOCHS, _MOST_STEPS = 40_000, 200, 16, 2_400
_BATCH, _RATE = (512, 1_200), 0.003

AXES = {
    "rating inputs": INPUTS,
    "rating inputs and 1": (*INPUTS, "constant"),
    "rating signals": RATING.names,
    "rating outputs": (*RATING.names, "spread"),
}
SHAPES = {
    "rating_priors": Shape(("rating signals",), np.float32),
    "rating_centre": Shape(("rating inputs",), np.float32),
    "rating_scale": Shape(("rating inputs",), np.float32),
    "rating_first": Shape(("rating inputs and 1", _HIDDEN), np.float32),
    "rating_second": Shape((_HIDDEN + 1, _HIDDEN), np.float32),
    "rating_last": Shape((_HIDDEN + 1, "rating outputs"), np.float32),
}


class Gates(NamedTuple):
    priors: Array
    centre: Array
    scale: Array
    first: Array
    second: Array
    last: Array
    """Three matrices of inputs by outputs, each with its biases as a last row."""

    @property
    def layers(self) -> list[Array]:
        return [self.first, self.second, self.last]

    def packed(self) -> dict[str, Array]:
        return {f"rating_{name}": array for name, array in self._asdict().items()}

    @classmethod
    def unpacked(cls, learned: Mapping[str, Array]) -> "Gates":
        return cls._make(learned[f"rating_{name}"] for name in cls._fields)


class Examples(NamedTuple):
    inputs: Array
    values: Floats
    keys: Array


def forward(
    layers: list[Array], inputs: Array, product: Callable[[Array, Array], Array] = steady_product
) -> list[Array]:
    """The inputs, then the output of each layer."""
    values = [inputs]
    for layer in layers:
        values.append(product(values[-1], layer[:-1]))
        values[-1] += layer[-1]
        if layer is not layers[-1]:
            np.maximum(values[-1], 0, out=values[-1])
    return values


def backward(layers: list[Array], values: list[Array], slope: Array) -> list[Array]:
    """The slope of a loss along each weight, from that along the outputs."""
    ones, found = np.ones(len(slope), slope.dtype), []
    for layer, given in zip(reversed(layers), reversed(values[:-1]), strict=True):
        found.append(np.vstack([given.T @ slope, ones @ slope]))
        if layer is not layers[0]:
            slope = slope @ layer[:-1].T
            slope *= given > 0
    return found[::-1]


def _gated(priors: Array, outputs: Array) -> tuple[Array, Array]:
    """The gates, and the spread in standard deviations.

    Gates are bounded and positive, so praise never lowers a rating. The constant's is free.
    """
    gates = priors * np.exp(np.clip(outputs[:, :-1], -8, 3))
    gates[:, ADJUSTMENT] = outputs[:, ADJUSTMENT]
    return gates, np.exp(np.clip(outputs[:, -1], -4, 2))


def terms(inputs: Array, gates: Gates, norms: Norms) -> tuple[float, Array, Array]:
    """On the rating scale: the mean, what each signal adds to it for each row, and the spreads."""
    seen = standardised(inputs.copy(), gates.centre, gates.scale)
    worth, spread = _gated(gates.priors, forward(gates.layers, seen)[-1])
    added = np.multiply(worth, inputs[:, SIGNALS_FROM:], dtype=np.float64) * norms.deviation
    spread = spread.astype(np.float64) * norms.deviation
    if not norms.implicit:
        return norms.mean, added, spread
    # Counts are modelled by their logarithms, so each term is stretched to the scale of counts.
    total, typical = np.minimum(added.sum(axis=1), 50), np.exp(norms.mean)
    stretch = np.divide(np.expm1(total), added.sum(axis=1), np.ones_like(total), where=total != 0)
    return typical - 1, added * (typical * stretch)[:, None], spread * typical * np.exp(total)


def _untrained(sample: Array, recipe: Recipe) -> Gates:
    used = np.array([signal.family not in recipe.without for signal in RATING.signals])
    (centre, scale), rng = standardising(sample), np.random.default_rng(recipe.seed)
    scale[SIGNALS_FROM:] *= used
    layers = []
    for before, after in pairwise([len(INPUTS), _HIDDEN, _HIDDEN, len(RATING) + 1]):
        layers.append(rng.normal(0, before**-0.5, (before + 1, after)).astype(np.float32))
        layers[-1][-1] = 0
    layers[-1][:] = 0
    layers[-1][-1, -1] = np.log(1.25)  # the spread of a normal distribution, for a start
    return Gates(RATING.priors * used, centre, scale, *layers)


def train(examples: Examples, norms: Norms, recipe: Recipe) -> Gates:
    """This uses up `examples`. With too few to learn from, the gates keep their priors."""
    count = len(examples.keys)
    some = uniform(examples.keys) * coarse(count) < _SAMPLE
    sample = examples.inputs[some]
    gates = _untrained(sample, recipe)
    if count < _LEAST_RATINGS:
        return gates
    signals = examples.inputs[:, SIGNALS_FROM:].copy()
    inputs = standardised(examples.inputs, gates.centre, gates.scale)
    targets = levels(norms, examples.values).astype(np.float32)
    batch = int(np.clip(_EPOCHS * coarse(count) / _MOST_STEPS, *_BATCH))
    pace = (batch / _BATCH[0]) ** 0.5  # larger batches take fewer steps, so each does more

    def slopes(rows: Array) -> list[Array]:
        """Squared error for the gates, and the pinball loss for the spread."""
        values = forward(gates.layers, inputs.take(rows, axis=0), np.matmul)
        worth, spread = _gated(gates.priors, along := values[-1])
        added = worth * signals[rows]
        error = added.sum(axis=1) - targets[rows]
        added[:, ADJUSTMENT] = 1
        along[:, :-1] = error[:, None] * added
        along[:, -1] = 0.2 * ((abs(error) <= spread) - COVERAGE)
        return backward(gates.layers, values, along / batch)

    steps = int(recipe.effort * min(_MOST_STEPS, _EPOCHS * coarse(count) / batch))
    decay = pace * min(10, recipe.regularization * 45_000 / count)
    decays = [
        decay * (np.arange(len(one)) < len(one) - 1).astype("f4")[:, None] for one in gates.layers
    ]
    descend(gates.layers, slopes, batches(examples.keys, batch, steps), pace * _RATE, decays)
    mean, added, spread = terms(sample, gates, norms)
    errors = abs(np.clip(mean + added.sum(axis=1), norms.low, norms.high) - examples.values[some])
    gates.last[-1, -1] += np.log(max(1e-3, np.quantile(errors / spread, COVERAGE)))
    return gates
