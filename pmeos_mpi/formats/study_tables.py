"""A study's tables: one row for each cell, method and radius, and their summary over universes."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from pmeos_mpi.errors import InputError
from pmeos_mpi.formats.exports import csv_text
from pmeos_mpi.formats.files import read_bytes
from pmeos_mpi.formats.results import STUDY_FILE
from pmeos_mpi.runtime.atomic import atomic_path

FORMAT_VERSION = 1
_MEASURES = (
    *("method", "mass", "events", "years", "truth_km", "low_km", "median_km", "high_km", "width_km"),
    *("prior_width_km", "floor_width_km", "truth_rank", "information_nats", "ess"),
)


@dataclass(frozen=True)
class StudyResult:
    name: str
    kind: str
    identity: str  # a hash of its settings and inputs
    cells: pd.DataFrame  # the labels, then universe and cell, then _MEASURES

    @classmethod
    def collected(cls, name: str, kind: str, identity: str, cells: pd.DataFrame) -> Self:
        cells = cells.assign(width_km=cells["high_km"] - cells["low_km"])
        return cls(
            name, kind, identity, cells[[*cells.columns[: cells.columns.get_loc("cell") + 1], *_MEASURES]]
        )

    @property
    def labels(self) -> list[str]:
        """The columns that tell one setting from another: `case`, and the swept keys."""
        return list(self.cells.columns[: self.cells.columns.get_loc("universe")])

    def summary(self) -> pd.DataFrame:
        """One row for each setting, method and radius, over its universes."""
        cells = self.cells.assign(
            error=self.cells["median_km"] - self.cells["truth_km"],
            held=self.cells["truth_rank"]
            .between(0.05, 0.95)
            .where(self.cells["truth_rank"].notna())
            .astype(float),
            ratio=self.cells["width_km"] / self.cells["prior_width_km"],
        )
        medians = (
            "events",
            "years",
            "low_km",
            "median_km",
            "high_km",
            "width_km",
            "floor_width_km",
            "information_nats",
        )
        groups = cells.groupby([*self.labels, "method", "mass"], sort=False, dropna=False)
        return groups.agg(
            universes=("universe", "size"),
            **{name: (name, "median") for name in medians},
            width_over_prior=("ratio", "median"),
            bias_km=("error", "mean"),
            error_scatter_km=("error", "std"),
            coverage=("held", "mean"),
            ks_p=("truth_rank", _uniformity),
        ).reset_index()

    def overview(self) -> pd.DataFrame:
        """The summary of R1.6, short enough to print."""
        summary = self.summary().query("mass == 1.6")
        single = summary["universes"].max() == 1
        columns = ["low_km", "median_km", "high_km"] if single else ["width_km", "width_over_prior"]
        columns += [
            "bias_km",
            "information_nats" if single else "coverage",
            *(["ks_p"] if self.kind == "coverage" else []),
        ]
        summary = summary.astype({"events": int})[[*self.labels, "method", "mass", "events", *columns]]
        return summary.dropna(axis=1, how="all").round(3).reset_index(drop=True)


def _uniformity(ranks: pd.Series) -> float:
    """The Kolmogorov–Smirnov p-value of the truth's ranks, which are uniform if the posteriors are right."""
    from scipy.stats import kstest

    return float(kstest(ranks, "uniform").pvalue) if len(ranks) > 1 and ranks.notna().all() else np.nan


def write_study(folder: Path, result: StudyResult) -> None:
    cells = result.cells.astype(object).where(result.cells.notna(), None).to_dict("list")
    record = {"format_version": FORMAT_VERSION} | vars(result) | {"cells": cells}
    texts = {
        STUDY_FILE: json.dumps(record),
        "cells.csv": csv_text(result.cells),
        "summary.csv": csv_text(result.summary()),
    }
    for name, text in texts.items():
        with atomic_path(folder / name) as temporary:
            temporary.write_text(text, encoding="utf-8")


def load_study_result(folder: Path) -> StudyResult:
    path = folder / STUDY_FILE
    try:
        record = json.loads(read_bytes(path))
        if record.pop("format_version") > FORMAT_VERSION:
            raise InputError(f"{path}: is from a later pmeos_mpi; upgrade to open it")
        numbers = {name: float for name in _MEASURES if name not in ("method", "events")}
        return StudyResult(**record | {"cells": pd.DataFrame(record["cells"]).astype(numbers)})
    except (ValueError, KeyError, TypeError, AttributeError):
        raise InputError(f"{path}: not a study that pmeos_mpi wrote") from None


def guard_study(folder: Path, identity: str, overwrite: bool) -> None:
    if not overwrite and (folder / STUDY_FILE).exists() and load_study_result(folder).identity != identity:
        raise InputError(
            f"{folder} holds the result of a different study. Choose another --out, or replace it with "
            "--overwrite, which reuses the cells that have not changed."
        )
