"""The simulator, against LALSuite, closed forms, and the identities that a likelihood ratio obeys."""

import numpy as np
import pytest
from scipy.stats import kstest

from pmeos_mpi.inference.chain import autocorrelation_time
from pmeos_mpi.inference.densities import estimate_densities
from pmeos_mpi.inference.events import frequency_grid
from pmeos_mpi.physics.relation import chirp_mass
from pmeos_mpi.pipeline.simulated import mergers_of, simulated_blocks
from pmeos_mpi.simulation import postmerger
from pmeos_mpi.simulation.detectors import NETWORKS, draw_responses, inspiral_snr
from pmeos_mpi.simulation.mergers import Survey
from pmeos_mpi.simulation.remnants import FromLibrary

BAND = frequency_grid((1500, 4000))


@pytest.mark.parametrize(
    ("network", "index", "prefix"), [("A+", 0, "H1"), ("A+", 1, "L1"), ("A+", 2, "V1"), ("ET", 0, "E1")]
)
def test_detector_tensors_are_lalsuites(network, index, prefix):
    import lal

    expected = lal.cached_detector_by_prefix[prefix].response
    assert NETWORKS[network][index].tensor == pytest.approx(expected, abs=2e-3)


def test_mean_response_is_four_twenty_fifths():
    rng = np.random.default_rng(0)
    responses = draw_responses("ET+CE", rng.uniform(-1, 1, 200_000), rng)
    assert responses.mean(axis=0) == pytest.approx(0.16 * np.array([0.75, 0.75, 0.75, 1]), rel=0.01)


def test_inspiral_snr_is_lalsuites_in_the_full_noise_curve(data):
    import lal
    import lalsimulation as sim

    masses = (1.4 * lal.MSUN_SI,) * 2
    plus, _ = sim.SimInspiralChooseFDWaveform(
        *masses, *[0] * 6, 1e8 * lal.PC_SI, *[0] * 5, 0.25, 10, 1570, 10, None, sim.TaylorF2
    )
    noise = np.loadtxt(data / "noise/LIGO-T1800042-v5-aLIGO_APLUS.txt")
    asd = np.interp(0.25 * np.arange(plus.data.length), *noise.T)
    expected = np.sqrt(np.sum(np.abs(plus.data.data / asd) ** 2))
    found = inspiral_snr(
        "A+", np.array([[1.0, 0, 0]]), chirp_mass(np.array([1.4]), np.array([1.4])), np.array([100.0])
    )
    assert found == pytest.approx(expected, rel=0.02)


def test_postmerger_figures_are_the_medians_of_the_sph_table(data):
    import pandas as pd

    medians = pd.read_csv(data / "postmerger/sph_amplitudes_20Mpc_faceon.csv").median(numeric_only=True)
    found = (postmerger.PEAK_HZ, postmerger.WIDTH_HZ, postmerger.PEAK_SNR)
    assert found == pytest.approx(tuple(medians[["fpeak_hz", "fwhm_hz", "snr_aplus_peak_pm150"]]), rel=0.01)


def test_counts_follow_the_comoving_volume():
    from astropy.cosmology import Planck15

    z = np.linspace(0, 1, 2001)
    per_redshift = 4 * np.pi * Planck15.differential_comoving_volume(z).value / (1 + z) * 1e-9
    survey = Survey("CE", (1.33, 0.09), 1.0, 0.0, 1e-3)
    assert survey.detections(320, 2) == pytest.approx(640 * np.trapezoid(per_redshift, z), rel=0.005)
    drawn = survey.draw(5000, np.random.default_rng(0))
    assert (
        kstest(drawn.redshift, lambda x: np.interp(x, z, np.cumsum(per_redshift) / per_redshift.sum())).pvalue
        > 0.01
    )


def test_events_with_years_are_the_loudest_of_those_years(analyst):
    everything, count = mergers_of(analyst.inputs({"simulate": {"years": 40}}))
    loudest, _ = mergers_of(analyst.inputs({"simulate": {"years": 40, "events": 1000}}))
    snr = everything.draw(20 * count, np.random.default_rng(0)).snr
    assert np.sum(snr > loudest.snr_threshold) / 20 == pytest.approx(1000, rel=0.05)
    assert (
        kstest(snr[snr > loudest.snr_threshold], loudest.draw(4000, np.random.default_rng(1)).snr).pvalue
        > 0.01
    )


