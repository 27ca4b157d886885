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
from pmeos_mpi.inference.gaussians import MIN_RATIO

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


def likelihoods(events: Events, band: Grid, shrinkage: Shrinkage | None) -> tuple[Floats, Floats]:
    """Each event's likelihood of f_peak, with a mean near 1, and what noise alone scores on that scale."""
    likelihood = events.density.copy()
    noise_score = np.exp(-np.maximum(events.log_bayes_factor, np.log(MIN_RATIO)))
    if shrinkage and (rows := events.sampled).any():
        factor = np.interp(_log_excess(events, shrinkage.prior, band), _EXCESS.values, shrinkage.factors)
        shrunk = 1 + factor[:, None] * (events.density[rows] / shrinkage.prior - 1)
        floor = 1 / events.effective_samples[rows]
        level = np.maximum(_level_away_from_peak(shrunk, shrinkage.prior, band), floor)
        noise_score[rows] = np.where(np.isnan(noise_score[rows]), level, noise_score[rows])
        likelihood[rows] = shrunk
    return likelihood, np.maximum(noise_score, MIN_RATIO)


def _level_away_from_peak(likelihood: Floats, prior: Floats, band: Grid) -> Floats:
    """The mean likelihood away from the signal, averaged over where the signal may be.

    Away from the signal the data are noise, whose mean score this is. Cutting out the highest peak instead would
    read low for every weak event, and thousands of them would then rule out predictions outside the band.
    """
    points = np.arange(band.points)
    first, stop = (
        np.maximum(points - band.points // 8, 0),
        np.minimum(points + band.points // 8 + 1, band.points),
    )

    def away(mass: Floats) -> Floats:
        cumulative = np.cumulative_sum(mass, axis=-1, include_initial=True)
        return cumulative[..., -1:] - cumulative[..., stop] + cumulative[..., first]

    prior_mass = prior * band.mean_weights
    posterior_mass = likelihood * prior_mass
    return np.sum(posterior_mass * away(posterior_mass) / away(prior_mass), axis=1)
