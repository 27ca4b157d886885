"""The paper's study as its report sees it: cases by name, each with its truth and what it rests on."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self, TypeVar

import numpy as np
import pandas as pd

from pmeos_mpi.arrays import Floats
from pmeos_mpi.formats.results import CELLS, Result, load
from pmeos_mpi.formats.study_tables import StudyResult
from pmeos_mpi.physics.relation import MASSES
from pmeos_mpi.report.paper_record import EosRecord, PaperRecord, read_record

T = TypeVar("T")
METHODS = ("paper", "calibrated")
PRIOR = "radii.prior"
PRIOR_NAMES = {"uniform": "uniform prior", "riley": "Riley-like prior", "miller": "Miller-like prior"}


class MissingCase(LookupError):
    """The study lacks what one figure, table or claim needs."""


def available(makers: Iterable[Callable[[], T]]) -> list[T]:
    """What each gives, leaving out those that need a case which the study does not have."""
    made = []
    for make in makers:
        with suppress(MissingCase):
            made.append(make())
    return made


def simulation_source(amplitude: float) -> str:
    return "our simulation" + ("" if amplitude == 1 else f", signals ×{amplitude:g}")


@dataclass(frozen=True)
class Run:
    """One sampled cell."""

    case: str
    prior: str
    result: Result
    eos: str
    truth: EosRecord

    @property
    def name(self) -> str:
        return self.case.partition(",")[0]

    @property
    def source(self) -> str:
        if simulate := self.result.job.get("simulate"):
            return simulation_source(simulate["amplitude"])
        return "BayesWave samples" if self.result.summary["events"] else "no events"

    @property
    def truth_km(self) -> Floats:
        return self.truth.radius_at(np.array(MASSES))

    def summary(self, method: str) -> dict:
        return self.result.summary["methods"][method]

    def points(self, method: str, kind: str = "radius_km") -> Floats:
        """(masses, 3): the 5, 50 and 95 % points of `radius_km`, `prior_radius_km` or `stacked_radius_km`."""
        return np.array(list(self.summary(method)[kind].values()))

    def width_km(self, method: str, kind: str = "radius_km") -> Floats:
        return np.ptp(self.points(method, kind), axis=1)

    def divergence(self, method: str, kind: str = "posterior_from_prior") -> Floats:
        return np.array(list(self.summary(method)["kl_divergence_nats"][kind].values()))

    def samples_km(self, method: str, mass: float) -> Floats:
        return self.result.read(f"{method}/posterior/radius_km")[:, MASSES.index(mass)]


@dataclass(frozen=True)
class PaperResults:
    cells: pd.DataFrame
    record: PaperRecord
    runs: dict[tuple[str, str], Run]  # by case and prior

    @classmethod
    def read(cls, study: StudyResult, folder: Path) -> Self:
        record, runs = read_record(folder), {}
        cells = study.cells.assign(**{name: None for name in ("case", PRIOR) if name not in study.cells})
        first = cells[cells["universe"] == 1].drop_duplicates("cell")
        for case, cell in zip(first["case"].fillna(""), first["cell"], strict=True):
            if case.startswith(("Set ", "No events")) and (path := folder / CELLS / cell).is_dir():
                result = load(path)
                eos, prior = next((n for n in record.eos if n in case), "SFHx"), result.job["radii"]["prior"]
                if len(result.methods) == len(METHODS):
                    runs[case, prior] = Run(case, prior, result, eos, record.eos[eos])
        return cls(cells, record, runs)

    def run(self, case: str, prior: str) -> Run:
        if (case, prior) not in self.runs:
            raise MissingCase(case)
        return self.runs[case, prior]

    def rows(self, case: str, *swept: str) -> pd.DataFrame:
        """A case's cells, a row for each universe, method and radius. It must sweep these keys."""
        rows = self.cells[self.cells["case"] == case]
        if set(rows["method"]) != set(METHODS) or not set(swept) <= set(rows.dropna(axis=1)):
            raise MissingCase(case)
        return rows.assign(error_km=rows["median_km"] - rows["truth_km"])