def curves(count, snr, expected_snr, f_peak_hz, rng):
    expected = np.full((count, BAND.points), expected_snr**2, np.float32)
    each = np.ones(count)
    return postmerger.log_likelihood_curves(snr * each, f_peak_hz * each, 99 * each, expected, BAND, rng)


def test_under_noise_the_likelihood_ratio_has_a_mean_of_one():
    ratio = np.exp(curves(8000, 0, 0.9, 2500, np.random.default_rng(0)))
    assert ratio.mean() == pytest.approx(1, abs=0.005)
    assert ratio.mean(axis=0) == pytest.approx(1, abs=0.03)


def test_a_signal_leaves_a_lorentzian_of_its_power():
    s2 = 8**2 / 2
    power = (curves(2000, 8, 8, 2502, np.random.default_rng(0)) + np.log1p(s2)) * (2 + 2 * s2) / s2
    # Sampling in time folds the far tails back, by under 1 % of the peak.
    assert power.mean(axis=0) == pytest.approx(2 + 64 / (1 + ((BAND.values - 2502) / 99) ** 2), abs=0.64)


def test_the_posterior_of_f_peak_is_calibrated():
    rng = np.random.default_rng(1)
    f_peak_hz = rng.uniform(1500, 4000, 3000)
    density = np.exp(curves(3000, rng.rayleigh(3 / np.sqrt(2), 3000), 3, f_peak_hz, rng).astype(float))
    cumulative = np.cumsum(density, axis=1) - density / 2
    ranks = [
        np.interp(f, BAND.values, row) for f, row in zip(f_peak_hz, cumulative, strict=True)
    ] / density.sum(axis=1)
    assert kstest(ranks, "uniform").pvalue > 0.01


def test_samples_follow_the_curve_and_are_correlated():
    log_curve = (-0.5 * ((BAND.values - 2600) / 200) ** 2)[None]
    samples = postmerger.draw_samples(log_curve, BAND, 90_000, np.random.default_rng(0))[0]
    assert kstest(samples[::15], "norm", (2600, 200)).pvalue > 0.01
    assert autocorrelation_time(samples) == pytest.approx(3, rel=0.1)
    found = estimate_densities(samples, 3000 * np.arange(31), np.ones(30, int), BAND)
    assert np.median(found.effective_samples) == pytest.approx(1000, rel=0.1)


def test_a_longer_catalogue_begins_with_a_shorter_one(analyst):
    def densities(events, seed=1):
        inputs = analyst.inputs({"seed": seed, "simulate": {"events": events}})
        blocks = simulated_blocks(inputs, np.full(4, 12.0), keep=False)
        return np.vstack([block.load(None)["density"] for block in blocks])

    np.testing.assert_array_equal(densities(50), densities(300)[:50])
    assert not np.allclose(densities(50), densities(50, seed=2))


def test_median_snr_and_silent_share(analyst):
    inputs = analyst.inputs({"simulate": {"events": 3000, "median_snr": 3, "silent_share": 0.3}})
    blocks = simulated_blocks(inputs, np.full(4, 12.0))
    snr = np.concatenate([block.observe()[1]["true_postmerger_snr"] for block in blocks])
    assert np.mean(snr == 0) == pytest.approx(0.3, abs=0.025)
    assert np.median(snr[snr > 0]) == pytest.approx(3, rel=0.03)


def test_a_library_gives_its_nearest_run_or_a_smooth_fit():
    rng = np.random.default_rng(0)
    lighter, heavier = np.sort(rng.uniform(1.1, 1.6, (2, 30)), axis=0)

    def law(mass1, mass2):
        return 500 + 2000 * chirp_mass(mass1, mass2) - 300 * (1 - mass2 / mass1)

    nearest, smooth = (FromLibrary(lighter, heavier, law(heavier, lighter), flag) for flag in (False, True))
    assert nearest.f_peak_hz(heavier + 1e-4, lighter, rng) == pytest.approx(law(heavier, lighter))
    assert smooth.f_peak_hz(heavier + 0.2, lighter, rng) == pytest.approx(law(heavier + 0.2, lighter))
