"""Gaussian averages from a pyramid, against closed forms and direct sums."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm, pearson3

from pmeos_mpi.formats.relation import built_in_relation
from pmeos_mpi.inference import event_table, paper
from pmeos_mpi.inference.densities import Grid
from pmeos_mpi.inference.events import frequency_grid, reduce_events
from pmeos_mpi.inference.gaussians import MIN_RATIO, fill_pyramid, gaussian_averages, new_levels
from pmeos_mpi.inference.measurements import Measurements
from pmeos_mpi.inference.population import Population
from pmeos_mpi.jit import kernel
from pmeos_mpi.lanes import WIDTH, broadcast, load, logarithm, store

COLUMNS = np.arange(501.0)


@kernel("void(f4[::1], f4[::1], f8, f8, f8, f4[::1])")
def _averages(values, centres, variance, third, fourth, found):
    pyramid = fill_pyramid(new_levels(len(values)), values, 1.0, MIN_RATIO)
    cumulants = broadcast(variance), broadcast(third), broadcast(fourth)
    for first in range(0, len(centres), WIDTH):
        store(found, first, gaussian_averages(pyramid, load(centres, first), cumulants, third != 0))


@kernel("void(f4[::1])")
def _logarithms(values):
    for first in range(0, len(values), WIDTH):
        store(values, first, logarithm(load(values, first)))


def averages(values, centres, width, skew=0.0, kurtosis=0.0):
    found = np.empty(len(centres), np.float32)
    cumulants = width**2, skew * width**3, kurtosis * width**4
    _averages(np.float32(values), np.float32(centres), *cumulants, found)
    return found.astype(float)


@given(st.floats(0.7, 16), st.floats(2, 6), st.floats(240, 260))
def test_a_peak_is_widened_down_to_its_far_tails(width, peak_width, peak):
    whole = np.hypot(width, peak_width)
    centres = peak + whole * np.linspace(-6, 6, 64)
    found = averages(500 * norm.pdf(COLUMNS, peak, peak_width), centres, width)
    assert np.log(found) == pytest.approx(np.log(500 * norm.pdf(centres, peak, whole)), abs=2e-3)


@given(st.floats(0.7, 2000), st.integers(0, 2**32))
def test_a_rough_function_meets_a_direct_sum_across_the_edges(width, seed):
    values, centres = np.random.default_rng(seed).exponential(2, 501), np.linspace(-300, 800, 160)
    excess = (values - 1) * np.r_[0.5, np.ones(499), 0.5]
    expected = 1 + norm.pdf(COLUMNS, centres[:, None], width) @ excess
    assert averages(values, centres, width) == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("skew", [0.0, 0.1])
def test_a_flat_function_has_no_bias_for_a_million_events_to_add_up(skew):
    found = [averages(np.ones(501), np.linspace(-50, 550, 320), w, skew) for w in np.geomspace(0.1, 300, 50)]
    assert np.abs(np.array(found) - 1).max() < 1e-6
    assert abs(np.mean(found) - 1) < 3e-7


@pytest.mark.parametrize("skew", [-0.08, 0.03, 0.08])
@pytest.mark.parametrize("width", [5, 11, 16])
def test_cumulants_give_the_tails_of_a_skewed_law(skew, width):
    values, centres = 500 * norm.pdf(COLUMNS, 250, 2), 250 + width * np.linspace(-4, 4, 32)
    expected = np.log(pearson3.pdf(COLUMNS, skew, centres[:, None], width) @ values)
    assert np.log(averages(values, centres, width, skew, 1.5 * skew**2)) == pytest.approx(expected, abs=0.05)
    assert np.abs(np.log(averages(values, centres, width)) - expected).max() > 0.15


@pytest.mark.parametrize("scatter_hz", [0.0, 75.0])
@pytest.mark.parametrize("band_hz", [(1500, 2000), (500, 4000), (100, 10_000)])
def test_single_precision_holds_the_most_extreme_events(band_hz, scatter_hz):
    rng, band, relation, count = np.random.default_rng(0), frequency_grid(band_hz), built_in_relation(), 200

    def between(low, high):
        return np.exp(rng.uniform(np.log(low), np.log(high), count))

    away = (band.values - between(*band_hz)[:, None]) / between(1, 500)[:, None]
    curves = np.maximum(between(1, 1e4)[:, None] - away**2 / 2, -between(1e-3, 1e3)[:, None])
    mass, redshift, zeros = between(0.6, 2.4), between(1e-3, 10), np.zeros(count)
    measured = Measurements(
        *(zeros.astype("S"), mass, between(1e-6, 0.5), zeros > 0, redshift, zeros, between(1e-3, 1), zeros),
        *(np.empty(0), np.zeros(count + 1, int), np.ones(count, int), curves),
    )
    events, polynomials = (
        reduce_events(measured, band),
        paper.prediction_polynomials(relation.fits, Grid(7, 17, 25)),
    )
    found = paper.event_log_likelihood(events, np.ones(band.points), band, polynomials)
    assert np.all((found > np.log(MIN_RATIO) - 1e-3) & (found < np.log(2 * band.points)))

    slopes = event_table.relation_slopes(relation.prediction)
    ratio, mass = event_table.noise_ratios(events, band, None, Population(), slopes, scatter_hz)
    assert np.all((ratio > 0) & (ratio < 1e34))
    assert np.isfinite(event_table.tabulate(ratio, mass)["table"]).all()


def test_the_logarithm_of_lanes():
    values = np.float32(np.r_[np.geomspace(1e-36, 1e36, 800), 1 + np.linspace(-0.3, 0.4, 799), 1])
    expected = np.log(values, dtype=float)
    _logarithms(values)
    assert values == pytest.approx(expected, rel=4e-7, abs=0)
