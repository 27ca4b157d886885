"""From posterior samples to a table of their likelihood: divide out the prior, bin, and smooth."""

import itertools
import math
from collections.abc import Sequence

import numpy as np
from scipy.ndimage import gaussian_filter

from pmeos_mpi.arrays import Floats
from pmeos_mpi.inference.constraints import MassRadius, MassTidal
from pmeos_mpi.inference.observations import (
    BinarySamples,
    MassPrior,
    RadiusPrior,
    StarSamples,
    TidalPrior,
    effective_count,
    moments,
    tidal_coefficients,
)

# Samples say nothing of regions too unlikely to hold one. This many samples' worth of weight is smoothed by
# the posterior's whole width, so that the likelihood falls off gradually there and not at the last sample.
_TAIL_SAMPLES = 3
_TAIL_WIDTHS = 4  # how far a table reaches beyond the samples
_MOST_WIDTHS = 12  # and how far from their mean, so that a stray row cannot coarsen it
_STEPS_PER_BANDWIDTH = 2.5
_MOST_POINTS = 600
_MASS_NODES = 48
_RATIOS, _SHARES, _MOST_CHIRP_MASSES = 20, 17, 24


def mass_radius_likelihood(samples: StarSamples, prior: RadiusPrior) -> MassRadius:
    """A Gaussian kernel with the samples' covariance.

    The integral along a curve removes one dimension, so the bandwidth follows the one-dimensional n^(-1/5).
    """
    weight = samples.weight / samples.prior_density(prior)
    count = effective_count(samples.mass, samples.radius_km, weight)
    mean_mass, mass_width = moments(samples.mass, weight)
    slope = float(np.average((samples.mass - mean_mass) * samples.radius_km, weights=weight)) / mass_width**2
    offset = samples.radius_km - slope * samples.mass
    widths = [mass_width, moments(offset, weight)[1]]
    bandwidths = [width * count**-0.2 for width in widths]
    axes = [
        _axis(*_span(samples.mass, weight, 1), bandwidths[0]),
        _axis(*_span(offset, weight, _TAIL_WIDTHS), bandwidths[1]),
    ]
    counts = _binned([samples.mass, offset], weight / weight.sum(), axes)
    table = sum(
        part * _smoothed(counts, axes, scales) for part, scales in _with_tail(bandwidths, widths, count)
    ) / (_step(axes[0]) * _step(axes[1]))
    # A curve crosses a thin, slanted posterior within a short stretch of mass.
    nodes = round(_MASS_NODES * max(1, 0.6 * abs(slope) * mass_width / widths[1]))
    return MassRadius(np.asarray(table), _ends(axes[0]), _ends(axes[1]), slope, nodes, samples.signature)


def mass_tidal_likelihood(
    samples: BinarySamples, tidal_prior: TidalPrior, mass_prior: MassPrior
) -> MassTidal:
    """A Gaussian kernel in the mass ratio, Λ̃, and star 1's share of Λ̃, which the data hardly measure.

    Λ1 = 0, Λ2 = 0 and q = 1 are then faces of a box. The smoothed samples are divided by the prior, smoothed
    over that same box, so the likelihood does not sag at the faces.
    """
    ratio, share, tidal = samples.ratio, samples.share, samples.effective_tidal
    weight = samples.weight / samples.prior_density(tidal_prior, mass_prior)
    count = effective_count(ratio, tidal, weight)
    widths = [moments(values, weight)[1] for values in (ratio, share, tidal)]
    # Narrow in Λ̃, whose posterior can have two modes.
    bandwidths = [widths[0] * count ** (-1 / 7), widths[1] / 2, 0.6 * widths[2] * count**-0.2]
    (low_ratio, high_ratio), (low, high) = _span(ratio, weight, 0.5), _span(tidal, weight, _TAIL_WIDTHS)
    axes = [
        np.linspace(max(low_ratio, ratio.min() / 2), min(high_ratio, 1), _RATIOS),
        np.linspace(0, 1, _SHARES),
        _axis(max(low, 0), high, bandwidths[2]),
    ]
    # dΛ1 dΛ2 = Λ̃ dΛ̃ d(share) / (product of the coefficients). Weights of 1/Λ̃ would be unbounded, so they are
    # softened, and the rest of that factor is left in the prior.
    softening = bandwidths[2]
    scaled = weight / weight.sum() * np.prod(tidal_coefficients(ratio), axis=0) / (tidal + softening)
    counts = _binned([ratio, share, tidal], scaled, axes)
    cells = [_cell_widths(axis) for axis in axes]
    prior = np.einsum("i,j,k->ijk", cells[0], cells[1], cells[2] * axes[2] / (axes[2] + softening))
    table = sum(
        part * _smoothed(counts, axes, scales) / _smoothed(prior, axes, scales)
        for part, scales in _with_tail(bandwidths, widths, count)
    )
    nodes = _mass_nodes(samples.chirp_mass, weight, widths[2] / moments(tidal, weight)[0], axes[0])
    return MassTidal(table * cells[0][:, None, None], _ends(axes[2]), nodes, samples.signature)


