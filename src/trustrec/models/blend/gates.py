"""Gates say how much each signal is worth for one pair.

A score is sum(gate * signal). The gates come from a network that sees the signals and their
context, but the sum stays a sum, so each signal's part in the score is exact.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from trustrec.models.blend.network import HIDDEN, Layers, answer
from trustrec.models.core.learned import Shape
from trustrec.support.arrays import Array


class Signal(NamedTuple):
    name: str
    label: str
    prior: float
    """Its gate before anything is learned, which is what very small data gets."""


class Described(NamedTuple):
    """One row for each pair."""

    context: Array
    signals: Array
    kept: Array
    """The share of a list score that is left once trusted people's bad ratings have had theirs."""

    def piece(self, rows: slice | Array) -> "Described":
        return Described._make(array[rows] for array in self)


def new_described(pairs: int, context: int, signals: int) -> Described:
    return Described._make(
        np.zeros((pairs, *width), np.float32) for width in ([context], [signals], [])
    )


class Gates(NamedTuple):
    priors: Array
    floors: Array
    """For lists: the size under which a signal is as good as absent."""
    centre: Array
    scale: Array
    """0 for an input that never varied in training, so that it cannot surprise the network."""
    first: Array
    second: Array
    last: Array

    @property
    def layers(self) -> Layers:
        return [self.first, self.second, self.last]

    def standardise(self, inputs: Array) -> Array:
        """Changes `inputs` in place."""
        inputs -= self.centre
        inputs *= self.scale
        return np.clip(inputs, -6, 6, out=inputs)

    def outputs(self, inputs: Array) -> Array:
        return answer(self.layers, self.standardise(inputs))

    def packed(self, task: str) -> dict[str, Array]:
        return {f"{task}_{name}": array for name, array in self._asdict().items()}

    @classmethod
    def unpacked(cls, task: str, learned: Mapping[str, Array]) -> "Gates":
        return cls._make(learned[f"{task}_{name}"] for name in cls._fields)


def gate_shapes(task: str, context: int, signals: int, outputs: int) -> dict[str, Shape]:
    inputs = context + signals
    axes = [(signals,), (signals,), (inputs,), (inputs,)]
    layers = [(inputs + 1, HIDDEN), (HIDDEN + 1, HIDDEN), (HIDDEN + 1, outputs)]
    shapes = zip(Gates._fields, [*axes, *layers], strict=True)
    return {f"{task}_{name}": Shape(shape, np.float32) for name, shape in shapes}
