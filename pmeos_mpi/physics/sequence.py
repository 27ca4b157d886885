"""The search along an EoS's sequence of stars for its maximum mass, and for the stars of given masses.

Central pressures are nodes of a lattice, even in ln p. A scan of 16 nodes covers the sequence. Cubics through
the solved stars then say where the peaks and the wanted masses lie, and the nodes there are solved, until
each lies between neighbouring nodes. That usually takes one more pass of 16 stars.

Where the mass hardly changes along the sequence, as at a peak, a small error in mass is a large one in
radius, and a dip can hide between the scan's nodes. An EoS with a wanted mass in such a place is solved
again, with everything finer.
"""

import math

import numpy as np

from pmeos_mpi.arrays import Floats, Integers
from pmeos_mpi.jit import helper, kernel
from pmeos_mpi.lanes import WIDTH, broadcast, lane, with_lane
from pmeos_mpi.physics.constants import SOLAR_MASS_KM
from pmeos_mpi.physics.pieces import DYN_PER_CM2, LOG_PRESSURE, highest_sound_speed, matter
from pmeos_mpi.physics.solved_stars import (
    MASS,
    NODE,
    RADIUS,
    TIDAL,
    insert,
    interpolate,
    interval,
    is_peak,
    mass_node,
    peak_node,
    stencil,
)
from pmeos_mpi.physics.tov import integrate_stars, log_tidal_deformability

CURVE_POINTS = 32
CURVE_START = 0.9  # in M☉, or as a share of a maximum mass below 1 M☉
FINE = 4  # the fineness of a second attempt

_FINEST_STEPS = 2.5  # finer ones would only add rounding

_SPACING = 0.05  # of the lattice in ln p, at fineness 1
_LOG_LOWEST_PRESSURE = math.log(3e30 * DYN_PER_CM2)
# Larger stars, in km, are the unstable ones between white dwarfs and neutron stars. They are given no mass.
_LARGEST_RADIUS = 300.0
_MOST_NODES = 2048
# The Newtonian mass scale p^(3/2) / ε² at which the scan starts, in km: a star of roughly 0.6 M☉.
_SCAN_START = 0.12
# A peak is less than this factor above the nearest star of the scan.
_PEAK_MARGIN = 1.03
# A wanted mass needs the second attempt where d ln M / d ln p is less than this, |d ln R / d ln M| is more,
# or a peak is relatively nearer.
_FLAT_SLOPE = 0.03
_STEEP_RADIUS = 1.4
_NEAR_PEAK = 1e-3


@helper
def _request(queue: Integers, queued: int, first: int, last: int, stride: int, top: int) -> int:
    """Queue those of a run of nodes that are new, and return the queue's length."""
    for node in range(max(first, 0), min(last, top) + 1, stride):
        known = 0
        for place in range(queued):
            known += queue[place] == node
        if not known:
            queue[queued] = node
            queued += 1
    return queued


@helper
def _scan_start(pieces: Floats, bottom: float, ceiling: float) -> float:
    """The ln p of the first star of the scan, from an estimate of mass that needs no integration."""
    stride = (ceiling - bottom) / WIDTH
    trials = broadcast(bottom)
    for index in range(WIDTH):
        trials = with_lane(trials, bottom + index * stride, index)
    pressure, energy = matter(pieces, trials)
    squared = pressure * pressure * pressure / (energy * energy * energy * energy * _SCAN_START**2)
    for index in range(1, WIDTH):
        before, after = lane(squared, index - 1), lane(squared, index)
        if after > 1:
            return bottom + stride * max(index - math.log(after) / abs(math.log(after / before)), 0.0)
    return bottom


