"""A simulated catalogue, any block of which can be made on its own."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from pmeos_mpi.arrays import Arrays, Floats
from pmeos_mpi.inference.densities import Grid
from pmeos_mpi.inference.measurements import Measurements, chirp_mass_error
from pmeos_mpi.inference.weights import log_sum_exp
from pmeos_mpi.physics import cosmology
from pmeos_mpi.physics.relation import chirp_mass
from pmeos_mpi.simulation import postmerger
from pmeos_mpi.simulation.mergers import Mergers, Survey
from pmeos_mpi.simulation.remnants import FromLibrary, OnCurve

_EVENT_STREAM, _PILOT_STREAM = 1, 2
_PILOT_EVENTS = 4096


@dataclass(frozen=True)
class Universe:
    seed: int
    network: str
    remnants: OnCurve | FromLibrary
    band: Grid
    amplitude: float = 1.0
    silent_share: float = 0.0
    samples: int = 0  # an event; 0 keeps the likelihood curves
    bayes_factors: bool = True  # whether samples come with theirs

    def with_median_snr(self, snr: float, mergers: Survey | Mergers) -> Self:
        """With the amplitude at which the median post-merger SNR, silent mergers apart, is `snr`."""
        rng = np.random.default_rng([self.seed, _PILOT_STREAM])
        pilot = mergers.draw(_PILOT_EVENTS, rng) if isinstance(mergers, Survey) else mergers
        return replace(self, amplitude=self.amplitude * snr / float(np.median(self._signals(pilot, rng)[1])))

    def observe(
        self, mergers: Survey | Mergers, names: np.ndarray, start: int
    ) -> tuple[Measurements, Arrays]:
        """What is measured of the block that starts at event `start`, and the truth behind it."""
        rng = np.random.default_rng([self.seed, _EVENT_STREAM, start])
        count = len(names)
        distance_error = mergers.distance_error if isinstance(mergers, Survey) else 0.0
        mergers = mergers.draw(count, rng) if isinstance(mergers, Survey) else mergers
        f_peak_hz, snr = self._signals(mergers, rng)
        snr *= rng.random(count) >= self.silent_share

        true_mass = chirp_mass(mergers.mass1, mergers.mass2)
        detector_mass = true_mass * (1 + mergers.redshift)
        mass_error = chirp_mass_error(detector_mass, mergers.snr)
        measured_mass = rng.normal(detector_mass, mass_error)
        redshift = (
            cosmology.redshift_at(mergers.measured_distance_mpc) if distance_error else mergers.redshift
        )

        # The analyst expects the SNR of a signal at the measured distance, whether or not there is one.
        power = self._power(mergers, redshift, mergers.measured_distance_mpc).astype(np.float32)
        expected_snr2 = power @ postmerger.sensitivity(self.network, self.band.values).astype(np.float32)
        width_hz = postmerger.WIDTH_HZ / (1 + mergers.redshift)
        curves = postmerger.log_likelihood_curves(snr, f_peak_hz, width_hz, expected_snr2, self.band, rng)
        samples_hz = (
            postmerger.draw_samples(curves, self.band, self.samples, rng) if self.samples else np.empty(0)
        )
        log_bayes_factor = np.full(count, np.nan)
        if self.samples and self.bayes_factors:
            log_bayes_factor = log_sum_exp(curves + np.log(self.band.mean_weights), axis=1)
        measured = Measurements(
            name=names,
            chirp_mass=measured_mass,
            chirp_mass_error=mass_error,
            detector_frame=np.ones(count, bool),
            redshift=redshift,
            redshift_error=np.zeros(count),
            distance_fractional_error=np.full(count, distance_error),
            log_bayes_factor=log_bayes_factor,
            samples_hz=samples_hz.ravel(),
            sample_offsets=self.samples * np.arange(count + 1),
            chain_copies=np.ones(count, int),
            log_curves=curves[:0] if self.samples else curves,
        )
        return measured, {
            "inspiral_snr": mergers.snr,
            "true_chirp_mass_source": true_mass,
            "true_redshift": mergers.redshift,
            "true_f_peak_detector_hz": f_peak_hz,
            "true_postmerger_snr": snr,
        }

    def _signals(self, mergers: Mergers, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """The true detector-frame f_peak and post-merger SNR."""
        f_peak_hz = self.remnants.f_peak_hz(mergers.mass1, mergers.mass2, rng) / (1 + mergers.redshift)
        power = self._power(mergers, mergers.redshift, mergers.distance_mpc)
        sensitivity = postmerger.sensitivity(self.network, np.maximum(f_peak_hz, 1.0))
        return f_peak_hz, np.sqrt(np.sum(power * sensitivity.T, axis=1))

    def _power(self, mergers: Mergers, redshift: Floats, distance_mpc: Floats) -> Floats:
        return self.amplitude**2 * postmerger.signal_power(mergers.responses, redshift, distance_mpc)
