"""The calibrated likelihood of a whole catalogue, as one table.

    ℓ_i = (1 − η) E[ r_i((f(ℳ) + ε) / (1 + z)) ] + η n_i

Every event adds ln(ℓ_i / n_i) to a table over (ℳ, source-frame f, η). The catalogue's ln L for a curve f(ℳ)
is then a sum along that curve, at a cost that does not depend on the number of events.

Across one event's own uncertainty in ℳ, the curve is given the slope that the relation has at that ℳ and f.
An uncertain redshift makes that span wide, so such events add five more layers to the table, which
expand their scores to second order in the curve's own slope and curvature.
"""

import math
from collections.abc import Sequence

import numpy as np

from pmeos_mpi.arrays import Arrays, Floats, Integers
from pmeos_mpi.inference.densities import Grid
from pmeos_mpi.inference.events import Events
from pmeos_mpi.inference.gaussians import fill_pyramid, gaussian_averages, new_levels
from pmeos_mpi.inference.measurements import CHIRP_MASS_RANGE
from pmeos_mpi.inference.noise_score import likelihoods
from pmeos_mpi.inference.population import Population, mass_redshift_nodes
from pmeos_mpi.inference.shrinkage import Shrinkage
from pmeos_mpi.jit import helper, kernel
from pmeos_mpi.lanes import WIDTH, broadcast, lane_numbers, load, logarithm, maximum, store
from pmeos_mpi.physics.relation import PIVOT_MASS, Prediction, mass_powers

CHIRP_MASSES = Grid(*CHIRP_MASS_RANGE, 181)
SOURCE_HZ = Grid(1000.0, 7000.0, 301)
_LOWEST_HZ, _STEP_HZ = SOURCE_HZ.low, SOURCE_HZ.step  # for kernels
_COLUMNS = WIDTH * math.ceil(SOURCE_HZ.points / WIDTH)
# Nodes of 1 − η, the share of mergers that give a signal, and their prior: half of it flat, and half at the last.
SIGNAL_SHARES = np.array([0.01, 0.04, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.99])
SHARE_WEIGHTS = np.diff(np.r_[0, (SIGNAL_SHARES[1:] + SIGNAL_SHARES[:-1]) / 2, 1]) / 2
SHARE_WEIGHTS[-1] += 1 / 2
# The differences that give the further layers, about as large as an EoS's own; and how many of them are trusted.
_SLOPE_STEP, _CURVATURE_STEP, _MOST_STEPS = 700.0, 3000.0, 3.0
_STEPS = np.array([(0, 0), (1, 0), (-1, 0), (0, 1), (0, -1), (1, 1)], float)  # in slope and curvature


@helper
def _layer_factors(slope: float, curvature: float) -> tuple[float, ...]:
    return 1.0, slope, slope**2, curvature, curvature**2, slope * curvature


_LAYERS_FROM_DIFFERENCES = np.linalg.inv([_layer_factors.py_func(*steps) for steps in _STEPS]).round(12)


@kernel("void(f4[:, ::1], f8[::1], f8[::1], f8[:, :, ::1], f8[::1], f4[:, ::1], f8, f8, f8, f4[:, :, ::1])")
def _average(
    likelihood: Floats,
    noise_score: Floats,
    bandwidth_hz: Floats,
    nodes: Floats,
    mean_mass: Floats,
    slopes: Floats,
    scatter_hz: float,
    low_hz: float,
    step_hz: float,
    ratio: Floats,
) -> None:
    """E[r_i] / n_i for each f at the event's mean ℳ, with the curve changed by each of _STEPS."""
    levels = new_levels(likelihood.shape[1])
    redshift, mass, mass_error, weight = nodes[0], nodes[1], nodes[2], nodes[3]
    # One node's averages, between copies of the two at its ends.
    layers, at_node = ratio.shape[1], np.empty(_COLUMNS + 2 * (WIDTH + 1), np.float32)
    for event in range(len(likelihood)):
        # Far below the noise score, the chance of a silent merger takes over.
        pyramid = fill_pyramid(levels, likelihood[event], noise_score[event], 1e-4 * noise_score[event])
        for node in range(weight.shape[1]):
            if weight[event, node] == 0:
                continue
            scale = 1 / ((1 + redshift[event, node]) * step_hz)
            share, away = weight[event, node] / noise_score[event], mass[event, node] - mean_mass[event]
            for column in range(0, _COLUMNS, WIDTH):
                slope = load(slopes[event], column)
                source_hz = _LOWEST_HZ + _STEP_HZ * (column + lane_numbers())
                variance = (scatter_hz**2 + mass_error[event, node] ** 2 * slope * slope) * scale**2
                # The kernel estimate has done part of the smoothing already.
                variance = maximum(variance - (bandwidth_hz[event] / step_hz) ** 2, 0.25 * variance)
                centre, zero = (source_hz + slope * away) * scale - low_hz / step_hz, broadcast(0.0)
                averages = gaussian_averages(pyramid, centre, (variance, zero, zero), False)
                store(at_node, WIDTH + 1 + column, share * averages)
            at_node[: WIDTH + 1], at_node[-WIDTH - 1 :] = at_node[WIDTH + 1], at_node[-WIDTH - 2]
            for layer in range(layers):
                steeper = _STEPS[layer, 0] * _SLOPE_STEP + _STEPS[layer, 1] * _CURVATURE_STEP * away
                shift = steeper * away / _STEP_HZ
                whole = math.floor(shift)
                for column in range(0, _COLUMNS, WIDTH):
                    first = min(max(WIDTH + 1 + column + whole, 0), _COLUMNS + WIDTH + 1)
                    below, above = load(at_node, first), load(at_node, first + 1)
                    place = (event * layers + layer) * _COLUMNS + column
                    # With no difference taken, rounding cannot make the foot of a steep peak negative.
                    between = (whole + 1 - shift) * below + (shift - whole) * above
                    store(ratio, place, load(ratio, place) + between)


