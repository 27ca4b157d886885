"""A block of events, reduced to what both methods need and no later event can change."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np
from numpy.typing import NDArray

from pmeos_mpi.arrays import Arrays, Booleans, Floats, Integers
from pmeos_mpi.inference.densities import Grid, estimate_densities
from pmeos_mpi.inference.measurements import InspiralSamples, Measurements

FREQUENCY_STEP_HZ = 5.0
_INSPIRAL_BINS = 48


def frequency_grid(band_hz: tuple[float, float]) -> Grid:
    low, high = band_hz
    return Grid(low, high, round((high - low) / FREQUENCY_STEP_HZ) + 1)


@dataclass(frozen=True)
class Events:
    """One row an event."""

    name: NDArray[np.bytes_]
    chirp_mass_source: Floats  # at the central redshift
    chirp_mass_error: Floats
    redshift: Floats
    redshift_error: Floats
    distance_fractional_error: Floats
    # The inspiral samples' likelihood in bins of redshift, (events, bins, 4): z, the mean and width of the
    # source-frame chirp mass, and a weight. No bins if no event has such samples.
    inspiral_bins: Floats

    # Of detector-frame f_peak, unshrunk, with a mean of 1 over the band. A curve is scaled in the same way.
    density: Floats
    log_bayes_factor: Floats
    bandwidth_hz: Floats  # 0 for a curve
    sample_count: Integers  # 0 for a curve
    effective_samples: Floats  # 0 for a curve

    def __len__(self) -> int:
        return len(self.name)

    @property
    def sampled(self) -> Booleans:
        return self.sample_count > 0

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        return cls(**{field.name: arrays[field.name] for field in fields(cls)})


def reduce_events(measured: Measurements, grid: Grid) -> Events:
    count = np.diff(measured.sample_offsets)
    sampled = count > 0
    density = np.empty((len(count), grid.points), np.float32)
    bandwidth_hz, effective_samples = np.zeros((2, len(count)))
    offsets = np.r_[0, np.cumsum(count[sampled])]
    estimates = estimate_densities(measured.samples_hz, offsets, measured.chain_copies[sampled], grid)
    density[sampled] = estimates.density
    bandwidth_hz[sampled] = estimates.bandwidth
    effective_samples[sampled] = estimates.effective_samples

    log_bayes_factor = measured.log_bayes_factor.copy()
    if not sampled.all():
        peak = measured.log_curves.max(axis=1)
        curves = np.exp(measured.log_curves - peak[:, None], dtype=np.float32)
        # Not a matrix product, whose rounding would depend on the other events of the block.
        mean = np.einsum("nf,f->n", curves, grid.mean_weights)
        density[~sampled] = curves / mean[:, None]
        log_bayes_factor[~sampled] = peak + np.log(mean)

    inspiral_bins = np.zeros((len(count), _INSPIRAL_BINS if measured.inspiral else 0, 4))
    for row, samples in measured.inspiral.items():
        inspiral_bins[row] = _bin_inspiral(samples)

    to_source = np.where(measured.detector_frame, 1 / (1 + measured.redshift), 1.0)
    return Events(
        measured.name,
        measured.chirp_mass * to_source,
        measured.chirp_mass_error * to_source,
        measured.redshift,
        measured.redshift_error,
        measured.distance_fractional_error,
        inspiral_bins,
        density,
        log_bayes_factor,
        bandwidth_hz,
        count,
        effective_samples,
    )


def _bin_inspiral(samples: InspiralSamples) -> Floats:
    position = np.log1p(samples.redshift)
    scaled = (position - position.min()) / max(np.ptp(position), 1e-12)
    index = np.minimum((scaled * _INSPIRAL_BINS).astype(int), _INSPIRAL_BINS - 1)
    weight = np.exp(samples.log_prior.min() - samples.log_prior)
    total = np.bincount(index, weight, _INSPIRAL_BINS)

    def mean(values: Floats) -> Floats:
        return np.bincount(index, weight * values, _INSPIRAL_BINS) / np.where(total > 0, total, 1)

    mass = mean(samples.chirp_mass_source)
    width = np.sqrt(mean((samples.chirp_mass_source - mass[index]) ** 2))
    return np.stack([mean(samples.redshift), mass, width, total], axis=1)


def merge_rows(parts: Sequence[tuple[Integers, Arrays]]) -> Arrays:
    """Put together the arrays of several `Events`, each given with the rows that it is to fill."""
    order = np.argsort(np.concatenate([rows for rows, _ in parts]))
    bins = max(arrays["inspiral_bins"].shape[1] for _, arrays in parts)
    for rows, arrays in parts:
        if arrays["inspiral_bins"].shape[1] < bins:
            arrays["inspiral_bins"] = np.zeros((len(rows), bins, 4))
    return {name: np.concatenate([arrays[name] for _, arrays in parts])[order] for name in parts[0][1]}


def weigh_chirp_mass(mass: Floats, error: Floats, law: tuple[float, float]) -> tuple[Floats, Floats, Floats]:
    """A Gaussian measurement times a Gaussian law: the product's mean, its width, and ln of its integral."""
    mean, width = law
    variance = error**2 + width**2
    return (
        mass + (mean - mass) * error**2 / variance,
        error * width / np.sqrt(variance),
        -0.5 * ((mass - mean) ** 2 / variance + np.log(2 * np.pi * variance)),
    )
