"""The paper's Appendix B: the piecewise polytrope nearest to a table."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import least_squares

from pmeos_mpi.arrays import Floats
from pmeos_mpi.errors import InputError
from pmeos_mpi.physics.eos_rows import EosRows
from pmeos_mpi.physics.eos_stars import central_pressure_dyn_cm2
from pmeos_mpi.physics.pieces import DYN_PER_CM2, G_PER_CM3, LOG_PRESSURE, energy_density
from pmeos_mpi.physics.polytrope import PARAMETERS
from pmeos_mpi.physics.polytrope_pieces import polytrope_pieces

# In g/cm³. Below it the model is its fixed crust; rows near the joint would pull Γ1 toward the crust's value,
# by an amount that depends on where they happen to fall.
LOWEST_DENSITY = 2e14

_STARTS = [(log_p1, gamma, 3.0, 3.0) for log_p1 in (34.1, 34.5, 34.9) for gamma in (2.5, 4.0)]


@dataclass(frozen=True)
class Fit:
    parameters: tuple[float, ...]
    residual: float  # Δ


def fit_polytrope(rows: EosRows) -> Fit:
    """Levenberg–Marquardt on Eq. 12, over the core's rows up to the centre of the heaviest star:

        Δ² = (1/N) Σ ln²(ε_fit(pᵢ) / εᵢ).

    Where no row reaches the last piece, Γ3 is free, and is given Γ2's value.
    """
    reached = rows.pressure_dyn_cm2 <= central_pressure_dyn_cm2(rows) * 1.0001
    rows = rows[reached & (rows.energy_density_g_cm3 >= LOWEST_DENSITY)]
    if len(rows) <= len(PARAMETERS):
        raise InputError(
            f"only {len(rows)} rows lie between {LOWEST_DENSITY:g} g/cm³ and the centre of the heaviest "
            f"star, too few to fit {len(PARAMETERS)} parameters"
        )
    log_pressure = np.log(rows.pressure_dyn_cm2 * DYN_PER_CM2)

    def residuals(parameters: Floats) -> Floats:
        pieces = polytrope_pieces(np.array([parameters]))[0]
        if np.isnan(pieces[-1, LOG_PRESSURE]):
            return np.full(len(rows), 1e3)  # no EoS: the step is refused
        with np.errstate(all="ignore"):
            misfit = np.log(energy_density(pieces, log_pressure) / (rows.energy_density_g_cm3 * G_PER_CM3))
        return np.nan_to_num(misfit, nan=1e3, posinf=1e3, neginf=1e3)

    best = min((least_squares(residuals, start, method="lm") for start in _STARTS), key=lambda fit: fit.cost)
    if not best.jac[:, -1].any():
        best.x[-1] = best.x[-2]
    return Fit(tuple(best.x.tolist()), float(np.sqrt(np.mean(best.fun**2))))