def relation_slopes(prediction: Prediction) -> Floats:
    """df/dℳ of the relation's curve through each (ℳ, f) of the table."""
    curves, _ = prediction.fit.curves(np.linspace(15.5, 7, 60))
    slopes = []
    for mass in CHIRP_MASSES.values:
        rising_hz = np.maximum.accumulate(curves @ mass_powers(mass))
        slopes.append(np.interp(SOURCE_HZ.values, rising_hz, curves @ [0, 1, 2 * (mass - PIVOT_MASS)]))
    return np.array(slopes)


def noise_ratios(
    events: Events,
    band: Grid,
    shrinkage: Shrinkage | None,
    population: Population,
    slopes: Floats,
    scatter_hz: float,
) -> tuple[Floats, Floats]:
    """E[r_i] / n_i as (events, layers, SOURCE_HZ and a few spare columns), and each event's mean chirp mass."""
    likelihood, noise_score = likelihoods(events, band, shrinkage)
    nodes = mass_redshift_nodes(events, population)
    mass = np.clip(np.sum(nodes.weight * nodes.mass, axis=1), CHIRP_MASSES.low, CHIRP_MASSES.high - 1e-9)
    layers = 1 if nodes.weight.shape[1] == 1 else len(_LAYERS_FROM_DIFFERENCES)
    ratio = np.zeros((len(events), layers, _COLUMNS), np.float32)
    wide_slopes = np.pad(slopes.astype(np.float32), ((0, 0), (0, _COLUMNS - SOURCE_HZ.points)), "edge")
    _average(
        likelihood,
        noise_score,
        np.array(events.bandwidth_hz, float),
        np.array([nodes.redshift, nodes.mass, nodes.mass_error, nodes.weight]),
        mass,
        wide_slopes[np.rint((mass - CHIRP_MASSES.low) / CHIRP_MASSES.step).astype(int)],
        scatter_hz,
        band.low,
        band.step,
        ratio,
    )
    return ratio, mass


@kernel("void(f4[:, ::1], i8[::1], i8[::1], f8[::1], f4[:, :, ::1])")
def _add_scores(excess: Floats, order: Integers, row: Integers, upper: Floats, table: Floats) -> None:
    """Share ln(1 + (1 − η) excess) of each event between its row of the table and the next."""
    _, shares, size = table.shape
    for event in order:
        for share in range(shares):
            for column in range(0, size, WIDTH):
                score = logarithm(1 + SIGNAL_SHARES[share] * load(excess, event * size + column))
                for offset, part in ((0, 1 - upper[event]), (1, upper[event])):
                    place = ((row[event] + offset) * shares + share) * size + column
                    store(table, place, load(table, place) + part * score)


