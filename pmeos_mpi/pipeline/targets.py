"""From the stacks to each method's posterior of the EoS, and a bank of prior EoS that both can reweight."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from pmeos_mpi.arrays import Arrays, Floats
from pmeos_mpi.errors import InputError
from pmeos_mpi.formats.eos import Eos, resolve_eos
from pmeos_mpi.inference import event_table, target
from pmeos_mpi.inference.annealing import Rung, anneal
from pmeos_mpi.inference.calibrated import integrate_curves
from pmeos_mpi.inference.target import Model, Target
from pmeos_mpi.inference.tempering import DERIVED, LOG_LIKELIHOOD, LOG_PRIOR
from pmeos_mpi.inference.weights import normalised, quasi_random
from pmeos_mpi.physics.polytrope import BOX
from pmeos_mpi.physics.relation import MASSES
from pmeos_mpi.pipeline.inputs import Inputs
from pmeos_mpi.pipeline.job import Method
from pmeos_mpi.pipeline.stacking import Stacks
from pmeos_mpi.pipeline.workspace import Workspace, stage_key
from pmeos_mpi.runtime.pool import Pool

BANK_DRAWS = 2**17
_MIN_POSSIBLE = 16
_TRUTH_STREAM, _ANNEALING_STREAM = 4, 6
# Draws and steps at each temperature. The calibrated radii have long tails, and the paper's many temperatures.
_ANNEALING = {"calibrated": (2000, 6), "paper": (800, 3)}


@dataclass(frozen=True)
class Bank:
    """The quasi-random draws over the box whose stars reach all four masses."""

    parameters: Floats
    features: Floats

    def rung(self, posterior: Target) -> Rung:
        values = _values(posterior, self.features)
        return Rung(0.0, self.parameters, values, values[:, LOG_PRIOR])


def prior_bank(workspace: Workspace, inputs: Inputs) -> Bank:
    model = Model(inputs.job.eos.min_max_mass, constraints=inputs.constraints)
    radii = inputs.radii

    def compute() -> Arrays:
        parameters = BOX[:, 0] + np.ptp(BOX, axis=1) * quasi_random(BANK_DRAWS, 4)
        with workspace.progress.stage("prior", BANK_DRAWS, "EoS") as bar:
            features = workspace.pool.map_rows(model.features, parameters)
            bar.update(BANK_DRAWS)
        rows = np.isfinite(Target(model, radii).log_prior(features))
        return {"parameters": parameters[rows], "features": features[rows]}

    return Bank(**workspace.cached(stage_key("bank", model, radii), compute))


def _values(posterior: Target, features: Floats) -> Floats:
    values = np.empty((len(features), DERIVED.start + target.MAX_MASS + 1))
    values[:, LOG_PRIOR], log_likelihood = posterior.log_densities(features)
    # ptemcee multiplies ln L by beta, and wants no infinity there where the prior already has one.
    values[:, LOG_LIKELIHOOD] = np.where(np.isfinite(values[:, LOG_PRIOR]), log_likelihood, 0)
    values[:, DERIVED] = features[:, : target.MAX_MASS + 1]
    return values


def evaluate(pool: Pool, posterior: Target, parameters: Floats) -> Floats:
    """The sampler's `Evaluate`. The derived quantities are the four radii and the maximum mass."""
    features = np.full((len(parameters), target.CONSTRAINTS + 1), np.nan)
    if (inside := target.in_box(parameters)).any():
        features[inside] = pool.map_rows(posterior.model.features, parameters.compress(inside, axis=0))
    return _values(posterior, features)


def posterior_draws(pool: Pool, method: Method, posterior: Target, bank: Bank, seed: int) -> Rung:
    """The bank, reweighted, and annealed where too few of its EoS would carry the weight."""
    rng, prior = np.random.default_rng([seed, _ANNEALING_STREAM]), bank.rung(posterior)

    def last_rung(ranks: Pool) -> Rung:
        return anneal(partial(evaluate, ranks, posterior), prior, *_ANNEALING[method], rng)[-1]

    return pool.in_step(last_rung)


def _calibrated_prior(inputs: Inputs, bank: Bank) -> Target:
    model = inputs.model("calibrated")
    _require_possible(inputs, bank, Target(model, inputs.radii))
    return target.calibrated_prior(
        model, inputs.radii, inputs.radius_samples, inputs.job.radii.prior_mass, bank.features
    )


def _require_possible(inputs: Inputs, bank: Bank, posterior: Target) -> None:
    if np.isfinite(bank.rung(posterior).values[:, :2]).all(axis=1).sum() < _MIN_POSSIBLE:
        raise InputError(
            f"{inputs.job.file}: next to no EoS passes the limits of [eos], range_km and any constraints together"
        )


def build_target(
    workspace: Workspace, inputs: Inputs, bank: Bank, stacks: Stacks, method: Method
) -> tuple[Target, Arrays]:
    """The posterior, and the likelihood of the radius behind it with what was learnt on the way."""
    radii, stack = inputs.radii, stacks.sums.get(method)
    if method == "paper":
        found = stack or {"log_likelihood": np.zeros((len(MASSES), radii.points))}
        posterior = target.paper_target(
            inputs.model(method), radii, inputs.radius_samples, found["log_likelihood"]
        )
    else:
        found = {"log_likelihood": np.zeros(radii.points)}
        if stack:
            slopes = event_table.relation_slopes(inputs.prediction)
            of_curves = partial(event_table.log_likelihood, stack["rows"], stack["table"], slopes)
            found = stack | workspace.cached(
                stage_key("radius_likelihood", stack["rows"], stack["table"], inputs.prediction, radii),
                lambda: workspace.pool.on_root(
                    lambda: vars(integrate_curves(of_curves, inputs.prediction, radii))
                ),
            )
        prior = _calibrated_prior(inputs, bank)
        posterior = target.with_likelihood(prior, inputs.prediction.weights, found["log_likelihood"])
    _require_possible(inputs, bank, posterior)
    return posterior, found


def true_eos(workspace: Workspace, inputs: Inputs, bank: Bank | None = None) -> Eos | None:
    """A simulation's EoS: the one that the job names, or a draw from all that is known before the events."""
    if inputs.job.simulate is None or inputs.true_eos:
        return inputs.true_eos
    bank = bank or prior_bank(workspace, inputs)
    weight = normalised(bank.rung(_calibrated_prior(inputs, bank)).values[:, :2].sum(axis=1))
    row = np.random.default_rng([inputs.job.seed, _TRUTH_STREAM]).choice(len(weight), p=weight)
    return resolve_eos(bank.parameters[row].tolist())
