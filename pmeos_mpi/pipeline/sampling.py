"""The sampling stage: run the tempered chain until it has the effective samples asked for, with checkpoints."""

import time
from dataclasses import replace
from functools import partial

import numpy as np

from pmeos_mpi.arrays import Arrays
from pmeos_mpi.errors import RunError
from pmeos_mpi.inference.annealing import anneal, log_possible_share
from pmeos_mpi.inference.chain import MIN_LENGTH, Chain, Convergence, start_state
from pmeos_mpi.inference.target import Target
from pmeos_mpi.pipeline.job import Job
from pmeos_mpi.pipeline.targets import Bank, evaluate
from pmeos_mpi.pipeline.workspace import Workspace, stage_key
from pmeos_mpi.runtime.blocks import stop_if_asked
from pmeos_mpi.runtime.pool import Pool

_SAMPLER_STREAM = 5
_MIN_WALKERS, _MIN_SNAPSHOTS = 64, 320
_ANNEALING_DRAWS, _ANNEALING_STEPS = 1536, 4
_SNAPSHOTS_A_CHECK = 8


def sample(workspace: Workspace, job: Job, name: str, posterior: Target, bank: Bank) -> Arrays:
    """The cold chain, as (snapshots, walkers, columns), with its diagnostics and the evidence."""
    ess = job.sampler.ess
    # With this many, the chain is long enough to be trusted at about the time that it has enough samples.
    walkers = job.sampler.walkers or max(_MIN_WALKERS, 2 * round(ess / MIN_LENGTH / 2))
    key = stage_key("chain", posterior, job.seed, ess, walkers)

    def run(pool: Pool) -> Arrays:
        return _run(replace(workspace, pool=pool), job, name, posterior, bank, walkers, f"{key}-checkpoint")

    return workspace.cached(key, partial(workspace.pool.in_step, run))


def _run(
    workspace: Workspace, job: Job, name: str, posterior: Target, bank: Bank, walkers: int, key: str
) -> Arrays:
    ess, pool = job.sampler.ess, workspace.pool
    evaluate_rows, prior = partial(evaluate, pool, posterior), bank.rung(posterior)

    def start() -> Arrays:
        rng = np.random.default_rng([job.seed, _SAMPLER_STREAM])
        rungs = anneal(evaluate_rows, prior, max(_ANNEALING_DRAWS, 2 * walkers), _ANNEALING_STEPS, rng)
        return start_state(rungs, walkers, rng, pool.map)

    def save() -> None:
        workspace.save(key, chain.state())

    with workspace.progress.stage(f"sampling, {name}", ess, "effective samples") as bar:
        chain = Chain(evaluate_rows, workspace.cached(key, start), max(_MIN_SNAPSHOTS, 8 * ess // walkers))
        saved, convergence = time.monotonic(), Convergence(0, np.inf, 0)
        while True:
            # Judged at fixed snapshots, so that a resumed chain ends where an unbroken one does.
            if chain.snapshots % _SNAPSHOTS_A_CHECK == 0:
                convergence = chain.convergence()
                bar.update(
                    min(convergence.progress(ess), 1) * ess, steps=chain.steps, temperatures=len(chain.betas)
                )
                if convergence.progress(ess) >= 1:
                    break
            if chain.steps >= job.sampler.max_steps:
                save()
                raise RunError(
                    f"the {name} chain has not converged in max_steps = {job.sampler.max_steps} steps: it has "
                    f"{convergence.ess:.0f} of {ess} effective samples, and is {convergence.length:.0f} of "
                    f"{MIN_LENGTH} autocorrelation times long. Raise [sampler] max_steps, and it goes on from here."
                )
            chain.advance()
            stop_if_asked(pool, save)
            if pool.agree(time.monotonic() - saved >= job.checkpoint.every_seconds):
                save()
                saved = time.monotonic()

    log_evidence, error = chain.log_evidence()
    ensemble = chain.ensemble
    found = vars(convergence) | {
        "parameters": chain.kept("parameters"),
        "values": chain.kept("values"),
        "betas": chain.betas,
        "steps": chain.steps,
        "stride": chain.stride,
        "acceptance": ensemble.acceptance_fraction.mean(axis=1),
        "jump_acceptance": ensemble.jumps_accepted / chain.steps,
        "swap_acceptance": ensemble.tswap_acceptance_fraction,
        "log_evidence": log_evidence + log_possible_share(prior),
        "log_evidence_error": error,
    }
    return {name: np.asarray(value) for name, value in found.items()}