def tabulate(ratio: Floats, mass: Floats) -> Arrays:
    """The table's occupied rows, as (rows, layers, SOURCE_HZ, shares). An event is shared between two rows."""
    position = (mass - CHIRP_MASSES.low) / CHIRP_MASSES.step
    below, layers = position.astype(int), ratio.shape[1]
    rows = np.union1d(below, below + 1)
    table = np.zeros((len(rows), len(SIGNAL_SHARES), layers * _COLUMNS), np.float32)
    order = np.argsort(below, kind="stable")  # which keeps the two rows in the processor's cache
    _add_scores(ratio.reshape(len(mass), -1) - 1, order, rows.searchsorted(below), position - below, table)
    table = table.reshape(*table.shape[:2], layers, _COLUMNS)[..., : SOURCE_HZ.points]
    if layers > 1:
        table = _LAYERS_FROM_DIFFERENCES.astype(np.float32) @ table
    return {"rows": rows, "table": np.ascontiguousarray(table.transpose(0, 2, 3, 1))}


def add_tables(parts: Sequence[Arrays]) -> Arrays:
    """The sum of several of `tabulate`'s results, in the same form."""
    rows = np.unique(np.concatenate([part["rows"] for part in parts]))
    layers = max(part["table"].shape[1] for part in parts)
    table = np.zeros((len(rows), layers, SOURCE_HZ.points, len(SIGNAL_SHARES)))
    for part in parts:
        table[np.searchsorted(rows, part["rows"]), : part["table"].shape[1]] += part["table"]
    return {"rows": rows, "table": table}


def event_information(ratio: Floats, mass: Floats, prediction: Prediction, radii: Grid) -> Floats:
    """What each event alone says of f_peak, in nats, over the frequencies that the radius range allows."""
    ends_hz = mass_powers(mass) @ prediction.fit.curves([radii.high, radii.low])[0].T
    centre, half = ends_hz.mean(axis=1), np.maximum(np.ptp(ends_hz, axis=1) / 2, SOURCE_HZ.step)
    allowed = (
        np.abs(SOURCE_HZ.values - np.clip(centre, SOURCE_HZ.low, SOURCE_HZ.high)[:, None]) <= half[:, None]
    )
    count = allowed.sum(axis=1, keepdims=True)
    likelihood = ratio[:, 0, : SOURCE_HZ.points].astype(float)
    posterior = likelihood * count / np.sum(likelihood, axis=1, where=allowed, keepdims=True)
    return np.sum(posterior * np.log(posterior), axis=1, where=allowed) / count[:, 0]


@helper
def _cubic_weights(position: float, points: int) -> tuple[int, float, float, float, float]:
    """The first of four neighbouring columns, and their Lagrange weights at `position`."""
    first = min(max(int(position) - 1, 0), points - 4)
    a = position - first
    b, c, d = a - 1, a - 2, a - 3
    return first, -b * c * d / 6, a * c * d / 2, -a * b * d / 2, a * b * c / 6


@kernel("void(f8[:, :, :, ::1], f8[::1], f8[:, ::1], f8[:, ::1], f8, f8, f8[:, ::1])")
def _sum_along(
    table: Floats, x: Floats, slopes: Floats, curves: Floats, low_hz: float, step_hz: float, total: Floats
) -> None:
    points = table.shape[2]
    for row in range(len(table)):
        for curve in range(len(curves)):
            c0, c1, c2 = curves[curve, 0], curves[curve, 1], curves[curve, 2]
            position = (c0 + x[row] * (c1 + x[row] * c2) - low_hz) / step_hz
            if not 0 <= position <= points - 1:
                continue  # no remnant rings there, so it scores what noise does
            first, a, b, c, d = _cubic_weights(position, points)
            steeper = (c1 + 2 * x[row] * c2 - slopes[row, int(position + 0.5)]) / _SLOPE_STEP
            steeper = min(max(steeper, -_MOST_STEPS), _MOST_STEPS)
            factors = _layer_factors(steeper, min(max(c2 / _CURVATURE_STEP, -_MOST_STEPS), _MOST_STEPS))
            for layer in range(table.shape[1]):
                near, factor = table[row, layer, first : first + 4], factors[layer]
                for share in range(table.shape[3]):
                    total[curve, share] += factor * (
                        a * near[0, share] + b * near[1, share] + c * near[2, share] + d * near[3, share]
                    )


def log_likelihood(rows: Integers, table: Floats, slopes: Floats, curves: Floats) -> Floats:
    """The catalogue's ln L over that of noise alone, (curves, signal shares)."""
    total = np.zeros((len(curves), len(SIGNAL_SHARES)))
    x, curves = CHIRP_MASSES.values[rows] - PIVOT_MASS, np.ascontiguousarray(curves)
    _sum_along(np.array(table, float), x, slopes[rows], curves, SOURCE_HZ.low, SOURCE_HZ.step, total)
    return total
