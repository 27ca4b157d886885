"""Eq. 7: each event's likelihood of each radius, as published.

    L(R) = ∫ dℳ p(ℳ | D) p(ℳ) / p0(ℳ) · ⟨ r(f̂(ℳ, R; b) / (1 + z)) ⟩_b

Here r is the posterior of f_peak over its prior inside the band (region I), and 1 outside (region O). Eq. 5
is linear in b, so the mean over coefficient draws is a Gaussian average of r. Over the range of ℳ that
an inspiral leaves, the prediction is nearly Gaussian too, and its first four cumulants describe it. That leaves
one average for most events, and a short sum of them for the rest.
"""

import math

import numpy as np

from pmeos_mpi.arrays import Floats
from pmeos_mpi.inference.densities import Grid
from pmeos_mpi.inference.events import Events, weigh_chirp_mass
from pmeos_mpi.inference.gaussians import MIN_RATIO, Pyramid, fill_pyramid, gaussian_averages, new_levels
from pmeos_mpi.jit import helper, kernel
from pmeos_mpi.lanes import WIDTH, Lanes, any_lane, broadcast, load, store
from pmeos_mpi.physics.relation import PIVOT_MASS, Fit

CHIRP_MASS_LAW = (1.33, 0.09)  # Appendix A's p(ℳ), as printed; its p0 is flat
RADIUS_POINTS = 200
# The width in ℳ over which four cumulants will do, for an event whose r varies by a factor of e.
_CARRIED_MASS_WIDTH = 0.032
# The sum is laid out to be exact this far below an event's peak, in ln L; at a radius that the event rules out
# altogether, the one average will do.
_EXACT_DEPTH, _RULED_OUT = 10.0, 1e-12


@helper
def _averages(
    pyramid: Pyramid, polynomials: Floats, first: int, x: float, s2: float, scale: float, origin: float
) -> Lanes:
    """At 16 radii, the mean of r over b, and over a Gaussian in ℳ − PIVOT_MASS of mean x and variance s2.

    `scale` and `origin` take a frequency to the pyramid's columns.
    """
    c0, c1, c2 = load(polynomials[0], first), load(polynomials[1], first), load(polynomials[2], first)
    v0, v1, v2 = load(polynomials[3], first), load(polynomials[4], first), load(polynomials[5], first)
    v3, v4 = load(polynomials[6], first), load(polynomials[7], first)
    # Both polynomials, about x.
    c0, c1 = c0 + x * (c1 + x * c2), c1 + 2 * c2 * x
    v0 = v0 + x * (v1 + x * (v2 + x * (v3 + x * v4)))
    v1 = v1 + x * (2 * v2 + x * (3 * v3 + 4 * v4 * x))
    v2, v3 = v2 + x * (3 * v3 + 6 * v4 * x), v3 + 4 * v4 * x

    variance = v0 + s2 * (c1 * c1 + v2 + s2 * (2 * c2 * c2 + 3 * v4))
    third = 3 * s2 * (c1 * v1 + s2 * (2 * c2 * (c1 * c1 + v2) + 3 * c1 * v3))
    fourth = (
        3 * s2 * (v1 * v1 + s2 * (4 * c1 * (c1 * v2 + 2 * c2 * v1 + 4 * s2 * c1 * c2 * c2) + 2 * v2 * v2))
    )
    cumulants = variance * scale**2, third * scale**3, fourth * scale**4
    return gaussian_averages(pyramid, (c0 + c2 * s2) * scale - origin, cumulants, True)


@kernel("void(f4[:, ::1], f8[::1], f8[::1], f8[::1], f4[:, ::1], f8, f8, f4[:, ::1])")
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
    levels, origin = new_levels(ratio.shape[1]), low_hz / step_hz
    for event in range(len(ratio)):
        pyramid = fill_pyramid(levels, ratio[event], 1.0, MIN_RATIO)
        x, scale = mass[event] - PIVOT_MASS, 1 / ((1 + redshift[event]) * step_hz)
        # A wide mass posterior is split into a Gaussian that each node carries and one that the nodes span.
        depth = min(max(pyramid.contrast, 1.0), _EXACT_DEPTH)
        carried, variance = _CARRIED_MASS_WIDTH / depth**0.25, mass_error[event] ** 2
        spanned = math.sqrt(max(variance - carried**2, 0.0))
        gap = min(1.3 * carried / spanned, 1.2)  # between nodes, in units of `spanned`
        nodes = int(math.sqrt(2 * (depth + 9)) / gap) if spanned > 0.1 * carried else 0
        for first in range(0, likelihood.shape[1], WIDTH):
            whole = _averages(pyramid, polynomials, first, x, variance, scale, origin)
            if nodes and any_lane(whole > _RULED_OUT):
                total, norm = broadcast(0.0), 0.0
                for node in range(-nodes, nodes + 1):
                    weight, here = math.exp(-0.5 * (node * gap) ** 2), x + node * gap * spanned
                    part = _averages(pyramid, polynomials, first, here, carried**2, scale, origin)
                    total, norm = total + weight * part, norm + weight
                whole = total / norm
            store(likelihood[event], first, whole)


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
    fits, radii, terms = polynomials.shape
    columns = np.pad(polynomials.reshape(-1, terms), ((0, -fits * radii % WIDTH), (0, 0)), "edge")
    likelihood = np.empty((len(events), len(columns)), np.float32)
    redshift = np.array(events.redshift, float)
    _integrate(
        ratio, mass, error, redshift, columns.T.astype(np.float32, order="C"), band.low, band.step, likelihood
    )
    return np.log(likelihood[:, : fits * radii]).reshape(len(events), fits, radii)
