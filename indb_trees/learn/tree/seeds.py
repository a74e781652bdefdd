"""Random numbers that follow from a seed by hashing, so that no draw depends on the draws before it."""

from __future__ import annotations

import numpy as np

from indb_trees.arrays import Floats, Hashes, Integers


def mixed(seeds: Hashes, number: int | Integers) -> Hashes:
    """Derive new seeds from seeds and a number, by SplitMix64."""
    z = seeds + (np.atleast_1d(number).astype(np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.asarray(z ^ (z >> np.uint64(31)))


def seeded(seed: int, numbers: Integers) -> Hashes:
    """Derive a seed for each of `numbers` from the user's seed."""
    return mixed(mixed(np.array([seed % 2**64], dtype=np.uint64), 0), numbers)


def uniform(seeds: Hashes) -> Floats:
    """Draw a number from 0 to 1 for each seed."""
    return np.asarray(mixed(seeds, -2) / 2.0**64)
