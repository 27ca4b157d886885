"""The calibrated likelihood of a whole catalogue, as one table.

    ℓ_i = (1 − η) E[ r_i((f(ℳ) + ε) / (1 + z)) ] + η n_i

Every event adds ln(ℓ_i / n_i) to a table over (ℳ, source-frame f, η). The catalogue's ln L for a curve f(ℳ) is
then a sum along that curve, at a cost that does not depend on the number of events. Across one event's own
uncertainty in ℳ, the curve is given the slope that the relation has at that ℳ and f.
"""

from collections.abc import Iterable

import numpy as np

from pmeos_mpi.arrays import Arrays, Floats, Integers
from pmeos_mpi.inference.densities import Grid
from pmeos_mpi.inference.events import Events
from pmeos_mpi.inference.gaussians import cubic_weights, fill_pyramid, gaussian_average, new_pyramid
from pmeos_mpi.inference.measurements import CHIRP_MASS_RANGE
from pmeos_mpi.inference.population import Population, mass_redshift_nodes
from pmeos_mpi.inference.shrinkage import Shrinkage, likelihoods
from pmeos_mpi.jit import kernel
from pmeos_mpi.physics.relation import PIVOT_MASS, Prediction, mass_powers

MASSES = Grid(*CHIRP_MASS_RANGE, 181)
SOURCE_HZ = Grid(1000.0, 7000.0, 301)
# Nodes of 1 − η, the share of mergers that give a signal, and the flat prior's weight on each.
SIGNAL_SHARES = np.array([0.01, 0.04, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.99])
SHARE_WEIGHTS = np.diff(np.r_[0, (SIGNAL_SHARES[1:] + SIGNAL_SHARES[:-1]) / 2, 1])


@kernel(
    "void(f4[:, ::1], f8[::1], f8[::1], f8[:, :, ::1], f8[::1], i8[::1], f8[:, ::1], f8[::1], f8, f8, f8, "
    "f8[:, ::1])"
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
    """E[r_i] / n_i, for each f at the event's mean chirp mass."""
    pyramid = new_pyramid(likelihood.shape[1])
    redshift, mass, mass_error, weight = nodes[0], nodes[1], nodes[2], nodes[3]
    for event in range(len(likelihood)):
        # Far below the noise score, the chance of a silent merger takes over.
        _, reach = fill_pyramid(pyramid, likelihood[event], noise_score[event], 1e-4 * noise_score[event])
        for node in range(weight.shape[1]):
            if weight[event, node] == 0:
                continue
            scale = 1 / ((1 + redshift[event, node]) * step_hz)
            share = weight[event, node] / noise_score[event]
            for column in range(len(source_hz)):
                slope = slopes[mass_row[event], column]
                mean = source_hz[column] + slope * (mass[event, node] - mean_mass[event])
                variance = (scatter_hz**2 + (slope * mass_error[event, node]) ** 2) * scale**2
                # The kernel estimate has done part of the smoothing already.
                variance = max(variance - (bandwidth_hz[event] / step_hz) ** 2, variance / 4)
                centre = mean * scale - low_hz / step_hz
                ratio[event, column] += share * gaussian_average(pyramid, centre, variance, reach)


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
    """E[r_i] / n_i on SOURCE_HZ, and each event's mean chirp mass."""
    likelihood, noise_score = likelihoods(events, band, shrinkage)
    nodes = mass_redshift_nodes(events, population)
    mass = np.sum(nodes.weight * nodes.mass, axis=1)
    mass = np.clip(mass, MASSES.low, MASSES.high - 1e-9)
    ratio = np.zeros((len(events), SOURCE_HZ.points))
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
    """The table's occupied rows, each event shared between the two that enclose its chirp mass."""
    position = (mass - MASSES.low) / MASSES.step
    below = position.astype(int)
    rows = np.union1d(below, below + 1)
    table = np.zeros((len(rows), len(SIGNAL_SHARES), SOURCE_HZ.points))
    shares = SIGNAL_SHARES.astype(np.float32)[:, None]
    excess = (ratio - 1).astype(np.float32)
    for row in np.unique(below):
        here = below == row
        upper = position[here] - row
        scores = np.log1p(shares * excess[here, None, :])
        index = np.searchsorted(rows, row)
        table[index : index + 2] += np.tensordot(np.array([1 - upper, upper], np.float32), scores, 1)
    return {"rows": rows, "table": table.transpose(0, 2, 1).astype(np.float32, order="C")}


def add_tables(parts: Iterable[Arrays]) -> Arrays:
    """The sum of several of `tabulate`'s results, in the same form."""
    table = np.zeros((MASSES.points, SOURCE_HZ.points, len(SIGNAL_SHARES)))
    for part in parts:
        table[part["rows"]] += part["table"]
    rows = np.flatnonzero(table.any(axis=(1, 2)))
    return {"rows": rows, "table": table[rows]}


def event_information(ratio: Floats, mass: Floats, prediction: Prediction, radii: Grid) -> Floats:
    """What each event alone says of f_peak, in nats, over the frequencies that the radius range allows."""
    ends_hz = mass_powers(mass) @ prediction.fit.curves([radii.high, radii.low])[0].T
    centre, half = ends_hz.mean(axis=1), np.maximum(np.ptp(ends_hz, axis=1) / 2, SOURCE_HZ.step)
    allowed = (
        np.abs(SOURCE_HZ.values - np.clip(centre, SOURCE_HZ.low, SOURCE_HZ.high)[:, None]) <= half[:, None]
    )
    count = allowed.sum(axis=1, keepdims=True)
    posterior = ratio * count / np.sum(ratio, axis=1, where=allowed, keepdims=True)
    return np.sum(posterior * np.log(posterior), axis=1, where=allowed) / count[:, 0]


@kernel("void(f8[:, :, ::1], f8[::1], f8[:, ::1], f8, f8, f8[:, ::1])")
def _sum_along(
    table: Floats, x: Floats, curves: Floats, low_hz: float, step_hz: float, total: Floats
) -> None:
    points = table.shape[1]
    for row in range(len(table)):
        for curve in range(len(curves)):
            f_hz = curves[curve, 0] + x[row] * (curves[curve, 1] + x[row] * curves[curve, 2])
            position = (f_hz - low_hz) / step_hz
            if not 0 <= position <= points - 1:
                continue  # no remnant rings there, so it scores what noise does
            first, a, b, c, d = cubic_weights(position, points)
            near = table[row, first : first + 4]
            for share in range(table.shape[2]):
                total[curve, share] += (
                    a * near[0, share] + b * near[1, share] + c * near[2, share] + d * near[3, share]
                )


def log_likelihood(rows: Integers, table: Floats, curves: Floats) -> Floats:
    """The catalogue's ln L over that of noise alone, (curves, signal shares)."""
    total = np.zeros((len(curves), len(SIGNAL_SHARES)))
    x = MASSES.values[rows] - PIVOT_MASS
    _sum_along(np.array(table, float), x, np.ascontiguousarray(curves), SOURCE_HZ.low, SOURCE_HZ.step, total)
    return total
