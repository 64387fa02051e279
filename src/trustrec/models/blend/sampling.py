"""Random choices that are made by hashing ids, so that one more rating changes none of the rest."""

from typing import NamedTuple

import numpy as np
import polars as pl

from trustrec.data.dataset import Dataset
from trustrec.support.arrays import Array, Floats


class Keys(NamedTuple):
    """A 64-bit hash of each id."""

    users: Array
    items: Array


def keys_of(data: Dataset, seed: int) -> Keys:
    hashes = (ids.labels.cast(pl.String).hash().to_numpy() for ids in (data.users, data.items))
    return Keys._make(mixed(keys, seed) for keys in hashes)


def mixed(keys: Array, salt: Array | int) -> Array:
    """New hashes from old ones and any whole numbers, by the finaliser of SplitMix64."""
    bits = keys + (np.atleast_1d(salt).astype(np.uint64) + np.uint64(1)) * np.uint64(
        0x9E3779B97F4A7C15
    )
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.asarray(bits ^ (bits >> np.uint64(31)))


def uniform(keys: Array, salt: Array | int = 0) -> Floats:
    """From 0 up to 1."""
    return np.asarray((mixed(keys, salt) >> np.uint64(11)) * 2.0**-53)


def coarse(count: float) -> int:
    """A count rounded to steps of about 19%, so that it seldom moves when the data does."""
    return int(2 ** (round(4 * np.log2(count)) / 4)) if count >= 1 else 0


def batches(keys: Array, size: int, steps: int) -> list[Array]:
    """`steps` batches of about `size` positions. Each pass deals the examples out by their keys."""
    count, dealt = max(1, coarse(len(keys) / size)), []
    for epoch in range(-(-steps // count)):
        batch = (mixed(keys, epoch) % np.uint64(count)).astype(np.uint16)
        ends = np.cumsum(np.bincount(batch, minlength=count))
        dealt += np.split(np.argsort(batch, kind="stable"), ends[:-1])
    return dealt[:steps]
