import itertools
import json
from dataclasses import astuple

import pytest

from pmeos_mpi.formats.observations import read_mass_radius, read_mass_tidal
from pmeos_mpi.inference.constraints import PulsarMass
from pmeos_mpi.inference.observations import BinarySamples
from pmeos_mpi.inference.signatures import same_observation


@pytest.fixture(scope="module")
def observed(data):
    folder = data / "observations"
    stars = {path.stem: read_mass_radius(path) for path in sorted(folder.glob("J*.csv"))}
    return {**stars, "GW170817": read_mass_tidal(folder / "GW170817_GWTC1_lowspin.csv")}


def test_a_thinned_and_rounded_copy_is_recognised_after_json(observed):
    for samples in observed.values():
        stored = json.loads(json.dumps(samples.signature, allow_nan=False))
        for rows in [slice(None), slice(500), *(slice(start, None, 70) for start in range(70))]:
            copy = type(samples)(*(column[rows].round(3) for column in vars(samples).values()))
            assert same_observation(stored, copy.signature)
            assert same_observation(copy.signature, stored)


def test_different_files_are_told_apart(observed):
    assert len(observed) == 5
    for one, other in itertools.combinations(observed.values(), 2):
        assert not same_observation(one.signature, other.signature)


@pytest.mark.parametrize(("factor", "same"), [(1.002, True), (1.03, False)])
def test_a_merger_is_recognised_under_another_redshift(observed, factor, same):
    m1, m2, *rest = astuple(observed["GW170817"])
    moved = BinarySamples(m1 * factor, m2 * factor, *rest)
    assert same_observation(moved.signature, observed["GW170817"].signature) is same


def test_a_radio_mass_matches_only_the_samples_that_hold_it(observed):
    j0740, j0348 = PulsarMass(2.08, 0.07).signature, PulsarMass(2.01, 0.04).signature
    for name, samples in observed.items():
        assert same_observation(j0740, samples.signature) is name.startswith("J0740")
        assert not same_observation(j0348, samples.signature)


def test_pulsar_masses():
    one = PulsarMass(2.08, 0.07).signature
    assert same_observation(one, PulsarMass(2.072, 0.066).signature)
    assert not same_observation(one, PulsarMass(2.01, 0.07).signature)
    assert not same_observation(one, PulsarMass(2.08, 0.02).signature)