@helper
def _refine(stars: Floats, count: int, masses: Floats, heaviest: float, queue: Integers, top: int) -> int:
    """Queue the nodes round each wanted mass, and each peak that matters, that is not yet pinned down."""
    queued = count
    for star in range(1, count):
        if is_peak(stars, count, star):
            low, high = stars[star, MASS], stars[star, MASS] * _PEAK_MARGIN
            matters = high > heaviest
            for mass in masses:
                matters |= low < mass < high
            span = stars[min(star + 1, count - 1), NODE] - stars[star - 1, NODE]
            if matters and span > (2 if star < count - 1 else 1):
                node = int(peak_node(stars, count, star))
                queued = _request(queue, queued, node - 1, node + 2, 1, top)
    for mass in masses:
        below = interval(stars, count, mass, 0)
        if below >= 0 and stars[below + 1, NODE] - stars[below, NODE] > 1:
            node = int(mass_node(stars, count, below, mass) + 0.5)
            queued = _request(queue, queued, node - 1, node + 1, 1, top)
    return queued


@helper
def _explore(
    pieces: Floats,
    masses: Floats,
    lightest: float,
    limits: tuple[float, float],
    tidal: bool,
    fineness: int,
    stars: Floats,
    queue: Integers,
) -> tuple[int, float, float]:
    """Solve the stars that the answers need.

    Returns their number, with the ln p of node 0 and the spacing. If the scan shows that the EoS fails
    `limits`, returns 0 with lower bounds on its maximum mass and sound speed, one of which fails too.
    """
    ceiling, spacing = pieces[-1, LOG_PRESSURE], _SPACING / fineness
    top = int(min((ceiling - _LOG_LOWEST_PRESSURE) / spacing, _MOST_NODES - 1))
    bottom = ceiling - top * spacing
    intervals = WIDTH * fineness - 1
    stride = int((ceiling - _scan_start(pieces, bottom, ceiling)) / (spacing * intervals) + 0.7)
    stride = max(1, min(stride, top // intervals))
    count, queued = 0, _request(queue, 0, top - stride * intervals, top, stride, top)

    while count < queued:
        while count < queued:
            log_central = broadcast(0.0)
            for index in range(WIDTH):
                log_central = with_lane(
                    log_central, bottom + spacing * queue[min(count + index, queued - 1)], index
                )
            mass, radius, compactness, y = integrate_stars(
                pieces, log_central, min(fineness, _FINEST_STEPS), tidal
            )
            for index in range(min(WIDTH, queued - count)):
                solar = (
                    lane(mass, index) / SOLAR_MASS_KM if 0 < lane(radius, index) < _LARGEST_RADIUS else 0.0
                )
                log_tidal = (
                    log_tidal_deformability(lane(compactness, index), lane(y, index)) if tidal else 0.0
                )
                insert(stars, count, queue[count], solar, lane(radius, index), log_tidal)
                count += 1

        heaviest, first_node = 0.0, int(stars[0, NODE])
        for star in range(1, count):
            if is_peak(stars, count, star):
                heaviest = max(heaviest, stars[star, MASS])
        if first_node > 0 and stars[0, MASS] >= min(lightest, CURVE_START * heaviest):
            queued = _request(queue, count, 0, first_node, first_node // (intervals + 1) + 1, top)
            continue

        before_peak = max(interval(stars, count, heaviest / _PEAK_MARGIN, 0), 0)
        if limits[1] < math.inf or heaviest * _PEAK_MARGIN < limits[0]:
            sound_speed = highest_sound_speed(pieces, bottom + spacing * stars[before_peak, NODE])
            if heaviest * _PEAK_MARGIN < limits[0] or sound_speed > limits[1]:
                return 0, heaviest, sound_speed
        queued = _refine(stars, count, masses, heaviest, queue, top)
    return count, bottom, spacing


@helper
def _settle_peaks(stars: Floats, count: int, masses: Floats) -> tuple[int, bool]:
    """Move the star nearest to each peak onto it. Returns the heaviest, and if a wanted mass is near one."""
    heaviest, delicate = -1, False
    for star in range(1, count):
        if is_peak(stars, count, star):
            if star < count - 1 and stars[star + 1, NODE] - stars[star - 1, NODE] == 2:
                first, node = stencil(count, star - 1), peak_node(stars, count, star)
                for column in (MASS, RADIUS, TIDAL):
                    stars[star, column] = interpolate(stars, first, column, node)
                stars[star, NODE] = node
            if heaviest < 0 or stars[star, MASS] > stars[heaviest, MASS]:
                heaviest = star
            for mass in masses:
                delicate |= abs(stars[star, MASS] - mass) < _NEAR_PEAK * mass
    return heaviest, delicate


@helper
def _read_off(
    stars: Floats, count: int, spacing: float, masses: Floats, radius: Floats, log_tidal: Floats
) -> bool:
    """Interpolate the stars of given masses. Returns whether any is where the mass hardly changes."""
    delicate = False
    for index in range(len(masses)):
        mass = masses[index]
        below = interval(stars, count, mass, 0)
        if below < 0:
            radius[index] = log_tidal[index] = math.nan
            continue
        first, node = stencil(count, below), mass_node(stars, count, below, mass)
        radius[index] = interpolate(stars, first, RADIUS, node)
        log_tidal[index] = interpolate(stars, first, TIDAL, node)
        gain = stars[below + 1, MASS] / stars[below, MASS] - 1
        delicate |= gain < _FLAT_SLOPE * spacing * (stars[below + 1, NODE] - stars[below, NODE])
        delicate |= abs(stars[below + 1, RADIUS] / stars[below, RADIUS] - 1) > _STEEP_RADIUS * gain
    return delicate


@kernel(
    "void(float64[:, :, ::1], float64[::1], UniTuple(float64, 2), boolean, int64,"
    " float64[:, ::1], float64[:, :, ::1], float64[:, :, ::1], float64[:, ::1], int64[::1])"
)
def _solve(
    pieces: Floats,
    masses: Floats,
    limits: tuple[float, float],
    tidal: bool,
    least_fineness: int,
    peaks: Floats,
    wanted: Floats,
    curves: Floats,
    stars: Floats,
    queue: Integers,
) -> None:
    points = curves.shape[2]
    lightest = CURVE_START if points else math.inf
    for mass in masses:
        lightest = min(lightest, mass)

    for eos in range(len(pieces)):
        if not pieces[eos, -1, LOG_PRESSURE] > _LOG_LOWEST_PRESSURE + 1:
            continue
        fineness = least_fineness
        while True:
            count, bottom, spacing = _explore(
                pieces[eos], masses, lightest, limits, tidal, fineness, stars, queue
            )
            if count == 0:
                peaks[0, eos], peaks[1, eos] = bottom, spacing
                break
            heaviest, delicate = _settle_peaks(stars, count, masses)
            if heaviest < 0:
                break
            delicate |= _read_off(stars, count, spacing, masses, wanted[0, eos], wanted[1, eos])
            if delicate and fineness < FINE:
                fineness = FINE
                continue
            max_mass = peaks[0, eos] = stars[heaviest, MASS]
            peaks[2, eos] = bottom + spacing * stars[heaviest, NODE]
            peaks[1, eos] = highest_sound_speed(pieces[eos], peaks[2, eos])
            if points:
                span = max_mass - CURVE_START * min(1.0, max_mass)
                for point in range(points):
                    curves[0, eos, point] = max_mass - span * (points - 1 - point) / (points - 1)
                _read_off(stars, count, spacing, curves[0, eos], curves[1, eos], curves[2, eos])
            break


def solve_sequences(
    pieces: Floats, masses: Floats, limits: tuple[float, float], tidal: bool, curve: bool, fineness: int
) -> tuple[Floats, Floats, Floats]:
    """Three arrays, whose second axis runs over the EoS.

    They hold the heaviest star's (mass, sound speed, central ln p); (radius, ln Λ) at `masses`; and
    (mass, radius, ln Λ) along a curve.
    """
    peaks = np.full((3, len(pieces)), np.nan)
    wanted = np.full((2, len(pieces), len(masses)), np.nan)
    curves = np.full((3, len(pieces), CURVE_POINTS if curve else 0), np.nan)
    scratch = np.empty((_MOST_NODES, 4)), np.empty(_MOST_NODES, np.int64)
    _solve(pieces, masses, limits, tidal or curve, fineness, peaks, wanted, curves, *scratch)
    return peaks, wanted, curves
