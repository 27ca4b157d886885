import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from pmeos_mpi.errors import InputError
from pmeos_mpi.physics.polytrope import BOX, PARAMETERS, TABLE_1
from pmeos_mpi.physics.stars import MASSES, solve_stars
from tests.physics.stars_oracle import solve as oracle

in_box = st.tuples(*(st.floats(low, high) for low, high in BOX))


def draws(count, seed):
    return np.random.default_rng(seed).uniform(*BOX.T, (count, 4))


def flat(stars):
    return np.column_stack(
        [stars.radius_km, stars.tidal_deformability, stars.max_mass, stars.max_sound_speed]
    )


def assert_accurate(stars, radius, tidal, max_mass):
    assert_array_equal(np.isnan(stars.radius_km), np.isnan(radius))
    heavy = max_mass >= 1.8
    assert heavy.sum() > len(heavy) / 2
    assert_allclose(stars.radius_km[heavy], radius[heavy], rtol=1e-4)
    assert_allclose(stars.tidal_deformability[heavy], tidal[heavy], rtol=1e-3)
    assert_allclose(stars.max_mass[heavy], max_mass[heavy], rtol=1e-3)


@pytest.fixture(scope="module")
def stored(reference):
    table = pd.read_csv(reference / "tov.csv")
    radius, tidal = (table[[f"{name}_{mass}" for mass in MASSES]].to_numpy() for name in ("r", "lambda"))
    return (
        table[list(PARAMETERS)].to_numpy(),
        (radius, tidal, table.m_max.to_numpy()),
        table.cs_max.to_numpy(),
    )


def test_stored_stars(stored):
    parameters, expected, sound_speed = stored
    stars = solve_stars(parameters)
    assert_accurate(stars, *expected)
    assert_allclose(stars.max_mass, expected[2], rtol=1e-3)
    assert_allclose(stars.max_sound_speed, sound_speed, rtol=1e-3)


def test_the_oracle_gives_the_stored_stars(stored):
    parameters, expected, _ = stored
    for found, known in zip(oracle(parameters[:6]), expected, strict=True):
        assert_allclose(found, known[:6], rtol=1e-6)


def test_fresh_draws_and_hard_ones_against_the_oracle():
    hard = [
        [34.416, 1.4, 2.599, 3.487],  # the radius halves between two of the masses
        [34.745, 3.841, 1.128, 4.034],  # the mass nearly stalls
        [34.69103, 4.64382, 1.12505, 3.19585],  # 1.8 M☉ is close to the maximum
        [34.9, 3.5, 1.0001, 4.5],  # 1 / (Γ − 1) is huge
    ]
    parameters = np.vstack([hard, draws(80, seed=31)])
    parameters = parameters[np.isfinite(solve_stars(parameters).max_mass)]
    assert_accurate(solve_stars(parameters), *oracle(parameters))


def test_many_draws_all_give_sane_stars():
    parameters = draws(200_000, seed=5)
    stars = solve_stars(parameters)
    reached = stars.max_mass[:, np.newaxis] >= MASSES
    assert reached.mean() > 0.7
    assert_array_equal(np.isfinite(stars.radius_km), reached)
    assert_array_equal(stars.tidal_deformability > 0, reached)
    assert (stars.radius_km > 2.25 * 1.4766 * np.array(MASSES))[reached].all()  # Buchdahl's bound


@given(st.lists(in_box, min_size=2, max_size=20), st.booleans(), st.sampled_from([0.0, 1.8]))
def test_a_row_does_not_depend_on_the_others(rows, tidal, min_max_mass):
    def solve(parameters):
        return flat(solve_stars(parameters, tidal=tidal, min_max_mass=min_max_mass))

    assert_array_equal(solve(rows), np.vstack([solve(row) for row in rows]))


def test_blocks_are_joined_in_order():
    parameters = draws(5000, seed=6)
    whole, tail = solve_stars(parameters, curve=True), solve_stars(parameters[4000:], curve=True)
    assert_array_equal(flat(whole)[4000:], flat(tail))
    assert_array_equal(whole.curve.radius_km[4000:], tail.curve.radius_km)


def test_limits_exclude_exactly_the_eos_that_fail_them():
    parameters = draws(20_000, seed=7)
    free = solve_stars(parameters)
    limited = solve_stars(parameters, tidal=False, min_max_mass=1.8, max_sound_speed=1.1)
    passes = (free.max_mass >= 1.8) & (free.max_sound_speed <= 1.1)
    assert 0.2 < passes.mean() < 0.5
    assert_allclose(limited.radius_km, np.where(passes[:, np.newaxis], free.radius_km, np.nan), rtol=1e-6)
    assert_array_equal((limited.max_mass >= 1.8) & (limited.max_sound_speed <= 1.1), passes)
    assert np.isnan(limited.tidal_deformability).all()


@pytest.mark.parametrize("parameters", TABLE_1.values())
def test_the_curve_holds_the_same_stars(parameters):
    stars = solve_stars(parameters, curve=True)
    mass = stars.curve.mass[0]
    assert_allclose(mass[[0, -1]], [0.9, stars.max_mass[0]])
    exact = solve_stars(parameters, mass[:-1])
    assert_allclose(stars.curve.radius_km[:, :-1], exact.radius_km, rtol=1e-3)
    assert_allclose(stars.curve.log_tidal[:, :-1], np.log(exact.tidal_deformability), atol=1e-2)
    assert 0 < stars.curve.radius_km[0, -1] < stars.curve.radius_km[0, -2]


@given(st.lists(st.tuples(*[st.floats() | st.floats(0, 40)] * 4), min_size=1, max_size=30))
def test_any_numbers_end_without_a_crash(rows):
    assert not (solve_stars(rows, curve=True).radius_km <= 0).any()


@pytest.mark.parametrize("row", [[33.0, 1.4, 3, 3], [34.4, 1.2, 3, 3], [34.4, 3, -1, 3], [np.nan, 3, 3, 3]])
def test_no_eos_is_nan(row):
    assert np.isnan(flat(solve_stars(row))).all()


def test_no_rows():
    assert solve_stars(np.empty((0, 4))).radius_km.shape == (0, 4)


@pytest.mark.parametrize(
    ("parameters", "masses", "cause"),
    [([34.4, 3, 3], MASSES, "shape"), ("SLy4", MASSES, "not an array"), (TABLE_1["SLy4"], [0], "positive")],
)
def test_bad_arguments(parameters, masses, cause):
    with pytest.raises(InputError, match=cause):
        solve_stars(parameters, masses)
