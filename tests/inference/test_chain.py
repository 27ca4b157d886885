"""The tempered sampler, on targets with known answers."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import lfilter
from scipy.special import logsumexp

from pmeos_mpi.inference.annealing import Rung, anneal, log_possible_share
from pmeos_mpi.inference.chain import Chain, autocorrelation_time, start_state
from pmeos_mpi.inference.weights import quantiles, quasi_random, resample

WIDTHS = np.array([0.01, 0.02, 0.05, 0.05])


def gaussian(points, log_prior=0.0, log_likelihood=0.0):
    """A normalised peak in the unit cube, whose evidence is 1."""
    inside = np.where(((points > 0) & (points < 1)).all(axis=1), log_prior, -np.inf)
    peak = np.sum(-0.5 * ((points - 0.5) / WIDTHS) ** 2 - np.log(WIDTHS * np.sqrt(2 * np.pi)), axis=1)
    return np.c_[inside, np.where(np.isfinite(inside), peak + log_likelihood, 0)]


def half_prior(points):
    return gaussian(points, log_prior=np.where(points[:, 0] > 0.5, 0, -np.inf))


def half_likelihood(points):
    return gaussian(points, log_likelihood=np.where(points[:, 0] > 0.5, 0, -np.inf))


def two_peaks(points):
    near, far = (gaussian(points + np.array([shift, 0, 0, 0])) for shift in (0.3, -0.3))
    inside = gaussian(points)[:, 0]
    peaks = [np.where(np.isfinite(each[:, 0]), each[:, 1], -1e4) for each in (near, far)]
    return np.c_[
        inside, np.where(np.isfinite(inside), np.logaddexp(peaks[0] + np.log(0.2), peaks[1] + np.log(0.8)), 0)
    ]


def started(evaluate, seed, walkers=64, snapshots=320):
    points, rng = quasi_random(2**14, 4), np.random.default_rng(seed)
    prior = Rung(0.0, points, evaluate(points), evaluate(points)[:, 0])
    return Chain(evaluate, start_state(anneal(evaluate, prior, 1536, 4, rng), walkers, rng), snapshots), prior


def converged(chain, ess):
    while chain.snapshots % 8 or chain.convergence().progress(ess) < 1:
        chain.advance()
    return chain


@pytest.mark.parametrize(
    ("evaluate", "expected"), [(gaussian, 0), (half_prior, 0), (half_likelihood, np.log(0.5)), (two_peaks, 0)]
)
def test_evidence(evaluate, expected):
    chain, prior = started(evaluate, 1, walkers=256)
    log_evidence, error = converged(chain, 8000).log_evidence()
    print(log_evidence + log_possible_share(prior) - expected, error)
    assert log_evidence + log_possible_share(prior) == pytest.approx(expected, abs=0.05)
    assert 0.005 < error < 0.05


def test_two_peaks_get_their_shares_and_widths():
    points = converged(started(two_peaks, 2)[0], 4000).kept("parameters").reshape(-1, 4)
    near = points[:, 0] < 0.5
    assert near.mean() == pytest.approx(0.2, abs=0.025)
    assert points[~near].std(axis=0) == pytest.approx(WIDTHS, rel=0.06)


def test_errors_match_the_scatter_between_seeds(analyst, set_b):
    from pmeos_mpi.pipeline.sampling import sample

    posterior, _, bank = analyst.target({"methods": ["paper"], "events": set_b})
    log_prior = posterior.log_prior(bank.features)
    by_importance = logsumexp(log_prior + posterior.log_likelihood(bank.features)) - logsumexp(log_prior)
    chains = [
        sample(analyst.workspace, analyst.inputs({"seed": seed}).job, "paper", posterior, bank)
        for seed in range(24)
    ]
    samples = [
        np.concatenate([chain["parameters"], chain["values"][..., 2:]], axis=2).reshape(-1, 9)
        for chain in chains
    ]
    true_ess = np.vstack(samples).var(axis=0) / np.var(
        [each.mean(axis=0) for each in samples], axis=0, ddof=1
    )
    claimed, evidence = (
        np.mean([chain["ess"] for chain in chains]),
        np.array([chain["log_evidence"] for chain in chains]),
    )
    print(true_ess / claimed, evidence - by_importance, chains[0]["log_evidence_error"])
    assert np.median(true_ess) > 0.6 * claimed  # 24 seeds give a variance to 30 %
    assert evidence == pytest.approx(by_importance, abs=0.05)
    assert 0.5 < evidence.std() / np.mean([chain["log_evidence_error"] for chain in chains]) < 2


@pytest.mark.parametrize("stop", [1, 16, 27])
def test_a_restored_chain_goes_on_exactly_and_its_record_is_bounded(stop):
    rng = np.random.default_rng(0)
    points = rng.random((500, 4))
    rungs = [Rung(beta, points, gaussian(points), np.zeros(500)) for beta in (0.0, 0.01)]
    start = start_state(rungs, 16, rng)
    whole, part = Chain(gaussian, start, 16), Chain(gaussian, start, 16)
    for step in range(41):
        if step == stop:
            part = Chain(gaussian, part.state(), 16)
        whole.advance()
        part.advance()
        assert whole.snapshots <= 16
    for name, array in whole.state().items():
        np.testing.assert_array_equal(part.state()[name], array)


@pytest.mark.parametrize("memory", [0.0, 0.5, 0.9])
def test_autocorrelation_time_of_an_autoregressive_series(memory):
    series = lfilter([1], [1, -memory], np.random.default_rng(0).standard_normal(200_000))
    assert autocorrelation_time(series) == pytest.approx((1 + memory) / (1 - memory), rel=0.08)


@given(st.lists(st.floats(-20, 20), min_size=1, max_size=30), st.integers(1, 200))
def test_resampling_gives_each_row_its_share_to_within_one(log_weight, count):
    rows = resample(np.array(log_weight), count, np.random.default_rng(0))
    expected = count * np.exp(log_weight - logsumexp(log_weight))
    assert np.abs(np.bincount(rows, minlength=len(log_weight)) - expected).max() < 1 + 1e-9


@given(st.lists(st.floats(-1e3, 1e3), min_size=1, max_size=50))
def test_equal_weights_give_numpys_quantiles(values):
    expected = np.quantile(values, [0.05, 0.5, 0.95], method="hazen")
    assert quantiles(np.r_[values, np.nan]) == pytest.approx(expected, abs=1e-6)


def test_a_rows_values_do_not_depend_on_its_batch(analyst):
    """Or a chain's record would depend on when it was saved."""
    from pmeos_mpi.pipeline.targets import evaluate

    posterior, _, bank = analyst.target({"simulate": {"events": 32, "amplitude": 20}})
    rows, pool = bank.parameters[:300], analyst.workspace.pool
    parts = [evaluate(pool, posterior, part) for part in np.split(rows, np.cumsum(range(1, 24)))]
    np.testing.assert_array_equal(np.vstack(parts), evaluate(pool, posterior, rows))
