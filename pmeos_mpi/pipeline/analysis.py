"""One job, from end to end: events → event likelihoods → stack → EoS chain → stars → summary."""

from collections.abc import Sequence
from pathlib import Path

from pmeos_mpi.arrays import Arrays
from pmeos_mpi.formats.eos import Eos
from pmeos_mpi.pipeline.blocks import Block, catalogue_blocks
from pmeos_mpi.pipeline.inputs import Inputs
from pmeos_mpi.pipeline.output import EVENT_CONTENT, is_finished, write_results, write_summary
from pmeos_mpi.pipeline.sampling import sample
from pmeos_mpi.pipeline.simulated import simulated_blocks
from pmeos_mpi.pipeline.stacking import read_events, stack_events
from pmeos_mpi.pipeline.summary import Summary, describe_method, describe_truth
from pmeos_mpi.pipeline.targets import build_target, prior_bank, true_eos
from pmeos_mpi.pipeline.workspace import Workspace
from pmeos_mpi.runtime.store import digest


def event_blocks(
    workspace: Workspace, inputs: Inputs, truth: Eos | None, keep: bool = True
) -> Sequence[Block]:
    if truth:
        return workspace.pool.on_root(lambda: simulated_blocks(inputs, truth.stars().radius_km[0], keep))
    if not inputs.catalogue:
        return []
    blocks = catalogue_blocks(workspace, inputs.catalogue, inputs.band)
    inputs.hashes[EVENT_CONTENT] = digest(read_events(workspace, blocks)["digests"])
    return blocks


def run_job(workspace: Workspace, inputs: Inputs, folder: Path, overwrite: bool) -> None:
    """Leave the job's results.h5 and summary.json in `folder`."""
    pool = workspace.pool
    # Once before the events are read, so that most refusals are quick, and once with their content known.
    pool.on_root(lambda: is_finished(folder, inputs, overwrite))
    truth = true_eos(workspace, inputs)
    blocks = event_blocks(workspace, inputs, truth)
    if not pool.on_root(lambda: is_finished(folder, inputs, overwrite)):
        stacks = stack_events(workspace, inputs, blocks)
        bank = prior_bank(workspace, inputs)
        summary: Summary = {"events": blocks[-1].stop if blocks else 0, "simulated": inputs.simulated}
        arrays: Arrays = {}
        if truth:
            summary["truth"], arrays = describe_truth(truth)
        summary["methods"] = {}
        for method in inputs.job.methods:
            posterior, found = build_target(workspace, inputs, bank, stacks, method)
            chain = sample(workspace, inputs.job, method, posterior, bank)
            summary["methods"][method], more = describe_method(
                pool, inputs, method, posterior, found, bank, chain
            )
            arrays |= more
        write_results(workspace, folder, inputs, blocks, stacks.reductions, summary, arrays)
    pool.on_root(lambda: write_summary(folder))
