import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.integrate import solve_ivp

from pmeos_mpi.physics.constants import DYN_PER_CM2, G_PER_CM3, SOLAR_MASS_KM
from pmeos_mpi.physics.eos_rows import polytrope_rows, repaired_rows
from pmeos_mpi.physics.eos_stars import interpolation_error_km, table_stars
from pmeos_mpi.physics.polytrope import TABLE_1
from pmeos_mpi.physics.stars import solve_stars

C2 = G_PER_CM3 / DYN_PER_CM2
stiff = st.tuples(st.floats(34.3, 34.8), st.floats(2.5, 4), st.floats(2.6, 4), st.floats(2.5, 4))


def columns(parameters=TABLE_1["SFHx"], count=2000):
    rows = polytrope_rows(parameters, count)
    return rows.pressure_dyn_cm2, rows.energy_density_g_cm3


@given(stiff)
def test_a_tabulated_polytrope_has_the_polytrope_s_stars(parameters):
    found, known = table_stars(repaired_rows(*columns(parameters))), solve_stars(parameters)
    assert_allclose(found.radius_km, known.radius_km, rtol=1e-4)
    assert_allclose(found.tidal_deformability, known.tidal_deformability, rtol=1e-3)
    assert_allclose(found.max_mass, known.max_mass, rtol=1e-4)


def with_transition(width):
    """SFHx's density raised by 1.5e14 g/cm³ over `width` in ln p, at 2e34 dyn/cm²."""
    pressure, energy = columns()
    ramp = 2e34 * np.exp(width * np.linspace(-0.5, 0.5, 5))
    outside = (pressure < ramp[0] * 0.999) | (pressure > ramp[-1] * 1.001)
    raised = (energy + 1.5e14 * (pressure > 2e34))[outside]
    inside = np.interp(ramp, pressure, energy) + np.linspace(0, 1.5e14, 5)
    return repaired_rows(np.sort([*pressure[outside], *ramp]), np.sort([*raised, *inside]))


def test_a_jump_is_the_limit_of_a_thin_ramp():
    jump, *ramps = (
        table_stars(with_transition(w), [1.4]).tidal_deformability[0, 0] for w in (0, 0.1, 0.01, 0.001)
    )
    errors = np.abs(np.array(ramps) / jump - 1)
    assert errors[0] > 5 * errors[1] > 25 * errors[2]
    assert errors[2] < 2e-5
    assert jump < 0.7 * solve_stars(TABLE_1["SFHx"], [1.4]).tidal_deformability[0, 0]


def layered_star(central, layers):
    """By the usual equations in r, with y's step at each jump added by hand (Takátsy & Kovács 2020).

    Each layer is (lowest p, ε there, dε/dp), from the inside out, in km⁻².
    """

    def slopes(r, state, foot, base, softness):
        p, m, y = state
        e, f, area = base + softness * (p - foot), 1 - 2 * m / r, 4 * np.pi * r * r
        pull = (m / r + area * p) / f
        source = (area * (5 * e + 9 * p + (e + p) * softness) - 6) / f - 4 * pull**2
        return -(e + p) * pull / r, area * e, -(y * y + y * (1 + area * (p - e)) / f + source) / r

    def edge(r, state, foot, *_):
        return state[0] - foot

    edge.terminal = True
    r, state = 1e-4, [central, 0, 2]
    for layer, outer in zip(layers, [*layers[1:], (0, 0, 0)], strict=True):
        path = solve_ivp(slopes, (r, 50), state, "DOP853", events=edge, args=layer, rtol=1e-11, atol=1e-16)
        r, (p, m, y) = path.t[-1], path.y[:, -1]
        y -= (layer[1] - outer[1] - outer[2] * (p - outer[0])) / (m / (4 * np.pi * r**3) + p)
        state = [p, m, y]
    c = m / r
    inner = (1 - 2 * c) ** 2 * (2 - y + 2 * c * (y - 1))
    below = 2 * c * (6 - 3 * y + 3 * c * (5 * y - 8)) + 3 * inner * np.log1p(-2 * c)
    below += 4 * c**3 * (13 - 11 * y + c * (3 * y - 2) + 2 * c**2 * (1 + y))
    return m / SOLAR_MASS_KM, r, 16 / 15 * inner / below


def test_a_bare_star_with_an_inner_jump_against_the_textbook_equations():
    core, shell = (4e-5, 6e-4, 1.2), (0, 3e-4, 3.0)
    low, high = np.append(0, np.geomspace(1e-8, 4e-5, 100)), np.geomspace(4e-5, 4e-3, 100)
    energy = np.append(3e-4 + 3 * low, 6e-4 + 1.2 * (high - 4e-5))
    rows = repaired_rows(np.append(low, high) / DYN_PER_CM2, energy / G_PER_CM3)
    assert "self-bound" in rows.notes[0]
    for central, layers in [(3e-5, [shell]), (1.5e-4, [core, shell])]:
        mass, radius, tidal = layered_star(central, layers)
        stars = table_stars(rows, [mass])
        assert_allclose(stars.radius_km, radius, rtol=1e-4)
        assert_allclose(stars.tidal_deformability, tidal, rtol=1e-3)


@pytest.mark.parametrize(("start", "tolerance_km"), [(1e8, 0.002), (1e12, 0.002), (1e14, 0.01)])
def test_a_missing_crust_is_put_back(start, tolerance_km):
    pressure, energy = columns()
    rows = repaired_rows(pressure[energy > start], energy[energy > start])
    assert "crust is joined" in rows.notes[0]
    assert_allclose(table_stars(rows).radius_km, solve_stars(TABLE_1["SFHx"]).radius_km, atol=tolerance_km)


def test_a_crust_replaces_uniform_matter_with_no_pressure():
    pressure, energy = columns()
    pressure, energy = pressure[energy > 2e13], energy[energy > 2e13]
    rows = repaired_rows(pressure * np.minimum(energy / 5e13 - 1, 1), energy)
    assert_allclose(table_stars(rows).radius_km, solve_stars(TABLE_1["SFHx"]).radius_km, atol=0.01)


def test_a_dip_in_pressure_is_a_jump():
    pressure, energy = columns()
    first = np.searchsorted(pressure, 1e34)
    level, dipped = pressure.copy(), pressure.copy()
    level[first : first + 9], dipped[first : first + 9] = pressure[first - 1], 0.8 * pressure[first - 1]
    rows = repaired_rows(dipped, energy)
    assert "dips in 9" in rows.notes[0]
    assert_allclose(table_stars(rows).radius_km, table_stars(repaired_rows(level, energy)).radius_km)


@pytest.mark.parametrize("count", [30, 45, 60, 100, 200])
def test_the_estimated_error_flags_the_tables_that_are_off(count):
    rows = repaired_rows(*columns(count=count))
    error = np.abs(table_stars(rows).radius_km - solve_stars(TABLE_1["SFHx"]).radius_km).max()
    estimate = interpolation_error_km(rows)
    assert estimate > 0.05 if error > 0.05 else estimate < 0.05 or count < 100
