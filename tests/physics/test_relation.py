import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

from pmeos_mpi.cli.main import app
from pmeos_mpi.errors import InputError
from pmeos_mpi.formats.relation import built_in_relation, read_coefficient_draws, read_relation
from pmeos_mpi.physics import cosmology
from pmeos_mpi.physics.relation import MASSES, Simulations, fit_relation, mass_powers


def eq_5(b, mass, radius):
    return 1000 * (
        b[0]
        + b[1] * mass
        + b[2] * mass**2
        + b[3] * radius * mass
        + b[4] * radius * mass**2
        + b[5] * radius**2 * mass
    )


def test_the_built_in_fit_is_the_reference_one(reference):
    expected = json.loads((reference / "relation_fit.json").read_text())["fits"]
    for mass, fit in zip(MASSES, built_in_relation().fits, strict=True):
        assert fit.mean == pytest.approx(expected[str(mass)]["mean"], rel=1e-6)
        assert fit.covariance == pytest.approx(np.array(expected[str(mass)]["covariance"]), rel=1e-6)


def test_the_built_in_fit_is_what_the_command_writes(data, tmp_path):
    table = str(data / "relation/vretinaris2020_simulations.csv")
    printed = CliRunner().invoke(app, ["fit-relation", table, "--out", str(tmp_path / "fit.json")])
    assert "89 simulations" in printed.stderr
    found, shipped = read_relation(tmp_path / "fit.json").prediction, built_in_relation().prediction
    assert found.scatter_hz == pytest.approx(shipped.scatter_hz)
    for ours, theirs in zip(found.curves([10, 12, 14]), shipped.curves([10, 12, 14]), strict=True):
        assert ours == pytest.approx(theirs, rel=1e-6)


@given(st.floats(0.8, 1.6), st.floats(9, 15))
def test_a_curve_is_eq_5(mass, radius):
    fit = built_in_relation().fits[2]
    assert mass_powers(mass) @ fit.curves(radius)[0] == pytest.approx(eq_5(fit.mean, mass, radius))


def test_leaving_one_out_recovers_known_errors():
    rng, b = np.random.default_rng(0), built_in_relation().fits[2].mean
    eos = np.repeat(np.arange(80), 12)
    radius_km = (rng.uniform(11, 14, (80, 1)) + rng.normal(0, 0.4, (80, 4)))[eos]
    mass = rng.uniform(1.0, 1.4, len(eos))
    f_peak_hz = eq_5(b, mass, radius_km[:, 1]) + rng.normal(0, 60, 80)[eos] + rng.normal(0, 25, len(eos))
    prediction = fit_relation(Simulations(eos.astype(str), mass, f_peak_hz, radius_km)).prediction
    assert prediction.weights[1] > 0.8
    assert prediction.scatter_hz == pytest.approx(25, rel=0.15)
    assert prediction.offset_sizes[0] == pytest.approx(60, rel=0.2)


def test_bayestacks_draws_agree_with_the_built_in_fit(data):
    draws = read_coefficient_draws(data / "bayestack/sampled_empirical_relation_coefficients.tab")
    assert draws.curves(12.0)[0][0] == pytest.approx(built_in_relation().fits[2].curves(12.0)[0][0], abs=10)


@pytest.mark.parametrize(
    "text", ["", "[]", '{"fits": {}}', '{"fits": {"1.2": {"mean": [1], "covariance": 2}}}']
)
def test_a_broken_relation_file_is_named(tmp_path, text):
    (tmp_path / "fit.json").write_text(text)
    with pytest.raises(InputError, match=r"fit\.json: not a relation"):
        read_relation(tmp_path / "fit.json")


@given(st.floats(1e-4, 20))
def test_cosmology_is_planck15(redshift):
    from astropy.cosmology import Planck15

    distance_mpc = Planck15.luminosity_distance(redshift).value
    assert cosmology.luminosity_distance_mpc(redshift) == pytest.approx(distance_mpc, rel=1e-5)
    assert cosmology.redshift_at(distance_mpc) == pytest.approx(redshift, rel=1e-5)
    volume = 4 * np.pi * Planck15.differential_comoving_volume(redshift).value
    assert cosmology.comoving_volume_per_redshift(redshift) == pytest.approx(volume, rel=1e-4)
