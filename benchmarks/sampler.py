"""The sampler: the cost of a step, and effective samples a second beside stock ptemcee on schwimmbad's MPIPool.

python benchmarks/sampler.py                   a step, against the events and constraints (needs PMEOS_DATA)
mpiexec -n 2 python benchmarks/sampler.py      beside the peer, on the same target, ladder and star solver
"""

import time
import tomllib
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from timing import one_core, seconds

from pmeos_mpi.arrays import Floats
from pmeos_mpi.inference.annealing import anneal
from pmeos_mpi.inference.chain import Chain, autocorrelation_time, start_state
from pmeos_mpi.inference.target import Target
from pmeos_mpi.pipeline.analysis import event_blocks
from pmeos_mpi.pipeline.inputs import read_inputs
from pmeos_mpi.pipeline.job import make_job
from pmeos_mpi.pipeline.sampling import sample
from pmeos_mpi.pipeline.stacking import stack_events
from pmeos_mpi.pipeline.targets import Bank, build_target, evaluate, prior_bank
from pmeos_mpi.pipeline.workspace import Workspace
from pmeos_mpi.runtime.pool import Pool, open_pool
from pmeos_mpi.runtime.store import Store

WALKERS, STEPS, PEER_STEPS = 64, 8, 2500
LOUD = {"simulate": {"events": 100, "amplitude": 20}}
ALONE = Workspace.quiet(Store(None))


def target_of(settings: dict[str, Any]) -> tuple[Target, Bank]:
    inputs = read_inputs(make_job(settings, Path("job")))
    stacks = stack_events(
        ALONE, inputs, event_blocks(ALONE, inputs, inputs.true_eos, keep=False), keep_rows=False
    )
    bank = prior_bank(ALONE, inputs)
    return build_target(ALONE, inputs, bank, stacks, "calibrated")[0], bank


def start_of(posterior: Target, bank: Bank) -> dict[str, Floats]:
    rng = np.random.default_rng(0)
    return start_state(
        anneal(partial(evaluate, Pool(), posterior), bank.rung(posterior), 1536, 4, rng), WALKERS, rng
    )


def step_costs() -> None:
    one_core()
    constraints = tomllib.loads((Path(__file__).parents[1] / "jobs/priors/miller.toml").read_text())[
        "constraints"
    ]
    cases = {
        "100 simulated events": LOUD,
        "100,000 simulated events": {"simulate": LOUD["simulate"] | {"events": 100_000}},
        f"100 simulated events, {len(constraints)} constraints": LOUD | {"constraints": constraints},
    }
    chains = {}
    for name, settings in cases.items():
        posterior, bank = target_of(settings)
        chains[name] = Chain(partial(evaluate, Pool(), posterior), start_of(posterior, bank), 1000)

    def advance(chain: Chain) -> None:
        for _ in range(STEPS):
            chain.advance()

    # In turn, so that a drift in the machine's speed falls on all alike.
    costs = np.median(
        [[seconds(partial(advance, each), 1) for each in chains.values()] for _ in range(21)], axis=0
    )
    for (name, chain), cost in zip(chains.items(), costs, strict=True):
        size = f"{len(chain.betas)} × {WALKERS} walkers"
        print(f"{name:<40}{1e3 * cost / STEPS:6.2f} ms a step of {size}: {cost / costs[0]:.2f}×")


@cache
def loud_target() -> tuple[Target, Bank]:
    return target_of(LOUD)


@cache
def values_at(point: tuple[float, ...]) -> Floats:
    return evaluate(Pool(), loud_target()[0], np.array([point]))[0]


def column_at(column: int, point: Floats) -> float:
    return values_at(tuple(point))[column]


def beside_stock_ptemcee() -> None:
    import ptemcee
    from schwimmbad import MPIPool

    pool, (posterior, bank) = open_pool(), loud_target()
    job, begun = make_job({"sampler": {"ess": 10_000}}, Path("job")), time.perf_counter()
    ours = sample(Workspace.quiet(Store(None), pool), job, "", posterior, bank)["ess"] / (
        time.perf_counter() - begun
    )
    start = start_of(posterior, bank)

    np.float = float  # stock ptemcee still uses this name
    with MPIPool() as workers:
        functions = (partial(column_at, 1), partial(column_at, 0))
        peer, begun = (
            ptemcee.Sampler(WALKERS, 4, *functions, betas=start["betas"], pool=workers),
            time.perf_counter(),
        )
        peer.run_mcmc(start["p0"], iterations=PEER_STEPS)
        elapsed, cold = time.perf_counter() - begun, peer.chain[0]
        means = cold.mean(axis=0)
        times = np.array([autocorrelation_time(series) for series in means.T])
        theirs = np.min(PEER_STEPS * cold.var(axis=(0, 1)) / (times * means.var(axis=0))) / elapsed
        print(
            f"ESS a second on {pool.size} ranks: {ours:,.0f}; stock ptemcee {theirs:.1f}: {ours / theirs:,.0f}×"
        )


if __name__ == "__main__":
    step_costs() if open_pool().size == 1 else beside_stock_ptemcee()
