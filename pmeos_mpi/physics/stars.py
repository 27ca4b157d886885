"""Non-rotating stars of an EoS: radius, tidal deformability, maximum mass and sound speed."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from pmeos_mpi.arrays import Floats
from pmeos_mpi.errors import InputError
from pmeos_mpi.physics.polytrope import PARAMETERS
from pmeos_mpi.physics.polytrope_pieces import polytrope_pieces
from pmeos_mpi.physics.relation import MASSES
from pmeos_mpi.physics.sequence import solve_sequences

_BLOCK = 4096  # EoS whose pieces are held at once


@dataclass(frozen=True)
class Curve:
    """Each EoS's stars at 32 even steps of mass, from 0.9 M☉ to its maximum mass. Shapes are (n, 32)."""

    mass: Floats
    radius_km: Floats
    log_tidal: Floats  # ln Λ


@dataclass(frozen=True)
class Stars:
    """The stars of n EoS. NaN stands for a mass that is not reached, or for parameters that give no EoS."""

    radius_km: Floats  # (n, masses)
    tidal_deformability: Floats  # (n, masses)
    max_mass: Floats  # (n,), in M☉
    max_sound_speed: Floats  # (n,), in c: the highest up to the centre of the heaviest star
    curve: Curve | None = None


def solve_stars(
    parameters: ArrayLike,
    masses: ArrayLike = MASSES,
    *,
    tidal: bool = True,
    curve: bool = False,
    min_max_mass: float = 0.0,
    max_sound_speed: float = np.inf,
) -> Stars:
    """The stars of piecewise polytropes, each a row of (log_p1, gamma1, gamma2, gamma3).

    A mass is taken on the lowest-density branch that reaches it. A row's result does not depend on other
    rows. `tidal=False` is faster, and leaves Λ as NaN. `curve=True` fills `Stars.curve`, always with its Λ.

    An EoS that fails `min_max_mass` or `max_sound_speed` gets NaN radii. One that fails by far is dropped
    early, and its maximum mass and sound speed are then lower bounds, which fail the same limit.
    """
    rows = _numbers(parameters, "parameters", 2)
    if rows.shape[1:] != (len(PARAMETERS),):
        raise InputError(
            f"parameters: expected rows of {', '.join(PARAMETERS)}; got shape {np.shape(parameters)}"
        )
    wanted, limits = checked_masses(masses), (float(min_max_mass), float(max_sound_speed))
    blocks = [
        solve_sequences(polytrope_pieces(rows[start : start + _BLOCK]), wanted, limits, tidal, curve, 1)
        for start in range(0, max(len(rows), 1), _BLOCK)
    ]
    peaks, stars, curves = (
        blocks[0] if len(blocks) == 1 else (np.hstack(b) for b in zip(*blocks, strict=True))
    )
    excluded = (peaks[0] < min_max_mass) | (peaks[1] > max_sound_speed)
    stars[:, excluded] = curves[:, excluded] = np.nan
    if not tidal:
        stars[1] = np.nan
    return as_stars(peaks, stars, curves)


def as_stars(peaks: Floats, stars: Floats, curves: Floats) -> Stars:
    """The arrays of `solve_sequences`, by name."""
    return Stars(stars[0], np.exp(stars[1]), peaks[0], peaks[1], Curve(*curves) if curves.shape[2] else None)


def checked_masses(masses: ArrayLike) -> Floats:
    wanted = _numbers(masses, "masses", 1)
    if wanted.ndim != 1 or not all(0 < mass < np.inf for mass in wanted.tolist()):
        raise InputError(f"masses: expected a list of positive numbers, in M☉; got {wanted}")
    return wanted


def _numbers(values: ArrayLike, name: str, dimensions: int) -> Floats:
    try:
        return np.array(values, dtype=float, order="C", ndmin=dimensions)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name}: not an array of numbers ({error})") from None
