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
from pmeos_mpi.inference.gaussians import cubic_weights, fill_pyramid, gaussian_average, new_pyramid
from pmeos_mpi.inference.measurements import CHIRP_MASS_RANGE
from pmeos_mpi.inference.noise_score import likelihoods
from pmeos_mpi.inference.population import Population, mass_redshift_nodes
from pmeos_mpi.inference.shrinkage import Shrinkage
from pmeos_mpi.jit import helper, kernel
from pmeos_mpi.physics.relation import PIVOT_MASS, Prediction, mass_powers

MASSES = Grid(*CHIRP_MASS_RANGE, 181)
SOURCE_HZ = Grid(1000.0, 7000.0, 301)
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


@kernel(
    "void(f4[:, ::1], f8[::1], f8[::1], f8[:, :, ::1], f8[::1], i8[::1], f8[:, ::1], f8[::1], f8, f8, f8, "
    "f8[:, :, ::1])"
)
def _average(
    likelihood: Floats,
    noise_score: Floats,
    bandwidth_hz: Floats,
    nodes: Floats,
    mean_mass: Floats,
    mass_row: Integers,
    slopes: Floats,
    source_hz: Floats,
    scatter_hz: float,
    low_hz: float,
    step_hz: float,
    ratio: Floats,
) -> None:
    """E[r_i] / n_i for each f at the event's mean ℳ, with the curve changed by each of _STEPS."""
    pyramid = new_pyramid(likelihood.shape[1])
    redshift, mass, mass_error, weight = nodes[0], nodes[1], nodes[2], nodes[3]
    last = len(source_hz) - 1
    at_node = np.empty(last + 1)
    for event in range(len(likelihood)):
        # Far below the noise score, the chance of a silent merger takes over.
        _, reach = fill_pyramid(pyramid, likelihood[event], noise_score[event], 1e-4 * noise_score[event])
        for node in range(weight.shape[1]):
            if weight[event, node] == 0:
                continue
            scale = 1 / ((1 + redshift[event, node]) * step_hz)
            share, away = weight[event, node] / noise_score[event], mass[event, node] - mean_mass[event]
            for column in range(last + 1):
                slope = slopes[mass_row[event], column]
                variance = (scatter_hz**2 + (slope * mass_error[event, node]) ** 2) * scale**2
                # The kernel estimate has done part of the smoothing already.
                variance = max(variance - (bandwidth_hz[event] / step_hz) ** 2, variance / 4)
                centre = (source_hz[column] + slope * away) * scale - low_hz / step_hz
                at_node[column] = share * gaussian_average(pyramid, centre, variance, reach)
            for layer in range(ratio.shape[1]):
                shift_hz = (
                    _STEPS[layer, 0] * _SLOPE_STEP * away + _STEPS[layer, 1] * _CURVATURE_STEP * away**2
                )
                shift = shift_hz / (source_hz[1] - source_hz[0])
                whole = math.floor(shift)
                for column in range(last + 1):
                    below = at_node[np.uint64(min(max(column + whole, 0), last))]
                    above = at_node[np.uint64(min(max(column + whole + 1, 0), last))]
                    ratio[event, layer, column] += below + (shift - whole) * (above - below)


def relation_slopes(prediction: Prediction) -> Floats:
    """df/dℳ of the relation's curve through each (ℳ, f) of the table."""
    curves, _ = prediction.fit.curves(np.linspace(15.5, 7, 60))
    slopes = []
    for mass in MASSES.values:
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
    """E[r_i] / n_i as (events, layers, SOURCE_HZ), and each event's mean chirp mass."""
    likelihood, noise_score = likelihoods(events, band, shrinkage)
    nodes = mass_redshift_nodes(events, population)
    mass = np.clip(np.sum(nodes.weight * nodes.mass, axis=1), MASSES.low, MASSES.high - 1e-9)
    layers = 1 if nodes.weight.shape[1] == 1 else len(_LAYERS_FROM_DIFFERENCES)
    ratio = np.zeros((len(events), layers, SOURCE_HZ.points))
    _average(
        likelihood,
        noise_score,
        np.array(events.bandwidth_hz, float),
        np.array([nodes.redshift, nodes.mass, nodes.mass_error, nodes.weight]),
        mass,
        np.rint((mass - MASSES.low) / MASSES.step).astype(np.int64),
        slopes,
        SOURCE_HZ.values,
        scatter_hz,
        band.low,
        band.step,
        ratio,
    )
    return ratio, mass


def tabulate(ratio: Floats, mass: Floats) -> Arrays:
    """The table's occupied rows, as (rows, layers, SOURCE_HZ, shares). An event is shared between two rows."""
    position = (mass - MASSES.low) / MASSES.step
    below, layers = position.astype(int), ratio.shape[1]
    rows = np.union1d(below, below + 1)
    table = np.zeros((len(rows), len(SIGNAL_SHARES), layers, SOURCE_HZ.points))
    shares = SIGNAL_SHARES.astype(np.float32)[:, None, None]
    excess = (ratio - 1).astype(np.float32)
    for row in np.unique(below):
        here = below == row
        upper = position[here] - row
        scores = shares * excess[here, None]
        index = np.searchsorted(rows, row)
        table[index : index + 2] += np.tensordot(
            np.array([1 - upper, upper], np.float32), np.log1p(scores, out=scores), 1
        )
    table = _LAYERS_FROM_DIFFERENCES[:layers, :layers] @ table
    return {"rows": rows, "table": table.transpose(0, 2, 3, 1).astype(np.float32, order="C")}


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
    posterior = ratio[:, 0] * count / np.sum(ratio[:, 0], axis=1, where=allowed, keepdims=True)
    return np.sum(posterior * np.log(posterior), axis=1, where=allowed) / count[:, 0]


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
            first, a, b, c, d = cubic_weights(position, points)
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
    x, curves = MASSES.values[rows] - PIVOT_MASS, np.ascontiguousarray(curves)
    _sum_along(np.array(table, float), x, slopes[rows], curves, SOURCE_HZ.low, SOURCE_HZ.step, total)
    return total
