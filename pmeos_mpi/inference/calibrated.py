"""The calibrated likelihood of the radius, with the errors that all events share integrated out once.

    L(R) = ∫ dc N(c; curve(R), Σ(R)) ∫ dη p(η) Π_i ℓ_i(c, η)

Here c is the true curve f_peak(ℳ), R the prediction's weighted radius, and Σ the coefficients' error plus the
EoS's own offset. The events can leave c anywhere or pin it to a hertz, so the integral is by adaptive
importance sampling: quasi-random curves from the prior, then from proposals fitted to what has been found.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from pmeos_mpi.arrays import Floats
from pmeos_mpi.inference.densities import Grid
from pmeos_mpi.inference.event_table import SHARE_WEIGHTS, SIGNAL_SHARES
from pmeos_mpi.inference.mixtures import Mixture
from pmeos_mpi.inference.weights import effective_size, largest_power, log_sum_exp, normalised, quasi_random
from pmeos_mpi.physics.relation import Prediction

# The prior chance that no merger gives a signal (η = 1). Without it, a silent catalogue
# would be explained by radii so small that every peak lies where the detectors are deaf. At these odds the
# radius moves only once the catalogue as a whole shows a signal.
ALL_SILENT_PRIOR = 0.9
_PRIOR_DRAWS, _PROPOSAL_DRAWS = 2**14, 2**12
_TARGET_SIZE = 4000
_MAX_ROUNDS = 16
_INFLATION = 1.5  # of a proposal's width over that of the curves it is fitted to


@dataclass(frozen=True)
class RadiusLikelihood:
    log_likelihood: Floats  # on the radius grid, over that of noise alone
    log_floor: Floats  # as it would be if endless events had fixed the curve at `curve`
    curve: Floats  # its posterior mean, given the median radius
    silent_share: Floats  # the posterior mean of η
    effective_curves: Floats  # the integral's effective sample size


def _draw(mixture: Mixture, count: int, stream: int) -> Floats:
    points = quasi_random(count, 4, stream)
    return mixture.draw(points[:, 0], ndtri(points[:, 1:]))


def _fit_proposal(curves: Floats, log_weight: Floats, log_likelihood: Floats) -> Mixture:
    # While few curves carry the weight, a tempered likelihood gives a safer proposal.
    beta = largest_power(lambda power: effective_size(log_weight + power * log_likelihood) >= 100, 1.0)
    weight = normalised(log_weight + beta * log_likelihood)
    return Mixture((weight @ curves)[None], _INFLATION**2 * np.cov(curves.T, aweights=weight)[None])


def integrate_curves(
    log_likelihood: Callable[[Floats], Floats], prediction: Prediction, radii: Grid
) -> RadiusLikelihood:
    """`log_likelihood` maps curves to the catalogue's ln L for each of SIGNAL_SHARES."""
    priors = Mixture(*prediction.curves(radii.values))
    proposals: list[Mixture] = []
    curves, by_share, log_prior = np.empty((0, 3)), np.empty((0, len(SIGNAL_SHARES))), np.empty(0)
    by_radius: list[Floats] = []
    new = _draw(priors, _PRIOR_DRAWS, 0)
    while True:
        curves = np.r_[curves, new]
        by_share = np.r_[by_share, log_likelihood(new) + np.log(SHARE_WEIGHTS)]
        shares, log_density = priors.shares_and_log_density(new)
        by_radius.append(shares)
        log_prior = np.r_[log_prior, log_density]
        # Every curve is weighed against the mixture of all proposals, whichever drew it.
        log_drawn = np.log(_PRIOR_DRAWS) + log_prior
        for proposal in proposals:
            log_drawn = np.logaddexp(log_drawn, np.log(_PROPOSAL_DRAWS) + proposal.log_density(curves))
        log_signal = log_sum_exp(by_share, axis=1)
        size = effective_size(log_prior - log_drawn + log_signal)
        if size >= _TARGET_SIZE or len(proposals) == _MAX_ROUNDS:
            break
        proposals.append(_fit_proposal(curves, log_prior - log_drawn, log_signal))
        new = _draw(proposals[-1], _PROPOSAL_DRAWS, len(proposals))

    def log_sum_by_radius(log_weight: Floats) -> Floats:
        starts = np.cumsum([shares.shape[1] for shares in by_radius])
        parts = np.split(np.exp(np.maximum(log_weight - log_weight.max(), -300)), starts[:-1])
        return log_weight.max() + np.log(sum(map(np.matmul, by_radius, parts)))

    # Dividing by the same sum without the events cancels most of its noise, and all of it if they say nothing.
    log_mean = log_sum_by_radius(log_prior - log_drawn + log_signal) - log_sum_by_radius(
        log_prior - log_drawn
    )
    log_total = np.logaddexp(np.log(ALL_SILENT_PRIOR), np.log1p(-ALL_SILENT_PRIOR) + log_mean)

    weight = normalised(log_prior - log_drawn + log_signal)
    some_signal = 1 - ALL_SILENT_PRIOR * np.exp(np.log(radii.points) - log_sum_exp(log_total))
    signal_share = some_signal * (weight @ np.exp(by_share - log_signal[:, None]) @ SIGNAL_SHARES)
    # A mean over all radii would be a curve that no radius gives, unless the events have fixed it already.
    median = np.searchsorted(np.cumsum(normalised(log_total)), 0.5)
    at_median = weight * np.concatenate([shares[median] for shares in by_radius])
    curve = at_median @ curves / at_median.sum()
    return RadiusLikelihood(
        log_total, priors.log_parts(curve[None])[:, 0], curve, 1 - signal_share, np.array(size)
    )
