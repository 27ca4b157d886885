"""How wide each radius would stay if endless events had fixed the curve f_peak(ℳ).

Too few of a bank's EoS lie within so narrow a likelihood. So it is widened until enough do, and each is then
moved toward their mean along the regression of its radii on the one that predicts f_peak.
"""

import numpy as np

from pmeos_mpi.arrays import Floats
from pmeos_mpi.inference.radius_curves import RadiusCurve
from pmeos_mpi.inference.weights import effective_size, largest_power, normalised, quantiles

_ENOUGH_DRAWS, _MOST_SHARE = 3000, 1 / 3


def narrowed_width_km(
    radius_km: Floats, log_prior: Floats, weights: Floats, likelihood: RadiusCurve
) -> Floats:
    """The 90 % width of each column, under a nearly Gaussian likelihood of `radius_km @ weights`."""
    predicting_km = radius_km @ weights
    log_likelihood = likelihood(predicting_km)
    enough = min(_ENOUGH_DRAWS, _MOST_SHARE * effective_size(log_prior))
    power = largest_power(lambda power: effective_size(log_prior + power * log_likelihood) >= enough, 1.0)

    weight = normalised(log_prior + power * log_likelihood)
    away_km = predicting_km - weight @ predicting_km
    variance, width_km = weight @ away_km**2, np.ptp(likelihood.quantiles([0.1587, 0.8413])) / 2
    kept = 1 / np.sqrt(1 + (1 - power) * variance / width_km**2)
    slopes = (weight * away_km) @ radius_km / variance
    return np.ptp(quantiles(radius_km - (1 - kept) * np.outer(away_km, slopes), weight), axis=1)
