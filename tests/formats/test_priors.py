import numpy as np
import pytest

from pmeos_mpi.errors import InputError
from pmeos_mpi.formats.priors import read_radius_prior

RADII, WEIGHTS = np.linspace(10, 14, 17), np.linspace(1, 2, 17)


def prior_of(folder, header, *columns):
    np.savetxt(folder / "p.txt", np.column_stack(columns), header=header, comments="")
    return read_radius_prior(folder / "p.txt", 1.6)


@pytest.mark.parametrize("header", ["", "# Huth 2022", "radius weight", "R1.6_km weight", "# R_1.6 Weights"])
def test_a_second_column_is_the_weights(tmp_path, header):
    prior = prior_of(tmp_path, header, RADII, WEIGHTS)
    assert list(prior) == [1.6] and np.array_equal(prior[1.6], [RADII, WEIGHTS])


def test_an_eos_counts_only_for_the_masses_that_it_reaches(tmp_path):
    prior = prior_of(tmp_path, "R1.8_km R1.4_km weight", np.r_[np.nan, 0, RADII[2:]], RADII, WEIGHTS)
    assert np.array_equal(prior[1.4], [RADII, WEIGHTS])
    assert np.array_equal(prior[1.8], [RADII[2:], WEIGHTS[2:]])


@pytest.mark.parametrize(
    ("header", "columns", "message"),
    [
        ("", (RADII * 1000,), "not a radius in km"),
        ("", (np.r_[RADII, np.nan],), "line 18, column 1: 'nan' is not a finite number"),
        ("R1.2_km R1.8_km", (np.r_[np.nan, RADII[1:]], RADII), "line 2, column R1.2_km"),
        ("", (RADII, -WEIGHTS), "negative weight"),
        ("", (RADII, 0 * WEIGHTS), "with some weight"),
        ("", (RADII, WEIGHTS, WEIGHTS), "no column"),
        ("R2.0", (RADII,), "no column"),
        ("# radius mass", (RADII, WEIGHTS), "no column"),
        ("# R (km), M (Msun)", (RADII, WEIGHTS), "no column"),
        ("R1.6_km log_weight", (RADII, WEIGHTS), "plain weights"),
    ],
)
def test_a_prior_that_could_be_misread_is_refused(tmp_path, header, columns, message):
    with pytest.raises(InputError, match=message):
        prior_of(tmp_path, header, *columns)


def test_published_priors_read_as_numpy_reads_them(data):
    huth, dietrich = data / "bayestack/Huth22_R16_prior.txt", data / "bayestack/Dietrich20_R16_prior.txt"
    assert np.array_equal(read_radius_prior(huth, 1.6)[1.6], np.loadtxt(huth).T)
    assert np.array_equal(read_radius_prior(dietrich, 1.6)[1.6], [np.loadtxt(dietrich), np.ones(10_000)])
    joint = data / "observations/Dietrich2020_radii_weighted.csv"
    columns = np.loadtxt(joint, delimiter=",", skiprows=1).T
    prior = read_radius_prior(joint, 1.6)
    assert list(prior) == [1.2, 1.4, 1.6, 1.8] and np.array_equal(prior[1.4], columns[[2, 6]])
