import json
from pathlib import Path

import numpy as np
import pytest

from pmeos_mpi.errors import InputError
from pmeos_mpi.formats.priors import read_radius_prior
from pmeos_mpi.inference.target import RADII, Target
from pmeos_mpi.inference.weights import normalised, quantiles, quasi_random
from pmeos_mpi.physics.polytrope import BOX
from pmeos_mpi.pipeline.inputs import BUILT_IN_PRIORS, DATA, read_inputs
from pmeos_mpi.pipeline.job import load_job, make_job
from pmeos_mpi.pipeline.settings_file import read_settings

JOBS = Path(__file__).parents[2] / "jobs/priors"


@pytest.mark.parametrize("name", BUILT_IN_PRIORS)
def test_a_shipped_prior_is_the_posterior_of_its_job(data, name):
    """By importance sampling, where the file came from the sampler."""
    inputs = read_inputs(load_job(JOBS / f"{name}.toml"))
    target = Target(inputs.model("calibrated"), inputs.radii)
    features = target.model.features(BOX[:, 0] + np.ptp(BOX, axis=1) * quasi_random(100_000, 4, stream=7))
    features = features[np.isfinite(target.log_prior(features))]
    expected_km = quantiles(features[:, RADII], normalised(target.log_likelihood(features)))
    shipped = read_radius_prior(DATA / f"prior_{name}.csv", 1.6)
    shipped_km = [np.quantile(radius_km, [0.05, 0.5, 0.95]) for radius_km, _ in shipped.values()]
    np.testing.assert_allclose(shipped_km, expected_km, atol=0.05)

    sources = [np.hstack(each[1:]) for each in json.loads((DATA / "prior_sources.json").read_bytes())]
    for constraint in inputs.constraints:
        assert any(np.allclose(np.hstack(constraint.signature[1:]), source) for source in sources)


@pytest.mark.parametrize(("prior", "job"), [("riley", "riley"), ("Miller", "riley")])
def test_a_built_in_prior_refuses_each_observation_behind_either(data, prior, job):
    settings = read_settings(file := JOBS / f"{job}.toml") | {"radii": {"prior": prior}}
    with pytest.raises(InputError) as error:
        read_inputs(make_job(settings, file))
    assert len(error.value.args) == 3
    assert all("was made from this observation" in problem for problem in error.value.args)


def test_a_built_in_prior_takes_a_new_pulsar_but_not_the_one_that_it_holds():
    def read(mass, error):
        constraints = [{"kind": "pulsar_mass", "mass": mass, "mass_error": error}]
        return read_inputs(make_job({"radii": {"prior": "riley"}, "constraints": constraints}, Path("job")))

    assert len(read(2.01, 0.04).constraints) == 1
    with pytest.raises(InputError, match="count twice"):
        read(2.08, 0.07)
