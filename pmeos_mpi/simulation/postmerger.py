"""A post-merger signal, as a damped sinusoid, and its measurement by matched filter.

The filter's output at frequency f is z(f) = a O(f, f_peak) + n(f), with |a| the SNR, O the templates' overlap,
and E|n|² = 2. Under a Gaussian prior on a, of mean square 2 s², the likelihood over that of noise alone is

    ln L(f) = |z(f)|² s² / (2 + 2 s²) − ln(1 + s²)
"""

import numpy as np
from scipy import fft

from pmeos_mpi.arrays import Floats
from pmeos_mpi.inference.densities import Grid
from pmeos_mpi.jit import kernel
from pmeos_mpi.simulation.detectors import NETWORKS

# Medians of 112 SPH simulations (Clark et al. 2016): the peak, its full width, and its SNR in one A+ detector,
# face-on and overhead at 20 Mpc.
PEAK_HZ, WIDTH_HZ, PEAK_SNR, PEAK_DISTANCE_MPC = 2627.0, 99.0, 2.836, 20.0
# A chain that repeats its last sample this often has an autocorrelation time of 3, as BayesWave's do.
_REPEAT_CHANCE = 0.5


def signal_power(responses: Floats, redshift: Floats, distance_mpc: Floats) -> Floats:
    """(events, detectors): each detector's SNR², times its noise power over A+'s at PEAK_HZ."""
    return responses * ((PEAK_SNR * PEAK_DISTANCE_MPC / distance_mpc) ** 2 * (1 + redshift) ** 3)[:, None]


def sensitivity(network: str, frequency_hz: Floats) -> Floats:
    """(detectors, frequencies), such that `signal_power @ sensitivity` is the network's SNR²."""
    reference = NETWORKS["A+"][0].asd(PEAK_HZ)
    return np.array([(reference / detector.asd(frequency_hz)) ** 2 for detector in NETWORKS[network]])


def log_likelihood_curves(
    snr: Floats,
    f_peak_hz: Floats,
    width_hz: Floats,
    expected_snr2: Floats,
    band: Grid,
    rng: np.random.Generator,
) -> Floats:
    """(events, band). All is in the detector frame, and `expected_snr2` is (events, band) too."""
    size = fft.next_fast_len(int(1.4 * band.points))
    span_hz = size * band.step
    # Four damping times hold all but 0.03 % of the signal's power.
    time = np.arange(min(int(4 * span_hz / (np.pi * width_hz.min())) + 1, size), dtype=np.float32) / span_hz
    envelope = np.exp(-np.pi * width_hz[:, None].astype(np.float32) * time)
    envelope /= np.sqrt(np.sum(envelope**2, axis=1, keepdims=True))
    # A peak far outside the band leaves nothing in it, and must not fold back in.
    near = np.abs(f_peak_hz - (band.low + band.high) / 2) < span_hz / 2
    phase = (2 * np.pi * (f_peak_hz - band.low))[:, None].astype(np.float32) * time
    amplitude = (snr * near)[:, None].astype(np.float32) * envelope
    data = rng.standard_normal((*envelope.shape, 2), np.float32)
    data[..., 0] += amplitude * np.cos(phase)
    data[..., 1] += amplitude * np.sin(phase)
    output = fft.fft(data.view(np.complex64)[..., 0] * envelope, size)[:, : band.points]
    s2 = expected_snr2 / 2
    variance = 1 + s2  # log1p would take three times as long, to keep digits that noise swamps
    return (output.real**2 + output.imag**2) * (s2 / (2 * variance)) - np.log(variance)


@kernel("void(f4[:, ::1], f8[:, ::1])")
def _chains(density: Floats, uniform: Floats) -> None:
    """Turn each row of uniform variates, in place, into a chain of positions on the density's grid."""
    cells = density.shape[1] - 1
    cumulative = np.zeros(cells + 1)
    first_cell = np.zeros(cells + 1, np.int64)  # at or below each even step of probability
    for event in range(len(density)):
        for cell in range(cells):
            cumulative[cell + 1] = cumulative[cell] + density[event, cell] + density[event, cell + 1]
        scale = cells / cumulative[cells]
        cell = 0
        for step in range(cells + 1):
            while cell < cells - 1 and cumulative[cell + 1] * scale <= step:
                cell += 1
            first_cell[step] = cell
        chain = uniform[event]
        for i in range(len(chain)):
            if i and chain[i] < _REPEAT_CHANCE:
                chain[i] = chain[i - 1]
                continue
            level = cells * ((chain[i] - _REPEAT_CHANCE) / (1 - _REPEAT_CHANCE) if i else chain[i])
            cell = first_cell[int(level)]
            level /= scale
            while cell < cells - 1 and cumulative[cell + 1] <= level:
                cell += 1
            chain[i] = cell + (level - cumulative[cell]) / (cumulative[cell + 1] - cumulative[cell])


def draw_samples(log_curves: Floats, band: Grid, count: int, rng: np.random.Generator) -> Floats:
    """(events, count): correlated posterior samples of f_peak, under a flat prior over the band."""
    samples = rng.random((len(log_curves), count))
    _chains(np.exp(log_curves - log_curves.max(axis=1, keepdims=True), dtype=np.float32), samples)
    return band.low + band.step * samples
