"""Planck15 distances and volumes, interpolated from one astropy table."""

from functools import cache
from importlib.metadata import version

import numpy as np
from numpy.typing import ArrayLike

from pmeos_mpi.arrays import Floats
from pmeos_mpi.cache import cached_array

MAX_REDSHIFT = 30.0
_POINTS = 4000


@cache
def _table() -> Floats:
    """Kept on disk, since importing astropy would take a second of every rank's time."""
    return cached_array(f"planck15-{MAX_REDSHIFT:g}-{_POINTS}-astropy-{version('astropy')}", _tabulate)


def _tabulate() -> Floats:
    """ln z, ln d_L and ln dV_c/dz, in which all are close to straight lines."""
    from astropy.cosmology import Planck15

    redshift = np.geomspace(1e-7, MAX_REDSHIFT, _POINTS)
    hubble_distance = Planck15.hubble_distance.value
    # One cumulative sum is far quicker than astropy's quadrature for each redshift.
    middle = (redshift + np.r_[0, redshift[:-1]]) / 2
    comoving = hubble_distance * np.cumsum(Planck15.inv_efunc(middle) * np.diff(redshift, prepend=0))
    volume = 4 * np.pi * comoving**2 * hubble_distance * Planck15.inv_efunc(redshift)
    return np.log([redshift, comoving * (1 + redshift), volume])


def _power_law(x: ArrayLike, log_x: Floats, log_y: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        return np.exp(np.interp(np.log(x), log_x, log_y, left=-np.inf))


def luminosity_distance_mpc(redshift: ArrayLike) -> Floats:
    log_redshift, log_distance, _ = _table()
    return _power_law(redshift, log_redshift, log_distance)


def redshift_at(distance_mpc: ArrayLike) -> Floats:
    log_redshift, log_distance, _ = _table()
    return _power_law(distance_mpc, log_distance, log_redshift)


def comoving_volume_per_redshift(redshift: ArrayLike) -> Floats:
    """dV_c/dz over the whole sky, in Mpc³."""
    log_redshift, _, log_volume = _table()
    return _power_law(redshift, log_redshift, log_volume)


def merger_density(redshift: ArrayLike) -> Floats:
    """dV_c/dz ÷ (1 + z), in Mpc³: what an observer counts of a constant comoving rate."""
    return comoving_volume_per_redshift(redshift) / (1 + np.asarray(redshift))
