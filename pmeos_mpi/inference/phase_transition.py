"""The paper's test for a phase transition: do remnants ring as the cold stars' radius says that they should?"""

import numpy as np

from pmeos_mpi.arrays import Floats

_QUANTILES = 400


def radius_difference(cold_km: Floats, postmerger_km: Floats) -> Floats:
    """Samples of the cold radius less the post-merger one, from samples of two independent posteriors.

    Every pair of their quantiles is taken, so the order and number of the samples do not matter.
    """
    levels = (np.arange(_QUANTILES) + 0.5) / _QUANTILES
    return np.subtract.outer(np.quantile(cold_km, levels), np.quantile(postmerger_km, levels)).ravel()


def first_sufficient(amounts: Floats, shares: Floats, needed: float) -> float:
    """The least of the rising `amounts` from which on every share is at least `needed`, or else infinity."""
    enough = np.logical_and.accumulate(np.asarray(shares)[::-1] >= needed)[::-1]
    return float(np.asarray(amounts, float)[enough].min(initial=np.inf))
