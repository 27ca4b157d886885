"""One cell of a study, reduced to a few numbers for each method and radius."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from pmeos_mpi.arrays import Arrays, Floats
from pmeos_mpi.formats.results import load
from pmeos_mpi.inference.target import RADII
from pmeos_mpi.inference.tempering import DERIVED, LOG_LIKELIHOOD
from pmeos_mpi.inference.weights import effective_size, normalised, quantiles
from pmeos_mpi.physics.relation import MASSES
from pmeos_mpi.pipeline.analysis import event_blocks, run_job
from pmeos_mpi.pipeline.inputs import Inputs
from pmeos_mpi.pipeline.simulated import observing_years
from pmeos_mpi.pipeline.stacking import stack_events
from pmeos_mpi.pipeline.summary import floor_width_km, prior_quantiles
from pmeos_mpi.pipeline.targets import build_target, posterior_draws, prior_bank, true_eos
from pmeos_mpi.pipeline.workspace import Workspace
from pmeos_mpi.runtime.store import Store


def _rows(
    method: str, radius_km: Floats, weight: Floats, truth_km: Floats, **columns: Floats | float
) -> Arrays:
    low, median, high = quantiles(radius_km, weight).T
    rank = weight @ (1 + np.sign(truth_km - radius_km)) / (2 * weight.sum())
    found = {"method": np.bytes_(method), "mass": np.array(MASSES), "truth_km": truth_km, "truth_rank": rank}
    found |= {"low_km": low, "median_km": median, "high_km": high} | columns
    return {name: np.broadcast_to(values, len(MASSES)) for name, values in found.items()}


def _joined(inputs: Inputs, events: int, parts: list[Arrays]) -> Arrays:
    rows = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    count = len(rows["mass"])
    return rows | {"events": np.full(count, events), "years": np.full(count, observing_years(inputs))}


def sampled_cell(workspace: Workspace, inputs: Inputs, folder: Path, overwrite: bool) -> Arrays:
    """A whole run, whose results stay in `folder`."""
    run_job(workspace, inputs, folder, overwrite)
    return workspace.pool.on_root(partial(_rows_of_result, inputs, folder))


def _rows_of_result(inputs: Inputs, folder: Path) -> Arrays:
    result, unknown = load(folder), dict.fromkeys(MASSES, np.nan)

    def column(by_mass: dict) -> Floats:
        return np.array(list(by_mass.values()), float)

    truth_km = column(result.summary.get("truth", {}).get("radius_km", unknown))
    parts = []
    for method, summary in result.summary["methods"].items():
        radius_km = result.read(f"{method}/posterior/radius_km")
        columns = {
            "prior_width_km": np.ptp(column(summary["prior_radius_km"]), axis=1),
            "floor_width_km": column(summary.get("diagnostics", {}).get("relation_floor_km", unknown)),
            "information_nats": summary["information_nats"],
            "ess": float(summary["ess"]),
        }
        parts.append(_rows(method, radius_km, np.ones(len(radius_km)), truth_km, **columns))
    return _joined(inputs, result.summary["events"], parts)


def reweighted_cell(workspace: Workspace, inputs: Inputs, scratch: Store) -> Arrays:
    """With no chain. The events' stages go to `scratch`."""
    bank = prior_bank(workspace, inputs)
    truth = true_eos(workspace, inputs, bank)
    truth_km = truth.stars().radius_km[0] if truth else np.full(len(MASSES), np.nan)
    workspace = replace(workspace, store=scratch)
    # Samples take two passes, so it pays to keep them; curves are quicker to simulate again than to store.
    blocks = event_blocks(
        workspace, inputs, truth, keep=bool(inputs.job.simulate and inputs.job.simulate.samples)
    )
    stacks = stack_events(workspace, inputs, blocks, keep_rows=False)
    parts = []
    for method in inputs.job.methods:
        posterior, found = build_target(workspace, inputs, bank, stacks, method)
        last = posterior_draws(workspace.pool, method, posterior, bank, inputs.job.seed)
        weight = normalised(last.log_weight)
        columns = {
            "prior_width_km": np.ptp(prior_quantiles(inputs, method, posterior, bank), axis=1),
            "floor_width_km": floor_width_km(inputs, posterior, found, bank)
            if "log_floor" in found
            else np.nan,
            "information_nats": max(weight @ last.values[:, LOG_LIKELIHOOD] - last.log_evidence, 0.0),
            "ess": np.rint(effective_size(last.log_weight)),
        }
        parts.append(_rows(method, last.values[:, DERIVED][:, RADII], weight, truth_km, **columns))
    return _joined(inputs, blocks[-1].stop if blocks else 0, parts)
