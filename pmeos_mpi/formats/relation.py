"""The f_peak relation in files: tables of merger simulations, our fit of them, and BAYESTACK's draws."""

import json
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np

from pmeos_mpi.arrays import Floats
from pmeos_mpi.errors import InputError
from pmeos_mpi.formats.files import read_bytes
from pmeos_mpi.formats.selection import selected_rows
from pmeos_mpi.formats.tables import Table, read_table
from pmeos_mpi.physics import relation
from pmeos_mpi.physics.relation import HZ_PER_KHZ, MASSES, Fit, Prediction, Relation, Simulations

_RADIUS_COLUMNS = tuple(f"R{mass}_km" for mass in MASSES)
# The simulations that Eq. 5 rests on, in Vretinaris et al.'s table, which holds others too.
PAPER_CATALOGUE = "CFC/SPH"
_MIN_EOS, _MIN_DRAWS = 5, 20
_SHAPES = {"weights": 4, "offset_sizes": 3, "chirp_mass_range": 2, "radius_range_km": 2}


def read_simulations(path: Path, catalogue: str | None = None) -> tuple[Simulations, str]:
    """The rows that have all four radii, and a sentence that says which those are."""
    table = read_table(path, expect=("eos", "mchirp_msun", "fpeak_khz", *_RADIUS_COLUMNS))
    if catalogue is None and "catalogue" in table and PAPER_CATALOGUE in table.text("catalogue"):
        catalogue = PAPER_CATALOGUE
    chosen = selected_rows(table, {} if catalogue in (None, "all") else {"catalogue": catalogue})
    radius_km = np.transpose([_within(table, name, 5, 25, allow_missing=True) for name in _RADIUS_COLUMNS])
    rows = chosen & np.isfinite(radius_km).all(axis=1)
    simulations = Simulations(
        np.array(table.text("eos")[rows].tolist()),
        _within(table, "mchirp_msun", 0.5, 3)[rows],
        _within(table, "fpeak_khz", 0.5, 8)[rows] * HZ_PER_KHZ,
        radius_km[rows],
    )
    count = len(simulations.rows_by_eos())
    if count < _MIN_EOS or len(simulations.rows_with_curves()) < 2:
        raise InputError(
            f"{path}: the relation's error needs {_MIN_EOS} or more EoS with radii, two of them simulated at "
            f"{relation.MIN_MASSES_FOR_CURVE} or more chirp masses"
        )
    subset = f" of catalogue {catalogue}" if catalogue not in (None, "all") else ""
    lacking = np.count_nonzero(chosen & ~rows)
    return (
        simulations,
        f"{rows.sum()} simulations{subset}, of {count} EoS ({lacking} left out for lack of radii)",
    )


def _within(table: Table, name: str, low: float, high: float, allow_missing: bool = False) -> Floats:
    values = table.numbers(name, allow_missing=allow_missing)
    if problems := table.problems((values < low) | (values > high), name, f"is not between {low} and {high}"):
        raise InputError(*problems)
    return values


def relation_json(fitted: Relation, source: str) -> str:
    prediction = fitted.prediction
    assert prediction is not None
    record = {
        "form": "f_peak[kHz] = b0 + b1*Mc + b2*Mc^2 + b3*R*Mc + b4*R*Mc^2 + b5*R^2*Mc",
        "source": source,
        "fits": {str(mass): vars(fit) for mass, fit in zip(MASSES, fitted.fits, strict=True)},
        "prediction": vars(prediction.fit)
        | {name: vars(prediction)[name] for name in (*_SHAPES, "scatter_hz")},
    }
    return json.dumps(record, indent=1, default=np.ndarray.tolist) + "\n"


def read_relation(path: Path) -> Relation:
    """The output of `pmeos fit-relation`. Without its "prediction", it serves only the paper method."""
    try:
        record = json.loads(read_bytes(path, 2**20))
        fits = tuple(_fit(record["fits"][str(mass)]) for mass in MASSES)
        if (given := record.get("prediction")) is None:
            return Relation(fits, None)
        arrays: dict[str, Any] = {name: _array(given[name], (size,)) for name, size in _SHAPES.items()}
        if not np.isclose(arrays["weights"].sum(), 1) or arrays["weights"].min() < 0:
            raise ValueError("the weights must be shares that sum to 1")
        if arrays["offset_sizes"].min() <= 0 or not float(given["scatter_hz"]) >= 0:
            raise ValueError("offset_sizes must be positive, and scatter_hz not negative")
        return Relation(fits, Prediction(fit=_fit(given), scatter_hz=float(given["scatter_hz"]), **arrays))
    except (ValueError, KeyError, TypeError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise InputError(f"{path}: not a relation as `pmeos fit-relation` writes it: {cause}") from None


def _fit(record: dict[str, Any]) -> Fit:
    fit = Fit(_array(record["mean"], (6,)), _array(record["covariance"], (6, 6)))
    if np.linalg.eigvalsh(fit.covariance)[0] < -1e-9:
        raise ValueError("a covariance has a negative variance")
    return fit


def _array(values: Any, shape: tuple[int, ...]) -> Floats:
    array = np.array(values, float)
    if array.shape != shape or not np.isfinite(array).all():
        raise ValueError(f"expected finite numbers of shape {shape}, not {str(values)[:60]}")
    return array


@cache
def built_in_relation() -> Relation:
    return read_relation(Path(str(files("pmeos_mpi") / "data/relation.json")))


def read_coefficient_draws(path: Path) -> Fit:
    """The Gaussian law of draws of the six coefficients, one draw a row."""
    table = read_table(path)
    if table.width != 6 or len(table) < _MIN_DRAWS:
        raise InputError(
            f"{path}: expected {_MIN_DRAWS} or more draws of Eq. 5's six coefficients, one a row; "
            f"it has {len(table)} rows of {table.width}"
        )
    draws = np.array([table.numbers(column) for column in range(6)])
    return Fit(draws.mean(axis=1), np.cov(draws, bias=True))
