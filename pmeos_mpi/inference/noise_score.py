"""n_i: what noise alone scores, on the scale of an event's likelihood of f_peak.

A Bayes factor gives it exactly. Samples without one have lost that scale, and it must be read off their level
where there is no signal. A small error there is common to thousands of events, and would pass for a signal.
"""

import numpy as np

from pmeos_mpi.arrays import Floats
from pmeos_mpi.inference.densities import Grid
from pmeos_mpi.inference.events import Events
from pmeos_mpi.inference.gaussians import MIN_RATIO
from pmeos_mpi.inference.shrinkage import Shrinkage

# A level this low means a Bayes factor of ten, which noise seldom gives.
_LOUD_LEVEL = 0.1
# On each side: several times a peak's width, and well under the scale on which a detector's noise changes.
_NEARBY_HZ = 600.0


def likelihoods(events: Events, band: Grid, shrinkage: Shrinkage | None) -> tuple[Floats, Floats]:
    """Each event's likelihood of f_peak, with a mean near 1, and the score of noise on that scale."""
    likelihood = events.density.copy()
    noise_score = np.exp(-np.maximum(events.log_bayes_factor, np.log(MIN_RATIO)))
    if shrinkage and events.sampled.any():
        likelihood[events.sampled] = shrinkage.ratios(events, band)
        unknown = np.flatnonzero(np.isnan(noise_score))
        prior_mass = shrinkage.prior * band.mean_weights
        level = _level_away_from_peak(likelihood[unknown], prior_mass)
        noise_score[unknown] = np.maximum(level, 1 / events.effective_samples[unknown])

        # A weak event has no peak to stay away from. Over its own nearby mean, noise averages 1 at every
        # frequency, whatever signal its analysis expected there.
        weak, reach = unknown[level > _LOUD_LEVEL], round(_NEARBY_HZ / band.step)
        nearby = _window_sums(likelihood[weak] * prior_mass, reach) / _window_sums(prior_mass, reach)
        likelihood[weak] /= np.maximum(nearby, _LOUD_LEVEL**2)
        noise_score[weak] = 1
    return likelihood, np.maximum(noise_score, MIN_RATIO)


def _window_sums(values: Floats, reach: int) -> Floats:
    """Along the last axis, the sum within `reach` points of each."""
    points = np.arange(count := values.shape[-1])
    cumulative = np.cumulative_sum(values, axis=-1, include_initial=True)
    return (
        cumulative[..., np.minimum(points + reach + 1, count)]
        - cumulative[..., np.maximum(points - reach, 0)]
    )


def _level_away_from_peak(likelihood: Floats, prior_mass: Floats) -> Floats:
    """The mean likelihood away from the signal, averaged over where the signal may be."""

    def away(mass: Floats) -> Floats:
        return mass.sum(axis=-1, keepdims=True) - _window_sums(mass, len(prior_mass) // 8)

    posterior_mass = likelihood * prior_mass
    return np.sum(posterior_mass * away(posterior_mass) / away(prior_mass), axis=1)
