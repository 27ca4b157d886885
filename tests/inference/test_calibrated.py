"""The calibrated method, on whole catalogues whose answer is known."""

from dataclasses import replace

import numpy as np
import pytest

from pmeos_mpi.formats.event_lists import read_fpeak_library
from pmeos_mpi.formats.relation import read_simulations, relation_json
from pmeos_mpi.inference.weights import quantiles
from pmeos_mpi.physics.relation import Simulations, chirp_mass, fit_relation, mass_powers
from pmeos_mpi.simulation.remnants import FromLibrary

R16 = 2
FREQUENCY_HZ = np.linspace(1500, 4000, 501)


def peaks(f_peak_hz, width_hz):
    """ln of the likelihood ratio to noise of signals that were plainly seen."""
    return np.logaddexp(0, 30 - 0.5 * ((FREQUENCY_HZ - f_peak_hz[:, None]) / width_hz) ** 2)


@pytest.mark.parametrize(
    ("library", "left_out", "true_km"),
    [("sfhx", "SFHX", 11.98), ("sly4", "SLY4", 11.54), ("dd2", "DD2", 13.26)],
)
@pytest.mark.parametrize("form", ["curves", "samples"])
def test_holds_the_radius_of_real_simulations(
    analyst, data, tmp_path, write_catalogue, library, left_out, true_km, form
):
    table, _ = read_simulations(data / "relation/vretinaris2020_simulations.csv")
    kept = np.strings.upper(table.eos) != left_out
    assert not kept.all()
    relation = tmp_path / "relation.json"
    relation.write_text(
        relation_json(fit_relation(Simulations(*(c[kept] for c in vars(table).values()))), "")
    )

    simulated = FromLibrary(
        *read_fpeak_library(data / f"bayestack/{library}_event_parameters.csv"), smooth=False
    )
    rng = np.random.default_rng(1)
    lighter, heavier = np.sort(rng.normal(1.33, 0.09, (2, 5000)), axis=0)
    mass, covered = chirp_mass(heavier, lighter), chirp_mass(simulated.mass1, simulated.mass2)
    rows = np.flatnonzero((mass >= covered.min()) & (mass <= covered.max()))[:1000]
    f_peak_hz = rng.normal(simulated.f_peak_hz(heavier[rows], lighter[rows], rng), 10)
    measured = {"frequency_hz": FREQUENCY_HZ, "fpeak_log_likelihood": peaks(f_peak_hz, 10)}
    if form == "samples":
        measured = {"fpeak_samples": rng.normal(f_peak_hz[:, None], 10, (len(rows), 500))}
    events = write_catalogue(chirp_mass_source=mass[rows], snr=30.0, redshift=0.0, **measured)
    low, median, high = analyst.radii({"events": events, "relation": {"all": str(relation)}})[R16]
    print(f"{library}: {median:.2f} [{low:.2f}, {high:.2f}]")
    assert low < true_km < high
    assert high - low < 1


@pytest.mark.parametrize(
    "signal_free",
    [
        {"amplitude": 0, "samples": 2500, "bayes_factors": False},
        {"silent_share": 1, "median_snr": 0.5, "samples": 2500},
        {"silent_share": 1, "median_snr": 0.5, "samples": 2500, "bayes_factors": False},
        {"silent_share": 1, "median_snr": 3},
        {"silent_share": 1, "network": "ET"},
    ],
    ids=str,
)
def test_signal_free_events_return_the_prior(analyst, signal_free):
    prior, posterior = analyst.radii({}), analyst.radii({"simulate": {"events": 10_000} | signal_free})
    print(np.abs(posterior - prior)[:, 1].max(), np.ptp(posterior, axis=1) / np.ptp(prior, axis=1))
    assert posterior[:, 1] == pytest.approx(prior[:, 1], abs=0.15)
    assert np.ptp(posterior, axis=1) == pytest.approx(np.ptp(prior, axis=1), rel=0.1)


@pytest.mark.parametrize("pooled", [False, True])
def test_noise_in_a_sampled_fpeak_prior_is_not_a_signal(analyst, tmp_path, write_catalogue, pooled):
    rng = np.random.default_rng(2)

    def from_prior(*shape):
        return 1500 + 2500 * rng.beta(1.2, 1.6, shape)

    np.savetxt(tmp_path / "prior.txt", from_prior(5000))
    samples = from_prior(5000, 1000)
    events = write_catalogue(
        chirp_mass_source=rng.normal(1.157, 0.055, 5000), snr=12.0, redshift=0.0, fpeak_samples=samples
    )
    prior, posterior = (
        analyst.radii({}),
        analyst.radii(
            {"events": events | {"fpeak_prior": "pooled" if pooled else str(tmp_path / "prior.txt")}}
        ),
    )
    assert posterior[:, 1] == pytest.approx(prior[:, 1], abs=0.15)
    assert np.ptp(posterior, axis=1) == pytest.approx(np.ptp(prior, axis=1), rel=0.1)


