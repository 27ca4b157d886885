"""The event stage: each method's integrals of every event, stacked into one function for the whole catalogue."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from pmeos_mpi.arrays import Arrays, Floats
from pmeos_mpi.errors import InputError
from pmeos_mpi.inference import event_table, paper, shrinkage
from pmeos_mpi.inference.densities import Grid
from pmeos_mpi.inference.events import Events
from pmeos_mpi.inference.population import Population
from pmeos_mpi.physics.relation import Prediction
from pmeos_mpi.pipeline.blocks import Block
from pmeos_mpi.pipeline.inputs import Inputs
from pmeos_mpi.pipeline.reductions import Reduction, add_all, totals
from pmeos_mpi.pipeline.settings_file import place
from pmeos_mpi.pipeline.workspace import Workspace
from pmeos_mpi.runtime.store import digest

_NAMED_EVENTS = 10


@dataclass(frozen=True)
class Stacks:
    """By method. Both are empty for a job without events."""

    sums: dict[str, Arrays] = field(default_factory=dict)
    reductions: dict[str, Reduction] = field(default_factory=dict)  # which hold the events' own rows


def _reading_term(events: Events) -> Arrays:
    return shrinkage.pool_densities(events) | {"digests": np.array([digest(events)], "S")}


def _add_readings(terms: list[Arrays]) -> Arrays:
    digests = np.concatenate([term.pop("digests") for term in terms])
    return add_all(terms) | {"digests": digests}


def read_events(workspace: Workspace, blocks: Sequence[Block]) -> Arrays:
    """Read a catalogue's events. Gives the sum of their densities, and a digest of each block's content."""
    reading = Reduction("reading", _reading_term, (), ("density", "weight", "digests"), _add_readings)
    return totals(workspace, "reading", blocks, [reading])["reading"]


def _informative_term(events: Events, pooled: Floats, band: Grid) -> Arrays:
    return {"names": shrinkage.informative_names(events, pooled, band)}


def _join_names(terms: list[Arrays]) -> Arrays:
    return {"names": np.concatenate([term["names"] for term in terms])}


def _fpeak_prior(workspace: Workspace, inputs: Inputs, blocks: Sequence[Block]) -> Floats:
    """The density that the events' samples were drawn under, with a mean of 1 over the band."""
    if inputs.fpeak_prior:
        return shrinkage.floored(inputs.fpeak_prior.density[0])
    if not inputs.pooled or not (read := read_events(workspace, blocks))["weight"]:
        return np.ones(inputs.band.points)
    pooled = shrinkage.pooled_prior(read)
    check = Reduction("informative", _informative_term, (pooled, inputs.band), ("names",), _join_names)
    refuse_informative(inputs, totals(workspace, "pooled prior", blocks, [check])["informative"]["names"])
    return pooled


def refuse_informative(inputs: Inputs, names: np.ndarray) -> None:
    if len(names):
        raise InputError(
            f"{place(inputs.job.file, 'events', 'fpeak_prior')}: 'pooled' suits only weak events, and would divide "
            f"out the signal of {len(names)} of these ({', '.join(np.strings.decode(names[:5], 'utf-8'))}). "
            "Give 'uniform' or a file of samples from the prior."
        )


def _shrinkage(
    workspace: Workspace, inputs: Inputs, blocks: Sequence[Block], prior: Floats
) -> shrinkage.Shrinkage:
    if inputs.fpeak_prior:
        arguments = (inputs.fpeak_prior, inputs.band)
        weak = Reduction("weak", shrinkage.pool_weak_densities, arguments, ("density", "weight"))
        pooled = totals(workspace, "f_peak prior", blocks, [weak])["weak"]
        prior = shrinkage.refine_prior(inputs.fpeak_prior, pooled, inputs.band)
    excess = Reduction("excess", shrinkage.count_excess, (prior, inputs.band), ("counts",))
    counts = totals(workspace, "sampling noise", blocks, [excess])["excess"]["counts"]
    return shrinkage.Shrinkage(prior, shrinkage.fit_shrinkage(counts))


def _paper_term(events: Events, prior: Floats, band: Grid, polynomials: Floats) -> Arrays:
    log_likelihood = paper.event_log_likelihood(events, prior, band, polynomials)
    return {
        "event_log_likelihood": log_likelihood,
        "log_likelihood": log_likelihood.sum(axis=0, dtype=float),
    }


def _calibrated_term(
    events: Events,
    band: Grid,
    shrunk: shrinkage.Shrinkage | None,
    population: Population,
    prediction: Prediction,
    slopes: Floats,
    radii: Grid,
) -> Arrays:
    ratio, mass = event_table.noise_ratios(events, band, shrunk, population, slopes, prediction.scatter_hz)
    information = event_table.event_information(ratio, mass, prediction, radii)
    low, high = prediction.chirp_mass_range
    top = np.argsort(-information, kind="stable")[:_NAMED_EVENTS]
    return event_table.tabulate(ratio, mass) | {
        "event_information": information,
        "information": information.sum(),
        "events": np.array(len(events)),
        "outside": np.sum((mass < low) | (mass > high)),
        "top_name": events.name[top],
        "top_information": information[top],
    }


def _add_calibrated(terms: list[Arrays]) -> Arrays:
    named = {name: np.concatenate([term[name] for term in terms]) for name in ("top_name", "top_information")}
    top = np.argsort(-named["top_information"], kind="stable")[:_NAMED_EVENTS]
    counts = add_all([{name: term[name] for name in ("information", "events", "outside")} for term in terms])
    return event_table.add_tables(terms) | counts | {name: values[top] for name, values in named.items()}


def stack_events(
    workspace: Workspace, inputs: Inputs, blocks: Sequence[Block], keep_rows: bool = True
) -> Stacks:
    if not blocks:
        return Stacks()
    job, band, prediction = inputs.job, inputs.band, inputs.prediction
    prior = _fpeak_prior(workspace, inputs, blocks)
    reductions = []
    if "calibrated" in job.methods:
        sampled = inputs.catalogue.has_samples if inputs.catalogue else job.simulate and job.simulate.samples
        shrunk = _shrinkage(workspace, inputs, blocks, prior) if sampled else None
        slopes = event_table.relation_slopes(prediction)
        # The shared errors enter later, so their scale must not make these integrals stale.
        arguments = (
            band,
            shrunk,
            inputs.population,
            replace(prediction, error_scale=1),
            slopes,
            inputs.radii,
        )
        summed = ("rows", "table", "information", "events", "outside", "top_name", "top_information")
        reductions.append(
            Reduction("calibrated", _calibrated_term, arguments, summed, _add_calibrated, keep_rows)
        )
    if "paper" in job.methods:
        polynomials = paper.prediction_polynomials(inputs.fits, inputs.radii)
        reductions.append(
            Reduction(
                "paper", _paper_term, (prior, band, polynomials), ("log_likelihood",), keep_rows=keep_rows
            )
        )
    reductions = workspace.pool.on_root(lambda: reductions)  # so that mixed processors agree on the keys
    return Stacks(totals(workspace, "events", blocks, reductions), {each.name: each for each in reductions})
