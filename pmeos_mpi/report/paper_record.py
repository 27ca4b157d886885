"""What the paper's report needs beyond its cells, kept in the study's folder so that it needs no other file."""

from pathlib import Path

import numpy as np
from pydantic import BaseModel, ValidationError

from pmeos_mpi.arrays import Floats
from pmeos_mpi.errors import InputError
from pmeos_mpi.formats.files import read_bytes
from pmeos_mpi.runtime.atomic import atomic_path

RECORD_FILE = "paper.json"
BAND_MASSES = np.linspace(1.0, 2.0, 21)  # at which the injected stars are kept


class EosRecord(BaseModel):
    """One injected EoS: its table's stars and fit, its library of simulations, and what Eq. 5 predicts."""

    radius_km: list[float]  # at BAND_MASSES
    tidal_deformability: list[float]
    fit: list[float]  # Appendix B's four parameters
    fit_residual: float
    library: str  # the path as the study gives it
    library_chirp_mass: list[float]
    library_f_peak_hz: list[float]
    curves: list[list[float]]  # of each of the four relations, then of the calibrated prediction
    curve_covariances: list[list[list[float]]]

    def radius_at(self, mass: float | Floats) -> Floats:
        return np.asarray(np.interp(mass, BAND_MASSES, self.radius_km))[()]


class PaperRecord(BaseModel):
    eos: dict[str, EosRecord]
    set_c_chirp_mass: list[float]  # as listed
    detections_a_year: dict[str, float]  # by case, of those that draw from the population

    def write(self, folder: Path) -> None:
        with atomic_path(folder / RECORD_FILE) as temporary:
            temporary.write_text(self.model_dump_json(), encoding="utf-8")


def read_record(folder: Path) -> PaperRecord:
    try:
        return PaperRecord.model_validate_json(read_bytes(folder / RECORD_FILE))
    except ValidationError:
        raise InputError(f"{folder / RECORD_FILE}: not as pmeos_mpi wrote it; run the study again") from None
