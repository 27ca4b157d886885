"""From f_peak samples to the likelihood that they lead one to expect.

A density made from samples is rough, and over many events the roughness adds up like a signal. So each event's
ratio of posterior to prior is shrunk toward 1 by signal ÷ (signal + noise), with the spread of true structure
fitted across the catalogue (empirical Bayes).
"""

from dataclasses import dataclass

import numpy as np

from pmeos_mpi.arrays import Arrays, Floats
from pmeos_mpi.inference.densities import Densities, Grid
from pmeos_mpi.inference.events import Events

# ln(structure ÷ expected noise), on which the catalogue is histogrammed.
_EXCESS = Grid(-3.0, 13.0, 321)
# Degrees of freedom of a weak event's structure, and of the estimate of its noise.
_STRUCTURE_FREEDOM, _NOISE_FREEDOM = 8.8, 200.0
# Structure, as a χ² divergence, beyond which an event would leave its mark on a pooled prior.
_INFORMATIVE_FROM_POOL, _INFORMATIVE_FROM_FLAT = 0.5, 2.0
_MIN_PRIOR = 1e-3


def floored(prior: Floats) -> Floats:
    """A prior that can be divided by, where its samples leave a gap."""
    return np.maximum(prior, _MIN_PRIOR, dtype=float)


def _densities(events: Events) -> Densities:
    rows = events.sampled
    return Densities(events.density[rows], events.bandwidth_hz[rows], events.effective_samples[rows])


def _structure_and_noise(sampled: Densities, prior: Floats, band: Grid) -> tuple[Floats, Floats]:
    """Each density's χ² divergence from the prior, and what sampling noise alone would make it."""
    weights = band.mean_weights / prior
    structure = (sampled.density - prior) ** 2 @ weights
    kernels = band.width / (2 * np.sqrt(np.pi) * np.maximum(sampled.bandwidth, band.step / 2))
    # Reflection at the two edges adds half a degree of freedom, and normalisation takes one away.
    return structure, np.maximum(kernels * (sampled.density @ weights) - 0.5, 0.5) / sampled.effective_samples


def pool_densities(events: Events) -> Arrays:
    """Sums over events, whose ratio is the density of all their samples together."""
    return {"density": events.sample_count @ events.density, "weight": events.sample_count.sum()}


def pooled_prior(sums: Arrays) -> Floats:
    """From the sum of `pool_densities` over a catalogue that has samples."""
    return floored(sums["density"] / sums["weight"])


def informative_names(events: Events, pooled: Floats, band: Grid) -> np.ndarray:
    """The events that say too much for the pooled samples to stand in for their prior."""
    sampled = _densities(events)
    from_pool = np.subtract(*_structure_and_noise(sampled, pooled, band))
    from_flat = np.subtract(*_structure_and_noise(sampled, np.ones(band.points), band))
    rows = (from_pool > _INFORMATIVE_FROM_POOL) | (from_flat > _INFORMATIVE_FROM_FLAT)
    return events.name[events.sampled][rows]


def pool_weak_densities(events: Events, prior: Densities, band: Grid) -> Arrays:
    """As `pool_densities`, over the events that are hardly more than further draws from the prior."""
    sampled, density = _densities(events), floored(prior.density[0])
    structure, noise = _structure_and_noise(sampled, density, band)
    _, prior_noise = _structure_and_noise(prior, density, band)
    weight = sampled.effective_samples * (structure < 8 * (noise + prior_noise))
    return {"density": weight @ sampled.density, "weight": weight.sum()}


def refine_prior(prior: Densities, weak: Arrays, band: Grid) -> Floats:
    """Take the noise out of a sampled prior, where it would be a signal common to all events.

    Weak events measure the prior far better than its own samples do. They may move it only as far as its noise
    reaches, so that a signal which they really share is kept.
    """
    density, samples = floored(prior.density[0]), prior.effective_samples[0]
    combined = (samples * density + weak["density"]) / (samples + weak["weight"])
    noise = np.sqrt(density * band.width / (2 * np.sqrt(np.pi) * prior.bandwidth[0] * samples))
    refined = floored(np.clip(combined, density - 4 * noise, density + 4 * noise))
    return refined / (refined @ band.mean_weights)


def _log_excess(events: Events, prior: Floats, band: Grid) -> Floats:
    structure, noise = _structure_and_noise(_densities(events), prior, band)
    return np.log(np.clip(structure / noise, np.exp(_EXCESS.low), np.exp(_EXCESS.high)))


def count_excess(events: Events, prior: Floats, band: Grid) -> Arrays:
    bins = np.rint((_log_excess(events, prior, band) - _EXCESS.low) / _EXCESS.step).astype(int)
    return {"counts": np.bincount(bins, minlength=_EXCESS.points)}


def fit_shrinkage(counts: Floats) -> Floats:
    """The expected signal ÷ (signal + noise) at each excess, under the law of signal that fits the counts best.

    Given its signal-to-noise variance ratio g, an event's excess is (1 + g) times an F variate. The law of g is
    a free mixture, found by expectation-maximisation.
    """
    signal = np.r_[0, np.geomspace(0.05, np.exp(_EXCESS.high), 48)]
    log_variate = _EXCESS.values[:, None] - np.log1p(signal)
    a, b = _STRUCTURE_FREEDOM / 2, _NOISE_FREEDOM / 2
    likelihood = np.exp(a * log_variate - (a + b) * np.log1p(a / b * np.exp(log_variate)))
    likelihood = likelihood / likelihood.max(axis=1, keepdims=True) + 1e-100
    law = np.r_[len(signal), np.ones(len(signal) - 1)]
    for _ in range(1000):
        law = law * ((counts / (likelihood @ law)) @ likelihood) + 1e-12
    return (likelihood * law) @ (signal / (1 + signal)) / (likelihood @ law)


@dataclass(frozen=True)
class Shrinkage:
    prior: Floats
    factors: Floats  # from `fit_shrinkage`

    def ratios(self, events: Events, band: Grid) -> Floats:
        """Posterior over prior, shrunk, of the events that are given as samples."""
        factor = np.interp(_log_excess(events, self.prior, band), _EXCESS.values, self.factors)
        return 1 + factor[:, None] * (events.density[events.sampled] / self.prior - 1)
