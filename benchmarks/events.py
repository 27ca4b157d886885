"""The event integrals beside BAYESTACK's, on one core: CPU time from samples in memory to four radii.

    python benchmarks/events.py PATH_OF_BAYESTACK_CHECKOUT

Needs PMEOS_DATA for Set B, and BAYESTACK's own imports: pip install pesummary mplcyberpunk tabulate
"""

import os
import sys
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path

import numpy as np
from scipy import stats
from timing import one_core, seconds

from pmeos_mpi.arrays import Floats
from pmeos_mpi.formats.relation import read_coefficient_draws
from pmeos_mpi.inference import event_table, paper, shrinkage
from pmeos_mpi.inference.events import reduce_events
from pmeos_mpi.inference.measurements import Measurements
from pmeos_mpi.pipeline.inputs import Inputs, read_inputs
from pmeos_mpi.pipeline.job import make_job
from pmeos_mpi.pipeline.simulated import simulated_blocks

DATA = Path(os.environ["PMEOS_DATA"])
DRAWS = DATA / "bayestack/sampled_empirical_relation_coefficients.tab"
PEER_EVENTS = 3
WIDE_MASS_ERROR = 0.04  # ten times GW170817's
SIMULATED = {
    "simulated A+, 4,000 samples": {"samples": 4000},
    "simulated loud A+, 4,000 samples": {"samples": 4000, "median_snr": 5},
    "simulated ET, curves": {"network": "ET"},
    "simulated ET+CE, 25 % distance errors": {
        "network": "ET+CE",
        "max_redshift": 0.5,
        "distance_error": 0.25,
        "median_snr": 3,
    },
}


def by_paper(inputs: Inputs, measured: Measurements, polynomials: Floats) -> Floats:
    events = reduce_events(measured, inputs.band)
    return paper.event_log_likelihood(events, np.ones(inputs.band.points), inputs.band, polynomials)


def by_calibrated(inputs: Inputs, measured: Measurements, slopes: Floats) -> None:
    band, prediction, prior = inputs.band, inputs.prediction, np.ones(inputs.band.points)
    events, shrunk = reduce_events(measured, band), None
    if events.sampled.any():
        shrunk = shrinkage.Shrinkage(
            prior, shrinkage.fit_shrinkage(shrinkage.count_excess(events, prior, band)["counts"])
        )
    ratio, mass = event_table.noise_ratios(
        events, band, shrunk, inputs.population, slopes, prediction.scatter_hz
    )
    event_table.event_information(ratio, mass, prediction, inputs.radii)
    event_table.tabulate(ratio, mass)


def bayestack(checkout: str, inputs: Inputs, measured: Measurements) -> tuple[float, Floats]:
    """Seconds an event, and ln L of R1.6. It has coefficient draws for that radius alone, so it runs four times."""
    sys.path.insert(0, str(Path(checkout, "hbpm_utils")))
    sys.modules["pesummary.core.plots.bounded_1d_kde"] = import_module("pesummary.utils.bounded_1d_kde")
    peer, draws, masses = (
        import_module("hbpm_utils"),
        np.loadtxt(DRAWS, skiprows=1),
        np.linspace(0.8, 1.8, 200),
    )
    chains, found = np.split(measured.samples_hz / 1000, measured.sample_offsets[1:-1]), []

    def work() -> None:
        for event in range(PEER_EVENTS):
            posterior = peer.Posterior_f(chains[event], "Reflection", fmin=1.5, fmax=4)
            mass = stats.norm(measured.chirp_mass[event], measured.chirp_mass_error[event])
            laws = (stats.uniform(1.5, 2.5), stats.uniform(0.8, 1.0), stats.norm(*paper.CHIRP_MASS_LAW))
            for _ in range(4):
                values = peer.single_event_likelihood(
                    inputs.radii.values, masses, mass, posterior, *laws, bootstrap=draws
                )
            found.append(np.log(values))

    return seconds(work, 1) / PEER_EVENTS, np.array(found)


def main(checkout: str) -> None:
    one_core()
    events = {"catalogue": str(DATA / "set_b/events.csv"), "fpeak_prior": "uniform", "redshift": "none"}
    inputs = read_inputs(make_job({"events": events}, Path("job")))
    assert inputs.catalogue
    set_b = inputs.catalogue.rows(0, len(inputs.catalogue)).read(inputs.band.values)
    peer_seconds, expected = bayestack(checkout, inputs, set_b)
    same_draws = paper.prediction_polynomials((read_coefficient_draws(DRAWS),), inputs.radii)
    difference = by_paper(inputs, set_b, same_draws)[:PEER_EVENTS, 0] - expected
    worst = np.ptp(difference, axis=1).max() / 2
    print(f"BAYESTACK, Set B: {peer_seconds:.2f} s an event; our ln L differs by {worst:.4f}")

    cases = {"Set B": (inputs, set_b)}
    for name, settings in SIMULATED.items():
        inputs = read_inputs(make_job({"seed": 2024, "simulate": settings | {"events": 4000}}, Path("job")))
        cases[name] = inputs, simulated_blocks(inputs, np.full(4, 12.5))[-1].observe()[0]
    for name in ("Set B", "simulated loud A+, 4,000 samples"):
        inputs, measured = cases[name]
        wide = replace(measured, chirp_mass_error=np.full(len(measured.name), WIDE_MASS_ERROR))
        cases[f"{name}, ℳ ± {WIDE_MASS_ERROR}"] = inputs, wide
    for name, (inputs, measured) in cases.items():
        polynomials = paper.prediction_polynomials(inputs.fits, inputs.radii)
        slopes = event_table.relation_slopes(inputs.prediction)
        for method, work, table in (("paper", by_paper, polynomials), ("calibrated", by_calibrated, slopes)):
            ours = seconds(partial(work, inputs, measured, table), 5) / len(measured.name)
            print(f"{name:<46}{method:<12}{ours * 1e6:6.0f} µs an event: {peer_seconds / ours:9,.0f}×")


if __name__ == "__main__":
    main(*sys.argv[1:])
