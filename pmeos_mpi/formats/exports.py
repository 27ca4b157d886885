"""A run's samples in the forms that ArviZ, GetDist, spreadsheets and LALSuite open. None of them is needed."""

import re
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import h5py
import numpy as np

from pmeos_mpi.errors import InputError
from pmeos_mpi.formats.results import Result
from pmeos_mpi.runtime.atomic import atomic_path, writing

if TYPE_CHECKING:
    import pandas as pd

FORMATS = ("arviz", "getdist", "csv", "lal")
_EXPORTS = "exports"
_EXPORTED = re.compile(
    r"events\.csv|(calibrated|paper)"
    r"(\.(nc|txt|paramnames|ranges|properties\.ini)|_(posterior|bands|draws)\.csv|_\d{4,}\.dat)"
)
_FORMULA = re.compile(r"\s*[=+\-@]")
_SEGMENTS, _EVENTS_AT_ONCE = 4, 50_000
_LATEX = {
    "log_p1": r"\log_{10} p_1",
    r"gamma(\d)": r"\Gamma_\1",
    r"R(.*)_km": r"R_{\1}\,[\mathrm{km}]",
    r"Lambda(.*)": r"\Lambda_{\1}",
    "max_mass": r"M_\mathrm{max}\,[M_\odot]",
    "max_sound_speed": r"c_\mathrm{s,max}/c",
}
Files = dict[Path, Callable[[Path], Any]]  # each with the function that writes it


def _inert(cell: Any) -> Any:
    if not isinstance(cell, str):
        return cell
    # Python leaves a carriage return unquoted, so what follows it would start a row.
    return "'" * bool(_FORMULA.match(cell)) + cell.replace("\r", "\n")


def csv_text(frame: "pd.DataFrame", header: bool = True) -> str:
    """Text that a spreadsheet would run as a formula gets an apostrophe before it."""
    frame = frame.apply(lambda column: column.map(_inert) if column.dtype.kind == "O" else column)
    return frame.rename(columns=_inert).to_csv(index=False, header=header, lineterminator="\n")


def _write_text(parts: Iterable[str], path: Path) -> None:
    with atomic_path(path) as temporary, temporary.open("w", encoding="utf-8") as file:
        file.writelines(parts)


def thinned_rows(result: Result, method: str, count: int) -> np.ndarray:
    """Up to `count` of the posterior's rows, in order. At random, as a stride could keep to a few walkers."""
    rows = len(result.read(f"{method}/posterior/log_p1"))
    return np.sort(np.random.default_rng(0).permutation(rows)[:count])


