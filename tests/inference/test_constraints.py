"""The likelihoods against integrals that share nothing with them: no table, and stars solved at each mass."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats

from pmeos_mpi.formats.observations import read_mass_radius, read_mass_tidal
from pmeos_mpi.inference.constraint_tables import mass_radius_likelihood, mass_tidal_likelihood
from pmeos_mpi.inference.constraints import PulsarMass
from pmeos_mpi.inference.observations import BinarySamples, StarSamples
from pmeos_mpi.inference.weights import normalised, quantiles
from pmeos_mpi.physics.polytrope import BOX
from pmeos_mpi.physics.stars import solve_stars
from pmeos_mpi.runtime.store import digest

MASSES = np.arange(0.9025, 2.6, 0.005)
FLAT = ("flat_lambdas", "flat_masses")


@pytest.fixture(scope="module")
def draws():
    return np.random.default_rng(1).uniform(*BOX.T, (40_000, 4))


@pytest.fixture(scope="module")
def bank(draws):
    return solve_stars(draws, [1.4], curve=True)


@pytest.fixture(scope="module")
def dense(draws, bank):
    """Plausible EoS, with their stars at each of MASSES."""
    kept = (bank.max_mass > 1.8) & (bank.radius_km[:, 0] < 15)
    return solve_stars(draws[kept][:600], MASSES, curve=True)


def assert_agree(found, expected, tolerance):
    """Up to a constant, over the EoS within a factor of 20 of the best; and nothing else comes near those."""
    with np.errstate(divide="ignore"):
        expected = np.log(expected / expected.max())
    good = expected > -3
    weight = np.exp(expected[good])
    shift = np.average((found - expected.clip(-700))[good], weights=weight)
    error = np.sqrt(np.average((found[good] - shift - expected[good]) ** 2, weights=weight))
    print(f"rms difference in ln L over {good.sum()} EoS: {error:.3f}")
    assert good.sum() > 20
    assert error < tolerance
    assert np.all(found[~good] - shift < -2)


def effective_tidal(m1, m2, tidal_1, tidal_2):
    return 16 / 13 * ((m1 + 12 * m2) * m1**4 * tidal_1 + (m2 + 12 * m1) * m2**4 * tidal_2) / (m1 + m2) ** 5


def component_masses(chirp_mass, ratio):
    heavier = chirp_mass * (1 + ratio) ** 0.2 / ratio**0.6
    return heavier, heavier * ratio


def tidal_at(stars, masses):
    return np.exp([np.interp(masses, MASSES, np.log(row)) for row in stars.tidal_deformability])


@pytest.mark.parametrize("prior", ["flat_radius", "flat_compactness", "flat_inverse_compactness"])
@pytest.mark.parametrize(
    ("mean", "widths", "correlation"),
    [((1.45, 12.5), (0.16, 1.4), 0.85), ((2.08, 12.5), (0.07, 1.5), 0.2), ((1.44, 11.5), (0.01, 0.4), 0)],
)
def test_a_known_mass_radius_likelihood_comes_back_from_any_prior(dense, prior, mean, widths, correlation):
    truth = stats.multivariate_normal(mean, np.outer(widths, widths) * [[1, correlation], [correlation, 1]])
    rng = np.random.default_rng(2)
    mass = rng.uniform(mean[0] - 4.5 * widths[0], mean[0] + 4.5 * widths[0], 1_000_000)
    radius = {
        "flat_radius": rng.uniform(6, 20, len(mass)),
        "flat_compactness": mass / rng.uniform(0.05, 0.3, len(mass)),
        "flat_inverse_compactness": mass * rng.uniform(3, 16, len(mass)),
    }[prior]
    density = truth.pdf(np.column_stack([mass, radius]))
    kept = rng.uniform(0, density.max(), len(mass)) < density
    likelihood = mass_radius_likelihood(StarSamples(mass[kept], radius[kept], np.ones(kept.sum())), prior)

    along = truth.pdf(np.stack(np.broadcast_arrays(MASSES, np.nan_to_num(dense.radius_km)), axis=-1))
    assert_agree(likelihood.log_likelihood(dense), along.sum(axis=1), 0.05)


def test_a_measurement_of_little_but_compactness_is_resolved(dense):
    covariance = np.outer([0.15, 1.3], [0.15, 1.3]) * [[1, 0.999], [0.999, 1]]
    truth = stats.multivariate_normal([1.45, 12.5], covariance)
    samples = StarSamples(*truth.rvs(50_000, random_state=8).T, np.ones(50_000))
    along = truth.pdf(np.stack(np.broadcast_arrays(MASSES, np.nan_to_num(dense.radius_km)), axis=-1))
    assert_agree(
        mass_radius_likelihood(samples, "flat_radius").log_likelihood(dense), along.sum(axis=1), 0.05
    )


@pytest.mark.parametrize(
    ("tidal", "width", "chirp_width"),
    [(0, 300, 0.001), (450, 120, 0.001), (450, 40, 0.04)],
    ids=["upper limit", "measured", "distant"],
)
def test_a_known_tidal_likelihood_comes_back(dense, tidal, width, chirp_width):
    def truth(m1, m2, tidal_1, tidal_2):
        return np.exp(-0.5 * ((effective_tidal(m1, m2, tidal_1, tidal_2) - tidal) / width) ** 2)

    rng = np.random.default_rng(3)
    chirp_mass, ratio = rng.normal(1.19, chirp_width, 1_000_000), 1 - abs(rng.normal(0, 0.1, 1_000_000))
    prior = np.array([*component_masses(chirp_mass, ratio), *rng.uniform(0, 3000, (2, len(ratio)))])
    posterior = prior[:, rng.uniform(size=len(ratio)) < truth(*prior)]
    likelihood = mass_tidal_likelihood(BinarySamples(*posterior, np.ones(posterior.shape[1])), *FLAT)

    levels = (np.arange(100) + 0.5) / 100
    grid = stats.norm(1.19, chirp_width).ppf(levels)[:, None], 1 - stats.halfnorm(0, 0.1).ppf(levels[2::5])
    m1, m2 = (masses.ravel() for masses in component_masses(*grid))
    expected = np.nansum(truth(m1, m2, tidal_at(dense, m1), tidal_at(dense, m2)), axis=1)
    assert_agree(likelihood.log_likelihood(dense), expected, 0.06)


def test_the_binary_priors_are_the_jacobians_of_bilbys_conversions():
    conversion = pytest.importorskip("bilby.gw.conversion")

    def jacobian(first, second, x, y):
        slopes = [[(f(x + 1e-6, y) - f(x, y)), (f(x, y + 1e-6) - f(x, y))] for f in (first, second)]
        return np.abs(np.linalg.det(np.moveaxis(slopes, -1, 0)))

    m1, m2 = component_masses(np.linspace(1.0, 1.5, 9), np.linspace(0.5, 0.99, 9))
    ones = np.ones(9)
    samples = BinarySamples(m1, m2, ones, ones, ones)
    masses = jacobian(
        conversion.component_masses_to_chirp_mass, conversion.component_masses_to_mass_ratio, m1, m2
    )
    tides = jacobian(
        lambda *tidal: conversion.lambda_1_lambda_2_to_lambda_tilde(*tidal, m1, m2),
        lambda *tidal: conversion.lambda_1_lambda_2_to_delta_lambda_tilde(*tidal, m1, m2),
        ones,
        ones,
    )
    for found, expected in [
        (samples.prior_density("flat_lambdas", "flat_chirp_mass_and_ratio"), masses),
        (samples.prior_density("flat_lambda_tilde", "flat_masses"), tides),
    ]:
        np.testing.assert_allclose(found / found[0], expected / expected[0], rtol=1e-4)


def test_a_binary_prior_is_divided_out(dense):
    rng = np.random.default_rng(4)
    m1, m2 = component_masses(rng.normal(1.19, 0.001, 20_000), rng.uniform(0.55, 1, 20_000))
    tides = abs(rng.normal(0, 500, (2, len(m1))))
    flat = BinarySamples(m1, m2, *tides, np.ones(len(m1)))
    other = ("flat_lambda_tilde", "flat_chirp_mass_and_ratio")
    tilted = BinarySamples(m1, m2, *tides, flat.prior_density(*other))
    np.testing.assert_allclose(
        mass_tidal_likelihood(tilted, *other).table, mass_tidal_likelihood(flat, *FLAT).table
    )


def test_a_pulsar_mass_is_its_integral_up_to_the_maximum_mass(dense):
    expected = [integrate.quad(stats.norm(2.08, 0.07).pdf, 1, top)[0] for top in dense.max_mass[:20]]
    np.testing.assert_allclose(np.exp(PulsarMass(2.08, 0.07).log_likelihood(dense)[:20]), expected, rtol=1e-6)


@pytest.mark.parametrize(
    "name",
    [
        "J0030_Riley2019_STPST",
        "J0030_Miller2019_3spot",
        "J0740_Salmi2024_NICERXMM",
        "J0740_Miller2021_NICERXMM",
    ],
)
def test_nicer_agrees_with_a_sum_over_its_samples(data, dense, name):
    samples = read_mass_radius(data / "observations" / f"{name}.csv")
    misses = (samples.radius_km - np.interp(samples.mass, MASSES, row) for row in dense.radius_km)
    expected = np.array([np.nansum(np.exp(-0.5 * (miss / 0.1) ** 2)) for miss in misses])
    assert_agree(mass_radius_likelihood(samples, "flat_radius").log_likelihood(dense), expected, 0.06)


@pytest.fixture(scope="module")
def gw170817(data):
    return read_mass_tidal(data / "observations" / "GW170817_GWTC1_lowspin.csv")


def test_gw170817_agrees_with_a_sum_over_its_samples(gw170817, dense):
    def mirrored(samples, masses):
        model = tidal_at(dense, masses)
        return sum(np.exp(-0.5 * ((model + sign * samples) / 60) ** 2) for sign in (1, -1))

    pairs = mirrored(gw170817.tidal_1, gw170817.mass_1) * mirrored(gw170817.tidal_2, gw170817.mass_2)
    assert_agree(mass_tidal_likelihood(gw170817, *FLAT).log_likelihood(dense), np.nansum(pairs, axis=1), 0.12)


@pytest.mark.parametrize("max_sound_speed", [np.inf, 1.1])
def test_gw170817_alone_gives_the_known_tidal_deformability(gw170817, bank, max_sound_speed):
    allowed = (bank.max_mass > 1.8) & (bank.max_sound_speed < max_sound_speed)
    weight = normalised(mass_tidal_likelihood(gw170817, *FLAT).log_likelihood(bank)[allowed])
    _, median, high = quantiles(bank.tidal_deformability[allowed, 0], weight)
    assert 150 < median < 250
    assert 450 < high < 650


@pytest.fixture(scope="module")
def star():
    return StarSamples(*np.random.default_rng(5).normal([1.9, 12], [0.1, 0.5], (2000, 2)).T, np.ones(2000))


@pytest.fixture(scope="module")
def constraints(star):
    rng = np.random.default_rng(6)
    masses = component_masses(rng.normal(1.2, 0.02, 2000), rng.uniform(0.6, 1, 2000))
    binary = BinarySamples(*masses, *rng.exponential(400, (2, 2000)), np.ones(2000))
    return (
        PulsarMass(2, 0.04),
        mass_radius_likelihood(star, "flat_radius"),
        mass_tidal_likelihood(binary, *FLAT),
    )


@given(start=st.integers(0, 39_000), count=st.integers(0, 40))
def test_a_row_does_not_depend_on_the_others(constraints, draws, start, count):
    whole, part = (solve_stars(draws[first : start + 40], curve=True) for first in (start, start + count))
    for constraint in constraints:
        assert np.array_equal(constraint.log_likelihood(whole)[count:], constraint.log_likelihood(part))


def test_no_stars_or_no_support_is_minus_infinity_and_never_nan(constraints, bank):
    nothing = solve_stars([[np.nan] * 4], curve=True)
    for constraint in constraints:
        assert constraint.log_likelihood(nothing).tolist() == [-np.inf]
        values = constraint.log_likelihood(bank)
        assert np.all(values < np.inf)
        if constraint.needs_curve:
            hopeless = (bank.max_mass < 1) | (bank.radius_km[:, 0] > 60)
            assert hopeless.any()
            assert np.all(values[hopeless & (bank.max_mass < 2.5)] == -np.inf)


def test_the_likelihood_falls_off_gradually_past_the_last_sample(star, constraints, dense):
    radius = dense.radius_km[:, np.searchsorted(MASSES, 1.9)]
    beyond = (dense.max_mass > 2.3) & (radius > star.radius_km.max() + 0.5) & (radius < 15)
    values = constraints[1].log_likelihood(dense)
    assert beyond.any()
    assert np.all((values[beyond] > -30) & (values[beyond] < values.max() - 7))


def test_weights_and_repeats_are_the_same_thing(star):
    copies = np.random.default_rng(7).integers(1, 5, len(star.mass))
    repeated = StarSamples(star.mass.repeat(copies), star.radius_km.repeat(copies), np.ones(copies.sum()))
    weighted = StarSamples(star.mass, star.radius_km, copies * 1e-30)
    tables = [mass_radius_likelihood(samples, "flat_radius").table for samples in (repeated, weighted)]
    np.testing.assert_allclose(*tables, atol=1e-9)


def test_constraints_can_be_sent_to_ranks_and_hashed(constraints, dense):
    for constraint in constraints:
        copy = pickle.loads(pickle.dumps(constraint, protocol=5))
        assert digest(copy) == digest(constraint)
        assert np.array_equal(copy.log_likelihood(dense), constraint.log_likelihood(dense))
    assert len({digest(constraint) for constraint in (*constraints, PulsarMass(2, 0.05))}) == 4
