"""A finished run, read from its results.h5 a dataset at a time."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import h5py
import numpy as np

from pmeos_mpi.errors import InputError
from pmeos_mpi.formats.hdf5 import open_hdf5

if TYPE_CHECKING:
    import pandas as pd

FORMAT_VERSION = 1
RESULTS_FILE, SUMMARY_FILE, STUDY_FILE = "results.h5", "summary.json", "study.json"
CELLS = "cells"  # the folder of a study's runs


@dataclass(frozen=True)
class Result:
    path: Path
    summary: dict[str, Any]
    job: dict[str, Any]  # with its defaults filled in
    inputs: dict[str, str]  # the hash of each input
    versions: dict[str, str]

    def __repr__(self) -> str:
        return f"<Result of {self.summary['events']} events by {' and '.join(self.methods)}: {self.path}>"

    @property
    def methods(self) -> list[str]:
        return list(self.summary["methods"])

    def __contains__(self, name: str) -> bool:
        with open_hdf5(self.path) as file:
            return name in file

    def read(self, name: str, rows: Any = ()) -> np.ndarray:
        """One dataset, or only some of its rows."""
        with open_hdf5(self.path) as file:
            return file[name][rows]

    def group(self, name: str, rows: Any = ()) -> dict[str, np.ndarray]:
        """The datasets directly in one group."""
        with open_hdf5(self.path) as file:
            return {key: node[rows] for key, node in file[name].items() if isinstance(node, h5py.Dataset)}

    def method(self, name: str | None = None) -> str:
        """`name` if the run has it. The default is calibrated, or else the only one."""
        if name is not None and name not in self.methods:
            raise InputError(f"{self.path}: has no method {name!r}, only {' and '.join(self.methods)}")
        return name or self.methods[0]

    def posterior(self, method: str | None = None) -> "pd.DataFrame":
        """One row a sample: the four parameters, and their stars at each mass."""
        method = self.method(method)
        samples = self.group(f"{method}/posterior")
        columns = {name: samples.pop(name) for name in self.summary["methods"][method]["parameters"]}
        masses = self.summary["methods"][method]["radius_km"]
        for name, pattern in (("radius_km", "R{}_km"), ("tidal_deformability", "Lambda{}")):
            columns |= zip(map(pattern.format, masses), samples.pop(name).T, strict=True)
        return _frame(columns | samples)

    def bands(self, method: str | None = None) -> "pd.DataFrame":
        """One row a mass: quantiles of radius and Λ, over the share of samples that reach it."""
        bands = self.group(f"{self.method(method)}/bands")
        columns = {name: bands[name] for name in ("mass", "share_reaching")}
        for name in ("radius_km", "tidal_deformability"):
            columns |= zip(
                (f"{name}_{100 * level:02.0f}" for level in bands["levels"]), bands[name].T, strict=True
            )
        return _frame(columns)

    def events(self, rows: slice = slice(None)) -> "pd.DataFrame":
        """One row an event, in catalogue order."""
        if "events" not in self:
            return _frame({"name": np.empty(0, str)})
        columns = self.group("events", rows)
        if "calibrated/event_information" in self:
            columns["information_nats"] = self.read("calibrated/event_information", rows)
        return _frame({"name": columns.pop("name")} | columns)


def _frame(columns: dict[str, np.ndarray]) -> "pd.DataFrame":
    import pandas as pd

    return pd.DataFrame(
        {
            name: np.strings.decode(cells, "utf-8") if cells.dtype.kind == "S" else cells
            for name, cells in columns.items()
        }
    )


def load(folder: Path | str) -> Result:
    """The result in a run's folder, or in a results file."""
    path = Path(folder)
    path = (path / RESULTS_FILE if path.is_dir() else path).absolute()
    with open_hdf5(path) as file:
        try:
            if (found := int(file.attrs["format_version"])) > FORMAT_VERSION:
                raise InputError(f"{path}: has format {found}, from a later pmeos_mpi; upgrade to open it")
            return Result(
                path, *(json.loads(file.attrs[name]) for name in ("summary", "job", "inputs", "versions"))
            )
        except (KeyError, ValueError, TypeError):
            raise InputError(f"{path}: not a results file of pmeos_mpi") from None
