"""What is known of a block of events, as a catalogue or the simulator gives it."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from pmeos_mpi.arrays import Booleans, Floats, Integers

# The source-frame chirp masses, in M☉, that a catalogue may hold.
CHIRP_MASS_RANGE = (0.6, 2.4)


@dataclass(frozen=True)
class InspiralSamples:
    """One event's inspiral posterior."""

    chirp_mass_source: Floats
    redshift: Floats
    # Of the sampling prior, as a density in (source-frame chirp mass, redshift), up to a constant.
    log_prior: Floats


@dataclass(frozen=True)
class Measurements:
    """Every array has one row an event, unless it says otherwise. NaN marks what was not given."""

    name: NDArray[np.bytes_]  # UTF-8
    chirp_mass: Floats  # M☉, in the frame that `detector_frame` names
    chirp_mass_error: Floats  # in the same frame
    detector_frame: Booleans
    redshift: Floats  # always finite; converted from the distance where only that was given
    redshift_error: Floats  # 0 if exact, or if the redshift came from a distance
    distance_fractional_error: Floats  # 0 unless the redshift came from an uncertain distance
    log_bayes_factor: Floats

    # Detector-frame f_peak samples inside the band, in chain order, all events end to end.
    samples_hz: Floats
    sample_offsets: Integers  # (events + 1,); an event given as a curve has no samples
    chain_copies: Integers  # how many detectors' views of one chain its samples are known to hold

    # ln of the likelihood ratio to noise on the job's frequency grid: (events without samples, frequencies).
    log_curves: Floats

    # By row. For these events the columns above hold the samples' means and widths.
    inspiral: dict[int, InspiralSamples] = field(default_factory=dict)


def chirp_mass_error(chirp_mass: Floats, snr: Floats) -> Floats:
    """Eq. 11: GW170817's width, scaled by chirp mass and inspiral SNR."""
    return 0.004 * (chirp_mass / 1.188) * (32.4 / snr)