def _mass_nodes(chirp_mass: Floats, weight: Floats, resolution: float, ratio: Floats) -> Floats:
    """The chirp mass is taken as independent of the rest, since its error is mostly the redshift's.

    Λ goes as about ℳ⁻⁶, so bins of ℳ this fine move it by less than its relative error, `resolution`.
    """
    bins = math.ceil(np.ptp(np.log(chirp_mass)) / (resolution / 8))
    total, moment = (
        np.histogram(chirp_mass, np.clip(bins, 1, _MOST_CHIRP_MASSES), weights=weight * factor)[0]
        for factor in (1, chirp_mass)
    )
    total, moment = total[total > 0, None], moment[total > 0, None]
    mass_1 = moment / total * (1 + ratio) ** 0.2 / ratio**0.6
    step = -np.gradient(mass_1, axis=1)
    columns = mass_1, mass_1 * ratio, *tidal_coefficients(ratio), step, total / total.sum()
    return np.ascontiguousarray(np.stack(np.broadcast_arrays(*columns), axis=-1))


def _with_tail(bandwidths: list[float], widths: list[float], count: float) -> list[tuple[float, list[float]]]:
    return [(1 - _TAIL_SAMPLES / count, bandwidths), (_TAIL_SAMPLES / count, widths)]


def _span(values: Floats, weight: Floats, margin: float) -> tuple[float, float]:
    mean, width = moments(values, weight)
    return (
        max(values.min() - margin * width, mean - _MOST_WIDTHS * width),
        min(values.max() + margin * width, mean + _MOST_WIDTHS * width),
    )


def _axis(low: float, high: float, bandwidth: float) -> Floats:
    return np.linspace(
        low, high, min(math.ceil((high - low) / bandwidth * _STEPS_PER_BANDWIDTH), _MOST_POINTS)
    )


def _ends(axis: Floats) -> tuple[float, float]:
    return float(axis[0]), float(axis[-1])


def _step(axis: Floats) -> float:
    return float(axis[1] - axis[0])


def _cell_widths(axis: Floats) -> Floats:
    return np.diff(np.concatenate([axis[:1], (axis[1:] + axis[:-1]) / 2, axis[-1:]]))


def _binned(columns: Sequence[Floats], weight: Floats, axes: Sequence[Floats]) -> Floats:
    """Each sample is shared between the corners of its cell, so the result is continuous in the samples."""
    shape = np.array([len(axis) for axis in axes])
    inside = np.all([(a[0] <= v) & (v <= a[-1]) for v, a in zip(columns, axes, strict=True)], axis=0)
    position = np.array([(v[inside] - a[0]) / _step(a) for v, a in zip(columns, axes, strict=True)])
    cell = np.minimum(position.astype(int), shape[:, None] - 2)
    counts = np.zeros(shape.prod())
    for corner in itertools.product((0, 1), repeat=len(axes)):
        index = cell + np.array(corner)[:, None]
        part = np.prod(np.maximum(1 - np.abs(position - index), 0), axis=0)
        counts += np.bincount(np.ravel_multi_index(tuple(index), shape), weight[inside] * part, len(counts))
    return counts.reshape(shape)


def _smoothed(counts: Floats, axes: Sequence[Floats], scales: Sequence[float]) -> Floats:
    # Binning and looking up each add a sixth of a step squared to the variance.
    steps = [math.sqrt(max((s / _step(a)) ** 2 - 1 / 3, 0.1)) for s, a in zip(scales, axes, strict=True)]
    return gaussian_filter(counts, steps, mode="constant", truncate=5)
