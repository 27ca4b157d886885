import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import ndtri

from pmeos_mpi.inference.phase_transition import first_sufficient, radius_difference


@given(st.floats(-2, 2), st.floats(0.01, 1), st.floats(0.01, 1))
def test_the_difference_of_two_gaussians_is_gaussian(gap, cold_width, hot_width):
    # Both are sorted, so pairing them in order would give a difference that is far too narrow.
    cold, hot = (ndtri((np.arange(count) + 0.5) / count) for count in (5000, 3000))
    difference = radius_difference(12 + cold_width * cold, 12 - gap + hot_width * hot)
    levels, width = [0.05, 0.5, 0.95], np.hypot(cold_width, hot_width)
    np.testing.assert_allclose(
        np.quantile(difference, levels), gap + width * ndtri(levels), atol=0.02 * width
    )


@pytest.mark.parametrize(
    ("shares", "first"),
    [([0, 0.75, 1, 1], 2), ([0.9, 0.5, 0.8, 1], 4), ([1, 1, 1, 0.7], np.inf), ([1, 1, 1, 1], 1)],
)
def test_a_lucky_short_run_is_not_sufficient(shares, first):
    assert first_sufficient([1, 2, 4, 8], shares, 0.75) == first
