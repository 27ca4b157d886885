"""Eq. 7: each event's likelihood of each radius, as published.

    L(R) = ∫ dℳ p(ℳ | D) p(ℳ) / p0(ℳ) · ⟨ r(f̂(ℳ, R; b) / (1 + z)) ⟩_b

Here r is the posterior of f_peak over its prior inside the band (region I), and 1 outside (region O). Eq. 5
is linear in b, so the mean over coefficient draws is a Gaussian average of r. Over a narrow range of ℳ the
prediction is Gaussian too, which leaves one average for most events and a short sum of them for the rest.
"""

import math

import numpy as np

from pmeos_mpi.arrays import Floats
from pmeos_mpi.inference.densities import Grid
from pmeos_mpi.inference.events import Events, weigh_chirp_mass
from pmeos_mpi.inference.gaussians import MIN_RATIO, fill_pyramid, gaussian_average, new_pyramid
from pmeos_mpi.jit import helper, kernel
from pmeos_mpi.physics.relation import PIVOT_MASS, Fit

CHIRP_MASS_LAW = (1.33, 0.09)  # Appendix A's p(ℳ), as printed; its p0 is flat
RADIUS_POINTS = 200
# The width in ℳ over which the prediction counts as Gaussian, for an event whose r varies by a factor of e.
_GAUSSIAN_MASS_WIDTH = 0.02
# The sum is laid out to be exact this far below an event's peak, in ln L; at a radius that the event rules out
# altogether, the one Gaussian will do.
_EXACT_DEPTH, _RULED_OUT = 10.0, 1e-12


@helper
def _prediction(polynomials: Floats, column: int, x: float, mass_variance: float) -> tuple[float, float]:
    """The mean and variance of f̂ over b, and over a Gaussian in ℳ − PIVOT_MASS centred on x."""
    c0, c1, c2 = polynomials[column, 0], polynomials[column, 1], polynomials[column, 2]
    v0, v1, v2 = polynomials[column, 3], polynomials[column, 4], polynomials[column, 5]
    v3, v4 = polynomials[column, 6], polynomials[column, 7]
    from_coefficients = v0 + x * (v1 + x * (v2 + x * (v3 + x * v4)))
    from_mass = (c1 + 2 * c2 * x) ** 2 + v2 + x * (3 * v3 + 6 * v4 * x)
    return c0 + x * (c1 + x * c2) + c2 * mass_variance, from_coefficients + from_mass * mass_variance


@kernel("void(f4[:, ::1], f8[::1], f8[::1], f8[::1], f8[:, ::1], f8, f8, f8[:, ::1])")
def _integrate(
    ratio: Floats,
    mass: Floats,
    mass_error: Floats,
    redshift: Floats,
    polynomials: Floats,
    low_hz: float,
    step_hz: float,
    likelihood: Floats,
) -> None:
    pyramid = new_pyramid(ratio.shape[1])
    for event in range(len(ratio)):
        contrast, reach = fill_pyramid(pyramid, ratio[event], 1.0, MIN_RATIO)
        # The mass posterior is split into a Gaussian that each node carries and one that the nodes span.
        depth = min(max(contrast, 1.0), _EXACT_DEPTH)
        carried = min(mass_error[event], _GAUSSIAN_MASS_WIDTH / math.sqrt(depth))
        spanned = math.sqrt(max(mass_error[event] ** 2 - carried**2, 0.0))
        spacing = min(1.3 * carried, 1.2 * spanned)
        nodes = int(math.sqrt(2 * (depth + 9)) * spanned / spacing) if spanned > 1e-3 * carried else 0
        x, scale = mass[event] - PIVOT_MASS, 1 / ((1 + redshift[event]) * step_hz)
        for column in range(len(polynomials)):
            mean, variance = _prediction(polynomials, column, x, mass_error[event] ** 2)
            total = gaussian_average(pyramid, mean * scale - low_hz / step_hz, variance * scale**2, reach)
            if nodes and total > _RULED_OUT:
                total, gap = 0.0, spacing / spanned
                for node in range(-nodes, nodes + 1):
                    mean, variance = _prediction(polynomials, column, x + node * spacing, carried**2)
                    average = gaussian_average(
                        pyramid, mean * scale - low_hz / step_hz, variance * scale**2, reach
                    )
                    total += gap * math.exp(-0.5 * (node * gap) ** 2) / math.sqrt(2 * math.pi) * average
            likelihood[event, column] = total


def prediction_polynomials(fits: tuple[Fit, ...], radii: Grid) -> Floats:
    """(fits, radii, 8): in powers of ℳ − PIVOT_MASS, three terms of f̂'s mean and five of its variance."""
    polynomials = np.zeros((len(fits), radii.points, 8))
    for terms, fit in zip(polynomials, fits, strict=True):
        terms[:, :3], covariance = fit.curves(radii.values)
        for power in range(3):
            terms[:, 3 + power : 6 + power] += covariance[:, power]
    return polynomials


def event_log_likelihood(events: Events, fpeak_prior: Floats, band: Grid, polynomials: Floats) -> Floats:
    """ln L, (events, fits, radii), less each event's constant: ln L is 0 where r is 1."""
    ratio = events.density.copy()
    ratio[events.sampled] /= fpeak_prior.astype(np.float32)
    mass, error, _ = weigh_chirp_mass(events.chirp_mass_source, events.chirp_mass_error, CHIRP_MASS_LAW)
    columns = polynomials.reshape(-1, 8)
    likelihood = np.empty((len(events), len(columns)))
    redshift = np.array(events.redshift, float)
    _integrate(ratio, mass, error, redshift, columns, band.low, band.step, likelihood)
    return np.log(likelihood, out=likelihood).reshape(len(events), *polynomials.shape[:2])
