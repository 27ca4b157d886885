"""Detector networks: how strongly each detector sees a merger, and against what noise."""

from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import numpy as np
from numpy.typing import ArrayLike

from pmeos_mpi.arrays import Floats

_SOLAR_MASS_SECONDS = 4.925491e-6
_MPC_SECONDS = 1.029271e14


@dataclass(frozen=True)
class Detector:
    noise: str  # a column of data/noise.csv
    latitude: float  # degrees, like the rest
    longitude: float
    arms: tuple[float, float]  # from east toward north

    @property
    def tensor(self) -> Floats:
        latitude, longitude = np.radians([self.latitude, self.longitude])
        east = np.array([-np.sin(longitude), np.cos(longitude), 0])
        north = np.r_[-np.sin(latitude) * np.array([np.cos(longitude), np.sin(longitude)]), np.cos(latitude)]
        x, y = (np.cos(angle) * east + np.sin(angle) * north for angle in np.radians(self.arms))
        return (np.outer(x, x) - np.outer(y, y)) / 2

    def asd(self, frequency_hz: ArrayLike) -> Floats:
        table = _noise_table()
        return np.exp(
            np.interp(np.log(frequency_hz), np.log(table["frequency_hz"]), np.log(table[self.noise]))
        )


@cache
def _noise_table() -> np.ndarray:
    return np.genfromtxt(str(files("pmeos_mpi") / "data/noise.csv"), delimiter=",", names=True)


_HANFORD = (46.455, -119.408, (126.0, 216.0))
_LIVINGSTON = (30.563, -90.774, (197.72, 287.72))
_CASCINA = (43.631, 10.504, (70.57, 160.57))
_ET = tuple(Detector("et_d", *_CASCINA[:2], (70.57 + turn, 130.57 + turn)) for turn in (0, 120, 240))
_CE = (Detector("ce_40km", *_HANFORD),)
NETWORKS = {
    "O4": (
        Detector("ligo_o4", *_HANFORD),
        Detector("ligo_o4", *_LIVINGSTON),
        Detector("virgo_o4", *_CASCINA),
    ),
    "A+": (
        Detector("ligo_aplus", *_HANFORD),
        Detector("ligo_aplus", *_LIVINGSTON),
        Detector("virgo_o4", *_CASCINA),
    ),
    "ET": _ET,
    "CE": _CE,
    "ET+CE": _ET + _CE,
}


def draw_responses(network: str, cos_inclination: Floats, rng: np.random.Generator) -> Floats:
    """(events, detectors): the power received over that of a face-on source overhead, for a random sky."""
    count = len(cos_inclination)
    # Two orthogonal unit vectors at random are an isotropic direction and polarisation.
    x, y = rng.standard_normal((2, 3, count))
    x /= np.sqrt(np.sum(x * x, axis=0))
    y -= x * np.sum(x * y, axis=0)
    y /= np.sqrt(np.sum(y * y, axis=0))
    responses = []
    for detector in NETWORKS[network]:
        along_x, along_y = detector.tensor @ x, detector.tensor @ y
        plus, cross = np.sum(x * along_x - y * along_y, axis=0), 2 * np.sum(y * along_x, axis=0)
        responses.append((plus * (1 + cos_inclination**2) / 2) ** 2 + (cross * cos_inclination) ** 2)
    return np.transpose(responses)


@cache
def _inspiral_integral(detector: Detector) -> tuple[Floats, Floats]:
    """∫ f^(-7/3) / S(f) df, up to each frequency."""
    edges_hz = np.geomspace(5, 5000, 257)
    middle_hz = np.sqrt(edges_hz[1:] * edges_hz[:-1])
    return edges_hz[1:], np.cumsum(middle_hz ** (-7 / 3) / detector.asd(middle_hz) ** 2 * np.diff(edges_hz))


def inspiral_snr(
    network: str, responses: Floats, chirp_mass_detector: Floats, distance_mpc: Floats
) -> Floats:
    """The network SNR of a Newtonian chirp, up to the last stable orbit of an equal-mass binary."""
    seconds = chirp_mass_detector * _SOLAR_MASS_SECONDS
    last_hz = 1 / (6**1.5 * np.pi * 2**1.2 * seconds)
    power = sum(
        responses[..., index] * np.interp(last_hz, *_inspiral_integral(detector))
        for index, detector in enumerate(NETWORKS[network])
    )
    return np.sqrt(5 / 6 * power) * np.pi ** (-2 / 3) * seconds ** (5 / 6) / (distance_mpc * _MPC_SECONDS)
