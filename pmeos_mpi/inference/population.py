"""Each event's chirp mass and redshift, as a pair, under the population's prior."""

from dataclasses import dataclass

import numpy as np

from pmeos_mpi.arrays import Floats
from pmeos_mpi.inference.events import Events, weigh_chirp_mass
from pmeos_mpi.physics import cosmology

_SCAN_NODES, _NODES = 96, 24
_NEGLIGIBLE = np.log(1e-4)


@dataclass(frozen=True)
class Population:
    component_mass: tuple[float, float] = (1.33, 0.09)  # mean and width, M☉
    max_redshift: float = cosmology.MAX_REDSHIFT

    @property
    def chirp_mass_law(self) -> tuple[float, float]:
        """The chirp mass's mean and width, to second order in the components' width."""
        mean, width = self.component_mass
        return 2**-0.2 * mean * (1 - 0.3 * (width / mean) ** 2), 2**-0.7 * width


@dataclass(frozen=True)
class Nodes:
    """A sum of Gaussians in source-frame chirp mass, each at one redshift. Arrays are (events, nodes)."""

    redshift: Floats
    mass: Floats
    mass_error: Floats
    weight: Floats  # each row sums to 1


def mass_redshift_nodes(events: Events, population: Population) -> Nodes:
    binned = events.inspiral_bins[..., 3].any(axis=1)
    uncertain = ~binned & ((events.redshift_error > 0) | (events.distance_fractional_error > 0))
    count = max(_NODES if uncertain.any() else 1, events.inspiral_bins.shape[1])
    # The redshift, the likelihood in chirp mass, and ln of the weight before the law of masses.
    nodes = np.zeros((4, len(events), count))
    nodes[3] = -np.inf
    nodes[:3, :, 0] = events.redshift, events.chirp_mass_source, events.chirp_mass_error
    nodes[3, :, 0] = 0

    if uncertain.any():
        nodes[:, uncertain, :_NODES] = _over_redshift(events, uncertain, population)
    if binned.any():
        redshift, mass, error, weight = np.moveaxis(events.inspiral_bins[binned], 2, 0)
        # The nearest bin always stays, so that an exact or outlying redshift is taken as it is.
        limit = np.maximum(population.max_redshift, redshift[:, :1])
        prior = np.maximum(cosmology.merger_density(redshift), 1e-30) * (redshift <= limit)
        with np.errstate(divide="ignore"):
            nodes[:, binned] = redshift, mass, error, np.log(weight * prior)

    mass, error, log_weight = weigh_chirp_mass(nodes[1], nodes[2], population.chirp_mass_law)
    log_weight = log_weight + nodes[3]
    log_weight -= log_weight.max(axis=1, keepdims=True)
    weight = np.where(log_weight > _NEGLIGIBLE, np.exp(log_weight), 0)
    return Nodes(nodes[0], mass, error, weight / weight.sum(axis=1, keepdims=True))


def _over_redshift(events: Events, rows: np.ndarray, population: Population) -> Floats:
    """Even nodes in ln(1 + z): a wide scan finds where each posterior lies, and the nodes then go there."""
    centre = events.redshift[rows, None]
    sigma, fraction = events.redshift_error[rows, None], events.distance_fractional_error[rows, None]
    distance = cosmology.luminosity_distance_mpc(centre)
    # The inspiral measures the detector-frame mass, whichever frame the catalogue quotes.
    detector_mass = events.chirp_mass_source[rows, None] * (1 + centre)
    detector_error = events.chirp_mass_error[rows, None] * (1 + centre)

    def place(low: Floats, high: Floats, count: int) -> Floats:
        redshift = np.expm1(low + (high - low) * (np.arange(count) + 0.5) / count)
        with np.errstate(divide="ignore", invalid="ignore"):
            in_distance = np.log(cosmology.luminosity_distance_mpc(redshift) / distance) / fraction
            deviation = np.where(fraction > 0, in_distance, (redshift - centre) / sigma)
        # dz = (1 + z) d ln(1 + z) cancels the 1 / (1 + z) from taking the mass to the source frame.
        log_weight = np.log(cosmology.merger_density(redshift)) - deviation**2 / 2
        return np.array(
            [redshift, detector_mass / (1 + redshift), detector_error / (1 + redshift), log_weight]
        )

    spread = np.array([-6.0, 6.0])
    bounds = np.where(
        fraction > 0, cosmology.redshift_at(distance * np.exp(spread * fraction)), centre + spread * sigma
    )
    bounds[:, 0] = np.clip(bounds[:, 0], 1e-6, 0.9 * population.max_redshift)
    bounds[:, 1] = np.clip(bounds[:, 1], 2e-6, population.max_redshift)
    low, high = np.hsplit(np.log1p(bounds), 2)
    _, mass, error, log_weight = place(low, high, _SCAN_NODES)
    log_weight += weigh_chirp_mass(mass, error, population.chirp_mass_law)[2]
    matters = log_weight > log_weight.max(axis=1, keepdims=True) + _NEGLIGIBLE
    step = (high - low) / _SCAN_NODES
    first, from_end = matters.argmax(axis=1)[:, None], matters[:, ::-1].argmax(axis=1)[:, None]
    return place(low + first * step, high - from_end * step, _NODES)
