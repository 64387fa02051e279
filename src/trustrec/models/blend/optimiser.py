"""AdamW, for the networks that set the gates."""

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

import numpy as np

from trustrec.support.arrays import Array


class Recipe(NamedTuple):
    """The settings that bear on training."""

    without: Collection[str] = ()
    effort: float = 1.0
    regularization: float = 1.0
    seed: int = 0


def descend(
    weights: Sequence[Array],
    slopes: Callable[[Array], Sequence[Array]],
    batches: Sequence[Array],
    rate: float,
    decays: Sequence[Array | float],
    least: Sequence[Array | None] = (),
) -> None:
    """One step for each batch, at a rate that warms up briefly and then falls to 0.

    No weight goes under its entry of `least`.
    """
    moments = [(np.zeros_like(layer), np.zeros_like(layer)) for layer in weights]
    for step, batch in enumerate(batches, 1):
        stride = rate * min(1, step / 20) * (1 - step / (len(batches) + 1))
        for layer, slope, decay, (mean, square) in zip(
            weights, slopes(batch), decays, moments, strict=True
        ):
            mean += 0.1 * (slope - mean)
            square += 0.01 * (slope * slope - square)
            layer *= 1 - stride * decay
            layer -= stride * mean / (np.sqrt(square / (1 - 0.99**step)) + 1e-8)
        for layer, bound in zip(weights, least, strict=False):
            if bound is not None:
                np.maximum(layer, bound, out=layer)


def standardising(inputs: Array) -> tuple[Array, Array]:
    """Each column's centre and scale. One that never varied gets 0, so it cannot surprise."""
    centre, scale = np.zeros((2, inputs.shape[1]), np.float32)
    if len(inputs):
        centre[:], spread = inputs.mean(axis=0, dtype=float), inputs.std(axis=0, dtype=float)
        scale[:] = (spread > 1e-6) / (spread + 0.02)
    return centre, scale


def standardised(inputs: Array, centre: Array, scale: Array) -> Array:
    """Changes `inputs` in place."""
    inputs -= centre
    inputs *= scale
    return inputs.clip(-6, 6, out=inputs)


def with_ones(inputs: Array) -> Array:
    """A last column of ones, which meets a layer's row of biases."""
    return np.concatenate([inputs, np.ones((len(inputs), 1), inputs.dtype)], axis=1)