def test_set_b_hardly_moves_the_radius(analyst, set_b):
    shift_km = (analyst.radii({"events": set_b}) - analyst.radii({}))[R16, 1]
    print(shift_km)
    assert abs(shift_km) < 0.25


@pytest.mark.parametrize("mass", [1.2, 1.6, 1.8])
def test_without_events_a_radius_prior_comes_back(analyst, data, mass):
    path = data / "observations/Dietrich2020_radii_weighted.csv"
    table = np.genfromtxt(path, delimiter=",", names=True, deletechars="")
    radius_km = np.where(
        (table[f"R{mass}_km"] > 9) & (table[f"R{mass}_km"] < 15), table[f"R{mass}_km"], np.nan
    )
    found = analyst.radii({"radii": {"prior": str(path), "prior_mass": mass}})[
        [1.2, 1.4, 1.6, 1.8].index(mass)
    ]
    print(found - quantiles(radius_km, table["weight"]))
    assert found == pytest.approx(quantiles(radius_km, table["weight"]), abs=0.05)


@pytest.mark.parametrize("redshift_error", [0.0, 0.03])
def test_either_frame_gives_the_same_posterior(analyst, write_catalogue, redshift_error):
    rng = np.random.default_rng(3)
    mass, redshift = rng.normal(1.157, 0.055, 200), rng.uniform(0.1, 0.4, 200)
    curve = analyst.inputs({}).prediction.curves(12.0)[0]
    common = {
        "redshift": redshift,
        "redshift_error": redshift_error,
        "frequency_hz": FREQUENCY_HZ,
        "fpeak_log_likelihood": peaks(rng.normal(mass_powers(mass) @ curve, 70) / (1 + redshift), 30),
    }
    source = write_catalogue("source.h5", chirp_mass_source=mass, chirp_mass_error=0.005, **common)
    detector = write_catalogue(
        "detector.h5", chirp_mass=mass * (1 + redshift), chirp_mass_error=0.005 * (1 + redshift), **common
    )
    found = analyst.radii({"events": source})
    assert found == pytest.approx(analyst.radii({"events": detector}), abs=1e-3)
    assert found[3, 0] < 12 < found[3, 2] < found[3, 0] + 0.7


def plain_log_likelihood(events, band, scatter_hz, max_redshift):
    """Σ ln ℓ_i as a function of the curve, by a direct sum over each event's redshift, mass and frequency."""
    from astropy.cosmology import Planck15
    from scipy.ndimage import gaussian_filter1d

    from pmeos_mpi.inference.event_table import SIGNAL_SHARES

    z = (np.arange(200) + 0.5) * max_redshift / 200
    log_distance, prior = (
        np.log(Planck15.luminosity_distance(z).value),
        Planck15.differential_comoving_volume(z).value,
    )
    offsets, offset_weights = np.polynomial.hermite_e.hermegauss(3)
    wide_hz = np.arange(0, 5000, band.step)
    nodes = []
    for i in range(len(events)):
        centre, fraction = events.redshift[i], events.distance_fractional_error[i]
        redshift, weight = np.array([centre]), np.ones(1)
        if fraction:
            measured = np.log(Planck15.luminosity_distance(centre).value)
            redshift, weight = z, prior / (1 + z) * np.exp(-0.5 * ((log_distance - measured) / fraction) ** 2)
        mass = np.outer(
            (1 + centre) / (1 + redshift), events.chirp_mass_source[i] + events.chirp_mass_error[i] * offsets
        )
        weight = np.outer(weight / (1 + redshift), offset_weights) * np.exp(
            -0.5 * ((mass - 1.1563) / 0.0554) ** 2
        )
        kept = weight > 1e-3 * weight.max()
        ratio = np.interp(wide_hz, band.values, events.density[i] * np.exp(events.log_bayes_factor[i]), 1, 1)
        redshift = np.broadcast_to(redshift[:, None], mass.shape)[kept]
        smoothed = [
            gaussian_filter1d(ratio, scatter_hz / (1 + each) / band.step, truncate=8) for each in redshift
        ]
        terms = mass_powers(mass[kept]) / (1 + redshift[:, None])
        nodes.append((terms, weight[kept] / weight[kept].sum(), np.array(smoothed)))

    def log_likelihood(curves):
        total = np.zeros((len(curves), len(SIGNAL_SHARES)))
        for terms, weight, smoothed in nodes:
            columns = (
                np.rint((terms @ curves.T - wide_hz[0]) / band.step).astype(int).clip(0, len(wide_hz) - 1)
            )
            total += np.log1p(
                SIGNAL_SHARES * (weight @ np.take_along_axis(smoothed, columns, 1) - 1)[:, None]
            )
        return total

    return log_likelihood


