"""The paper method, against BAYESTACK's own numbers, a direct integral, and importance sampling."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.stats import gaussian_kde, norm

from pmeos_mpi.inference.densities import Grid
from pmeos_mpi.inference.events import frequency_grid, reduce_events
from pmeos_mpi.inference.measurements import Measurements
from pmeos_mpi.inference.paper import event_log_likelihood, prediction_polynomials


def test_set_b_matches_bayestack(analyst, data, reference, set_b):
    draws = str(data / "bayestack/sampled_empirical_relation_coefficients.tab")
    result = analyst.run(
        {"methods": ["paper"], "events": set_b, "relation": {"1.6": draws}, "sampler": {"ess": 10}}
    )
    expected = pd.read_csv(reference / "set_b_bayestack_r1.6.csv", index_col="name").loc[
        result.events()["name"]
    ]
    difference = result.read("paper/event_log_likelihood")[:, 2] - expected.to_numpy()
    print(np.ptp(difference, axis=1).max() / 2, np.ptp(difference.sum(axis=0)) / 2)
    assert result.read("paper/radius_km") == pytest.approx(np.linspace(9, 15, 200))
    assert np.abs(difference - difference.mean(axis=1, keepdims=True)).max() < 0.005
    assert np.abs(difference.sum(axis=0) - difference.sum(axis=0).mean()).max() < 0.02


@pytest.mark.parametrize("prior", ["uniform", "Dietrich2020"])
@pytest.mark.parametrize("events", ["no events", "set_b"])
def test_posteriors_match_importance_sampling(analyst, data, reference, set_b, events, prior):
    expected = json.loads((reference / "paper_method_posteriors.json").read_text())[f"{events}, {prior}"]
    job = {"methods": ["paper"], "sampler": {"ess": 10_000}} | (
        {"events": set_b} if events == "set_b" else {}
    )
    if prior != "uniform":
        job["radii"] = {"prior": str(data / "observations/Dietrich2020_radii_weighted.csv")}
    found = analyst.run(job).summary["methods"]["paper"]
    assert found["ess"] >= 10_000
    for name, tolerance in (("stacked_radius_km", 0.02), ("radius_km", 0.1)):
        ours, theirs = (np.array(list(each[name].values())) for each in (found, expected))
        print(name, np.abs(ours - theirs).max())
        assert ours == pytest.approx(theirs, abs=tolerance)
    assert found["max_mass"] == pytest.approx(expected["max_mass"], abs=0.04)


@pytest.mark.parametrize(
    ("width_hz", "mass_error", "redshift", "floor"),
    [
        (600, 0.01, 0.0, 300),
        (30, 0.002, 0.0, 300),
        (30, 0.03, 0.2, 300),
        (100, 0.1, 0.05, 300),
        (40, 0.016, 0, 0),
    ],
)
def test_eq_7_matches_a_direct_integral(analyst, width_hz, mass_error, redshift, floor):
    """Loud events and wide chirp masses, which Set B lacks."""
    rng, band, radii = np.random.default_rng(0), frequency_grid((1500, 4000)), Grid(10, 14, 17)
    samples_hz = np.r_[rng.normal(2800, width_hz, 3000), rng.uniform(1500, 4000, floor)]
    samples_hz = rng.permutation(samples_hz[(samples_hz > 1500) & (samples_hz < 4000)])
    one = np.ones(1)
    measured = Measurements(
        *(
            np.array([b"a"]),
            1.2 * one,
            mass_error * one,
            one < 0,
            redshift * one,
            0 * one,
            0 * one,
            np.nan * one,
        ),
        *(samples_hz, np.array([0, len(samples_hz)]), np.array([1]), np.empty((0, band.points))),
    )
    fit = analyst.inputs({}).fits[2]
    polynomials = prediction_polynomials((fit,), radii)
    found = event_log_likelihood(reduce_events(measured, band), np.ones(band.points), band, polynomials)[0, 0]

    kernel, f_hz = gaussian_kde(samples_hz, 0.15), np.linspace(1500, 4000, 2501)
    ratio = 2500 * (kernel(f_hz) + kernel(3000 - f_hz) + kernel(8000 - f_hz))
    mass = 1.2 + mass_error * np.linspace(-6, 6, 601)
    weight = norm.pdf(mass, 1.2, mass_error) * norm.pdf(mass, 1.33, 0.09)
    deviates = norm.ppf((np.arange(2000) + 0.5) / 2000)
    for radius, log_likelihood in zip(radii.values, found, strict=True):
        terms = np.c_[mass**0, mass, mass**2, radius * mass, radius * mass**2, radius**2 * mass]
        spread = np.sqrt(np.einsum("ni,ij,nj->n", terms, fit.covariance, terms))
        predicted_hz = 1000 * (terms @ fit.mean + np.outer(deviates, spread)) / (1 + redshift)
        expected = np.average(np.interp(predicted_hz, f_hz, ratio, 1, 1).mean(axis=0), weights=weight)
        if expected > 1e-3:
            assert log_likelihood == pytest.approx(np.log(expected), abs=max(0.02, -0.01 * np.log(expected)))
        else:  # beyond the reach of 2,000 draws
            assert log_likelihood < np.log(1e-3)


def test_stacks_far_narrower_than_the_grid_are_resolved_and_sampled(analyst):
    """Four stacks 0.003 km wide, which no EoS can meet all at once."""
    from pmeos_mpi.inference.target import paper_target
    from pmeos_mpi.pipeline.sampling import sample
    from pmeos_mpi.pipeline.summary import stacked_posteriors

    inputs, bank = analyst.inputs({}), analyst.target({})[2]
    centres_km = np.array([[12.301], [12.213], [12.262], [11.807]])
    stacks = -0.5 * ((inputs.radii.values - centres_km) / 0.003) ** 2
    posterior = paper_target(inputs.model("paper"), inputs.radii, {}, stacks)
    for curve, centre_km in zip(stacked_posteriors(inputs, posterior)[1], centres_km, strict=True):
        assert curve.quantiles() == pytest.approx(norm.ppf([0.05, 0.5, 0.95], centre_km, 0.003), abs=1e-4)

    chains = [
        sample(
            analyst.workspace,
            analyst.inputs({"seed": seed, "sampler": {"ess": 500}}).job,
            "paper",
            posterior,
            bank,
        )
        for seed in (1, 2)
    ]
    first, second = (chain["values"][..., 2:6].reshape(-1, 4) for chain in chains)
    assert first.std(axis=0).max() < 0.0035
    assert first.mean(axis=0) == pytest.approx(second.mean(axis=0), abs=0.001)
