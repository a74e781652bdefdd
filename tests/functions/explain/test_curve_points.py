"""The points that PartialDependence shows trace the whole curve."""

import numpy as np
import pytest

from indb_trees.functions.explain.curve_points import telling_levels, turning_points


@pytest.mark.parametrize("seed", range(5))
def test_a_few_points_trace_a_staircase_exactly(seed):
    random = np.random.default_rng(seed)
    spots = np.arange(200)
    curve = sum(random.normal() * (spots >= step) for step in random.choice(spots[1:], 3, replace=False))
    chosen = turning_points(curve[:, None], 12, middle=100)
    assert len(set(chosen)) == 12 and {0, 100, 199} <= set(chosen)
    np.testing.assert_allclose(np.interp(spots, chosen, curve[chosen]), curve, atol=1e-12)


def test_levels_are_the_commonest_and_those_that_stand_out():
    means = np.ones((50, 1))
    means[[20, 41], 0] = [3, -1]
    assert telling_levels(means, 5) == [0, 1, 2, 20, 41]