@pytest.mark.parametrize(
    "settings",
    [
        {"events": 200, "amplitude": 10},
        {"events": 100, "network": "ET+CE", "distance_error": 0.25, "silent_share": 0.33, "median_snr": 3},
    ],
    ids=["exact redshifts", "uncertain distances"],
)
def test_the_table_agrees_with_a_plain_sum_over_events(analyst, settings):
    from pmeos_mpi.inference.calibrated import integrate_curves
    from pmeos_mpi.inference.events import Events, merge_rows
    from pmeos_mpi.inference.target import with_likelihood
    from pmeos_mpi.inference.weights import normalised
    from pmeos_mpi.pipeline.analysis import event_blocks

    job = {"simulate": settings | {"max_redshift": 0.5}}
    inputs, (posterior, _, bank) = analyst.inputs(job), analyst.target(job)
    blocks = event_blocks(analyst.workspace, inputs, inputs.true_eos)
    events = Events.from_arrays(
        merge_rows([(np.arange(b.start, b.stop), b.load(analyst.workspace.store)) for b in blocks])
    )
    plain = plain_log_likelihood(events, inputs.band, inputs.prediction.scatter_hz, 0.5)
    log_likelihood = integrate_curves(plain, inputs.prediction, inputs.radii).log_likelihood
    slow = with_likelihood(posterior, inputs.prediction.weights, log_likelihood)
    expected = quantiles(
        bank.features[:, :4], normalised(slow.log_prior(bank.features) + slow.log_likelihood(bank.features))
    )
    print(np.abs(analyst.radii(job) - expected).max())
    assert np.ptp(expected[3]) < 1
    assert analyst.radii(job) == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize("error_scale", [1, 0.1])
@pytest.mark.parametrize("precision", [1, 1e-2])
def test_the_integral_over_curves_matches_a_closed_form(analyst, precision, error_scale):
    from scipy.stats import multivariate_normal

    from pmeos_mpi.inference.calibrated import ALL_SILENT_PRIOR, integrate_curves
    from pmeos_mpi.inference.event_table import SIGNAL_SHARES

    inputs = analyst.inputs({})
    prediction = replace(inputs.prediction, error_scale=error_scale)
    measured = multivariate_normal(
        prediction.curves(12.3)[0], np.diag((precision * np.array([50, 500, 5000])) ** 2)
    )

    def log_likelihood(curves):
        return np.tile(500 + measured.logpdf(curves)[:, None], len(SIGNAL_SHARES))

    found = integrate_curves(log_likelihood, prediction, inputs.radii).log_likelihood
    laws = zip(*prediction.curves(inputs.radii.values), strict=True)
    expected = (
        np.log(1 - ALL_SILENT_PRIOR)
        + 500
        + np.array([multivariate_normal(m, c + measured.cov).logpdf(measured.mean) for m, c in laws])
    )
    near = expected > expected.max() - 5
    assert found[near] == pytest.approx(expected[near], abs=0.1)


@pytest.fixture(scope="module")
def many_radii():
    """Of prior EoS, drawn densely in the part of the box that holds all with R1.8 from 11.1 to 12.7 km."""
    from pmeos_mpi import solve_stars

    low, high = np.array([[33.9, 1.4, 1, 1], [34.85, 5, 5, 3.3]])
    parameters = np.random.default_rng(0).uniform(low, high, (1_200_000, 4))
    radius_km = solve_stars(parameters, tidal=False, min_max_mass=1.8, max_sound_speed=1.1).radius_km
    return radius_km[((radius_km > 9) & (radius_km < 15)).all(axis=1)]


@pytest.mark.parametrize("error_scale", [1, 0.3, 0.1])
@pytest.mark.parametrize("amplitude", [1, 20])
def test_the_floor_matches_importance_sampling(analyst, many_radii, amplitude, error_scale):
    from pmeos_mpi.inference.radius_curves import RadiusCurve
    from pmeos_mpi.inference.weights import normalised
    from pmeos_mpi.pipeline.summary import floor_width_km

    job = {"simulate": {"events": 64, "amplitude": amplitude}, "relation": {"error_scale": error_scale}}
    inputs, (posterior, found, bank) = analyst.inputs(job), analyst.target(job)
    floor = RadiusCurve.refined(inputs.radii, found["log_floor"])
    expected = np.ptp(
        quantiles(many_radii, normalised(floor(many_radii @ inputs.prediction.weights))), axis=1
    )
    print(expected, floor_width_km(inputs, posterior, found, bank) / expected)
    assert floor.quantiles()[1] == pytest.approx(11.95, abs=0.25)
    assert floor_width_km(inputs, posterior, found, bank) == pytest.approx(expected, rel=0.1)