def _effective_rows(result: Result, method: str) -> np.ndarray:
    """Swaps hide the chain's correlation from other tools. With no more draws than its ESS, little is left."""
    return thinned_rows(result, method, result.summary["methods"][method]["ess"] // _SEGMENTS * _SEGMENTS)


def _write_netcdf(result: Result, method: str, path: Path) -> None:
    """NetCDF-4 is HDF5 with named dimensions. The "chains" are successive parts of the run."""
    rows, summary = _effective_rows(result, method).reshape(_SEGMENTS, -1), result.summary["methods"][method]
    samples = {name: values[rows] for name, values in result.group(f"{method}/posterior").items()}
    statistics = {"total_log_likelihood": samples.pop("log_likelihood")}
    scales = {
        "chain": np.arange(_SEGMENTS),
        "draw": np.arange(rows.shape[1]),
        "mass": np.array(list(summary["radius_km"]), float),
    }
    with atomic_path(path) as temporary, h5py.File(temporary, "w", track_order=True) as file:
        for title, variables in (("posterior", samples), ("sample_stats", statistics)):
            group = file.create_group(title, track_order=True)
            group.attrs.update(
                inference_library="pmeos_mpi",
                inference_library_version=result.versions["pmeos_mpi"],
                method=method,
                ess=summary["ess"],
                simulated=int(result.summary["simulated"]),
            )
            for name in list(scales)[: max(values.ndim for values in variables.values())]:
                group.create_dataset(name, data=scales[name]).make_scale(name)
            for name, values in variables.items():
                for dimension, scale in zip(
                    group.create_dataset(name, data=values).dims, scales, strict=False
                ):
                    dimension.attach_scale(group[scale])


def _latex(name: str) -> str:
    return next(
        label.replace(r"\1", "".join(match.groups()))
        for pattern, label in _LATEX.items()
        if (match := re.fullmatch(pattern, name))
    )


def _getdist_files(result: Result, method: str, folder: Path) -> Files:
    from pmeos_mpi.physics.polytrope import BOX, PARAMETERS

    samples = result.posterior(method).iloc[_effective_rows(result, method)]
    minus_log_likelihood = -samples.pop("log_likelihood")
    names = [f"{name}{'' if name in PARAMETERS else '*'}\t{_latex(name)}\n" for name in samples]
    # GetDist corrects its densities at the edges that it is told of.
    ranges = dict(zip(PARAMETERS, BOX.tolist(), strict=True))
    ranges |= {name: result.job["radii"]["range_km"] for name in samples if name.endswith("_km")}
    ranges["max_mass"] = [result.job["eos"]["min_max_mass"], "N"]
    samples.insert(0, "minus_log_likelihood", minus_log_likelihood)
    samples.insert(0, "weight", 1)
    texts = {
        "txt": [samples.to_csv(sep=" ", header=False, index=False)],
        "paramnames": names,
        "ranges": [f"{name} {low} {high}\n" for name, (low, high) in ranges.items()],
        "properties.ini": ["burn_removed = T\n"],
    }
    return {folder / f"{method}.{suffix}": partial(_write_text, parts) for suffix, parts in texts.items()}


def _csv_files(result: Result, method: str, folder: Path) -> Files:
    events = (
        csv_text(result.events(slice(first, first + _EVENTS_AT_ONCE)), header=not first)
        for first in range(0, max(result.summary["events"], 1), _EVENTS_AT_ONCE)
    )
    return {
        folder / f"{method}_posterior.csv": partial(_write_text, [csv_text(result.posterior(method))]),
        folder / f"{method}_bands.csv": partial(_write_text, [csv_text(result.bands(method))]),
        folder / "events.csv": partial(_write_text, events),
    }


def _lal_files(result: Result, method: str, folder: Path, draws: int) -> Files:
    from pmeos_mpi.formats.eos_tables import write_lal_table
    from pmeos_mpi.physics.polytrope import PARAMETERS

    samples = result.posterior(method)
    if not 1 <= draws <= len(samples):
        raise InputError(
            f"{result.path}: --draws must be from 1 to its {len(samples):,} samples, not {draws}"
        )
    samples = samples.iloc[thinned_rows(result, method, draws)]
    names = [f"{method}_{number:04}.dat" for number in range(draws)]
    samples.insert(0, "file", names)
    return {
        folder / name: partial(write_lal_table, parameters=parameters)
        for name, parameters in zip(names, samples[list(PARAMETERS)].to_numpy(), strict=True)
    } | {folder / f"{method}_draws.csv": partial(_write_text, [csv_text(samples)])}


def remove_exports(folder: Path) -> None:
    """Those of a result that is being replaced, which would pass for the new one's."""
    for path in [path for format in FORMATS for path in (folder / _EXPORTS / format).glob("*")]:
        if _EXPORTED.fullmatch(path.name):
            with writing(path):
                path.unlink()


def export(
    result: Result,
    format: str,
    method: str | None = None,
    out: Path | str | None = None,
    *,
    draws: int = 100,
    overwrite: bool = False,
) -> list[Path]:
    """Write one method's samples, and return the files. `out` is a folder, or for ArviZ also a file."""
    method, format = result.method(method and method.lower()), format.lower()
    place = Path(out or result.path.parent / _EXPORTS / format)
    if format not in FORMATS:
        raise InputError(f"no export format {format!r}; there are {', '.join(FORMATS)}")
    if format == "arviz":
        path = place if place.suffix and not place.is_dir() else place / f"{method}.nc"
        files: Files = {path: partial(_write_netcdf, result, method)}
    elif format == "lal":
        files = _lal_files(result, method, place, draws)
    else:
        files = {"getdist": _getdist_files, "csv": _csv_files}[format](result, method, place)

    # Tables left from a larger export would be taken for part of this one.
    old_tables = list(place.glob(f"{method}_{'[0-9]' * 4}*.dat")) if format == "lal" else []
    for path in (*files, *old_tables):
        if path.parent.is_file():
            raise InputError(f"{path.parent}: is a file, where the export needs a folder")
        if path.exists() and path.samefile(result.path):
            raise InputError(f"{path}: is the result itself; choose another --out")
        if path.exists() and out and not overwrite:
            raise InputError(f"{path}: exists already. Choose another --out, or replace it with --overwrite.")
    for path, write in files.items():
        write(path)
    for path in set(old_tables) - set(files):
        with writing(path):
            path.unlink()
    return list(files)
