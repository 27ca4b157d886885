"""From a job's `[simulate]` table to blocks of simulated events."""

from dataclasses import replace

import numpy as np

from pmeos_mpi.arrays import Floats
from pmeos_mpi.errors import InputError
from pmeos_mpi.pipeline.blocks import SimulatedBlock, block_bounds
from pmeos_mpi.pipeline.inputs import Inputs
from pmeos_mpi.pipeline.job import MAX_EVENTS, SimulateSettings
from pmeos_mpi.pipeline.settings_file import place
from pmeos_mpi.simulation.mergers import Mergers, Survey, listed_mergers
from pmeos_mpi.simulation.remnants import OnCurve
from pmeos_mpi.simulation.universe import Universe

DEFAULT_EVENTS = 357  # the paper's Set C
_CURVE_STREAM = 3


def _settings(inputs: Inputs) -> SimulateSettings:
    assert inputs.job.simulate is not None
    return inputs.job.simulate


def mergers_of(inputs: Inputs) -> tuple[Survey | Mergers, int]:
    """What the events are drawn from, or the listed ones, and how many there are."""
    settings, where = _settings(inputs), place(inputs.job.file, "simulate")
    if lists := inputs.event_lists.values():
        columns = ("mass1", "mass2", "distance_mpc", "inclination", "snr")
        listed = listed_mergers(
            settings.network, *(np.concatenate([vars(e)[name] for e in lists]) for name in columns)
        )
        if (settings.events or 0) > len(listed):
            raise InputError(f"{where}: events = {settings.events}, but event_list has {len(listed)}")
        return listed, settings.events or len(listed)
    survey = Survey(
        settings.network,
        inputs.job.population.component_mass,
        settings.reach,
        settings.distance_error,
        settings.snr_threshold,
    )
    if settings.years is None:
        return survey, settings.events or DEFAULT_EVENTS
    detections = round(survey.detections(settings.merger_rate, settings.years))
    if settings.events is None and 1 <= detections <= MAX_EVENTS:
        return survey, detections
    if settings.events is None or settings.events > detections:
        wanted = f"events = {settings.events}" if settings.events else f"a job takes 1 to {MAX_EVENTS:,}"
        raise InputError(f"{where}: years = {settings.years:g} gives {detections:,} detections, but {wanted}")
    threshold = survey.threshold_for(settings.events, settings.merger_rate, settings.years)
    return replace(survey, snr_threshold=threshold), settings.events


def observing_years(inputs: Inputs) -> float:
    """How long the simulated detections would take. NaN for a catalogue or an event list."""
    if (settings := inputs.job.simulate) is None:
        return np.nan
    survey, count = mergers_of(inputs)
    return settings.years or (
        count / survey.detections(settings.merger_rate, 1) if isinstance(survey, Survey) else np.nan
    )


def simulated_blocks(inputs: Inputs, true_radius_km: Floats, keep: bool = True) -> list[SimulatedBlock]:
    """Without `keep`, nothing of the events themselves is stored."""
    settings, seed, (mergers, count) = _settings(inputs), inputs.job.seed, mergers_of(inputs)
    remnants = inputs.library or (
        OnCurve.exact(inputs.prediction, true_radius_km)
        if settings.f_peak == "exact"
        else OnCurve.drawn(inputs.prediction, true_radius_km, np.random.default_rng([seed, _CURVE_STREAM]))
    )
    universe = Universe(
        seed,
        settings.network,
        remnants,
        inputs.band,
        settings.amplitude,
        settings.silent_share,
        settings.samples or 0,
        settings.bayes_factors,
    )
    if settings.median_snr:
        universe = universe.with_median_snr(settings.median_snr, mergers)

    bounds = block_bounds(count)
    if lists := inputs.event_lists:
        prefixes = [f"{stem}_".encode() if len(lists) > 1 else b"" for stem in lists]
        names = np.concatenate(
            [prefix + each.name for prefix, each in zip(prefixes, lists.values(), strict=True)]
        )
    else:
        names = b"simulated_" + np.arange(1, bounds[-1][1] + 1).astype("S8")
    return [
        SimulatedBlock(
            start,
            min(stop, count),
            universe,
            mergers if isinstance(mergers, Survey) else mergers.take(slice(start, stop)),
            names[start:stop],
            keep,
        )
        for start, stop in bounds
    ]
