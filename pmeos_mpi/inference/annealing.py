"""From weighted draws of the prior to the posterior, a temperature at a time (sequential Monte Carlo).

The rungs are the tempered sampler's ladder, and start its walkers where they belong. The last rung is itself a
sample of the posterior, which is all that a study of hundreds of universes needs.
"""

from dataclasses import dataclass, replace

import numpy as np

from pmeos_mpi.arrays import Floats
from pmeos_mpi.inference.mixtures import Mixture
from pmeos_mpi.inference.tempering import LOG_LIKELIHOOD, Ensemble, Evaluate
from pmeos_mpi.inference.weights import effective_size, largest_power, log_sum_exp, normalised, resample

# The share of a rung's draws that would count at the next. About 40 % of swaps between the two then succeed.
_OVERLAP = 0.35


@dataclass(frozen=True)
class Rung:
    """Weighted draws of prior × likelihood^beta."""

    beta: float
    parameters: Floats
    values: Floats  # from `Evaluate`
    log_weight: Floats
    log_evidence: float = 0.0  # at this beta

    def cooled(self) -> "Rung":
        weight, log_likelihood = normalised(self.log_weight), self.values[:, LOG_LIKELIHOOD]
        below_peak = np.minimum(log_likelihood - log_likelihood[weight > 0].max(), 0)

        def overlaps(power: float) -> bool:
            ratio = np.exp(np.maximum(power * below_peak, -300))
            return bool((weight @ ratio) ** 2 >= _OVERLAP * (weight @ ratio**2))

        step = largest_power(overlaps, 1 - self.beta)
        beta = 1.0 if step == 1 - self.beta else self.beta + step
        log_weight = self.log_weight + step * log_likelihood
        gain = float(log_sum_exp(log_weight) - log_sum_exp(self.log_weight))
        return replace(self, beta=beta, log_weight=log_weight, log_evidence=self.log_evidence + gain)

    def draws(self, count: int, rng: np.random.Generator) -> Floats:
        return self.parameters[resample(self.log_weight, count, rng)]

    def spread(self, evaluate: Evaluate, count: int, steps: int, rng: np.random.Generator) -> "Rung":
        """With new draws of equal weight."""
        start = self.draws(count, rng)
        mixtures = [Mixture.fitted(start)]
        ensemble = Ensemble(evaluate, np.array([self.beta]), start[None], mixtures, int(rng.integers(2**32)))
        ensemble.advance(steps)
        moved = ensemble.positions[0]
        return Rung(self.beta, moved, evaluate(moved), np.zeros(count), self.log_evidence)


def anneal(evaluate: Evaluate, prior: Rung, count: int, steps: int, rng: np.random.Generator) -> list[Rung]:
    """Rungs from beta = 0 to 1. Where under `count` / 2 draws are effective, `count` new ones take `steps`."""
    possible = np.isfinite(prior.log_weight + prior.values[:, LOG_LIKELIHOOD])
    rung = Rung(
        0.0,
        prior.parameters[possible],
        prior.values[possible],
        prior.log_weight[possible],
        log_possible_share(prior),
    )
    rungs = []
    while True:
        rungs.append(
            rung.spread(evaluate, count, steps, rng) if effective_size(rung.log_weight) < count / 2 else rung
        )
        if rung.beta == 1:
            return rungs
        rung = rungs[-1].cooled()


def log_possible_share(prior: Rung) -> float:
    """ln of the prior's share in which the likelihood is not zero. Even the hottest chain never leaves it."""
    possible = np.isfinite(prior.values[:, LOG_LIKELIHOOD])
    return float(log_sum_exp(prior.log_weight[possible]) - log_sum_exp(prior.log_weight))
