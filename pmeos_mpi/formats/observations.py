"""Posterior samples of other observations: a star's mass and radius, or a binary's masses and Λ."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from pmeos_mpi.arrays import Floats
from pmeos_mpi.errors import InputError
from pmeos_mpi.formats.inspiral import ALIASES
from pmeos_mpi.formats.posteriors import open_posterior
from pmeos_mpi.formats.tables import Table, read_table
from pmeos_mpi.inference.observations import (
    BinarySamples,
    StarSamples,
    effective_count,
    moments,
    tidal_matrix,
)
from pmeos_mpi.physics.sequence import CURVE_START

MIN_EFFECTIVE_SAMPLES = 100
_MOST_TOO_LIGHT = 0.1  # the share of a posterior that may lie below the start of an EoS's curve of stars
# Independent priors spread star 1's share of Λ̃ over 0 to 1, a width of 0.29. One EoS for both gives 0.03.
_LEAST_SHARE_WIDTH = 0.08

# Names are compared with only their letters and digits.
_WEIGHT = {"weight": ("weight", "weights", "w", "posterior_weight", "sample_weight")}
_STAR = {
    "mass": tuple(
        f"{name}{unit}" for name in ("mass", "m") for unit in ("", "_msun", "_msol", "_m☉", "_solar")
    ),
    "radius": tuple(f"{name}{unit}" for name in ("radius", "r", "r_eq", "r_e") for unit in ("", "_km")),
    **_WEIGHT,
}
_BINARY = {
    **{name: ALIASES[name] for name in ("mass_1_source", "mass_2_source", "mass_1", "mass_2")},
    "lambda_1": ("lambda_1", "lambda1", "Λ1"),
    "lambda_2": ("lambda_2", "lambda2", "Λ2"),
    "lambda_tilde": ("lambda_tilde", "lambdat"),
    "delta_lambda_tilde": ("delta_lambda_tilde", "dlambdat"),
    **_WEIGHT,
}
_LIKE_A_WEIGHT = re.compile(r"w[ei]{1,2}gh?t|weigh|^(log|ln)?wt?s?$|^prob|^multiplicity$|^counts?$")

# Wide enough for any posterior, and narrow enough to catch another unit or column.
_MASS = (0.1, 5.0, "a mass in M☉")
_RADIUS = (3.0, 50.0, "a radius in km")
_TIDAL = (0.0, 1e5, "a tidal deformability")
_SIGNED_TIDAL = (-1e5, 1e5, "a tidal deformability")
_ANY_WEIGHT = (0.0, np.inf, "a weight")


def read_mass_radius(path: Path, columns: Sequence[str] | None = None) -> StarSamples:
    """`columns` names the file's columns in order, in place of its header."""
    table = read_table(path, expect=_names(_STAR))
    if columns is None and table.width == 2 and not (table.columns and _find(table, _STAR, None)):
        # No star's mass in M☉ is as large as its radius in km.
        radius_first = np.nansum(np.sign(table.parse(0)[0] - table.parse(1)[0])) > 0
        columns = ("radius", "mass") if radius_first else ("mass", "radius")
    found = _find(table, _STAR, columns)
    samples = StarSamples(*_read(table, found, {"mass": _MASS, "radius": _RADIUS}))
    _check(path, samples.mass, {"mass": samples.mass, "radius": samples.radius_km}, samples.weight)
    if abs(np.corrcoef(samples.mass, samples.radius_km)[0, 1]) > 0.9999:
        raise InputError(f"{path}: mass and radius lie on one line, so these are not posterior samples")
    return samples


def read_mass_tidal(
    path: Path, columns: Sequence[str] | None = None, label: str | None = None, redshift: float | None = None
) -> BinarySamples:
    """From a table, or a Bilby, PESummary or LALInference result. `redshift` is for detector-frame masses."""
    frame = "_source" if redshift is None else ""
    parts = []
    with open_posterior(path, label, _names(_BINARY)) as (chains, _):
        for chain in chains:
            found = _find(chain, _BINARY, columns)
            if redshift is None and "mass_1" in found and "mass_1_source" not in found:
                raise InputError(
                    f"{path}: its masses are in the detector frame, as their names do not say source; "
                    "give the constraint a redshift (0 if they are not redshifted)"
                )
            if redshift is not None and "mass_1_source" in found and "mass_1" not in found:
                raise InputError(f"{path}: its masses are in the source frame already; remove redshift")
            parts.append(_read_binary(chain, found, frame))
    if not parts:
        raise InputError(f"{path}: has no samples")
    rows = np.hstack(parts)
    rows[:2] /= 1 + (redshift or 0)
    samples = BinarySamples(*np.where(rows[0] >= rows[1], rows, rows[[1, 0, 3, 2, 4]]))
    _check(path, samples.mass_2, {"mass ratio": samples.ratio, "Λ": samples.effective_tidal}, samples.weight)
    if moments(samples.share, samples.weight)[1] < _LEAST_SHARE_WIDTH:
        raise InputError(
            f"{path}: Λ1 and Λ2 are tied together, as by a common EoS, and that prior cannot be divided out; "
            "use samples in which they vary independently"
        )
    return samples


def _names(aliases: Mapping[str, Sequence[str]]) -> tuple[str, ...]:
    return tuple(name for names in aliases.values() for name in names)


def _key(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


def _find(
    table: Table, aliases: Mapping[str, Sequence[str]], columns: Sequence[str] | None
) -> dict[str, int]:
    """The position of each quantity that the table has."""
    if columns is not None and len(columns) != table.width:
        raise InputError(f"{table.path}: has {table.width} columns, but columns names {len(columns)}")
    if not (names := columns or table.columns):
        raise InputError(
            f'{table.path}: has no header line; name its {table.width} columns with columns = ["...", ...], '
            f'from {", ".join(aliases)}, and "" for one to skip'
        )
    meanings = {_key(name): quantity for quantity, known in aliases.items() for name in known}
    found: dict[str, int] = {}
    for index, name in enumerate(names):
        if quantity := meanings.get(_key(name)):
            if quantity in found:
                raise InputError(
                    f"{table.path}: columns {names[found[quantity]]!r} and {name!r} both give the {quantity}"
                )
            found[quantity] = index
        elif columns is not None and name:
            raise InputError(f'{table.path}: {name!r} in columns is not "" or one of {", ".join(aliases)}')
        elif _LIKE_A_WEIGHT.search(_key(name)):
            raise InputError(f"{table.path}: if column {name!r} holds plain weights, name it weight")
    return found


def _read(table: Table, found: Mapping[str, int], wanted: Mapping[str, tuple[float, float, str]]) -> Floats:
    """One row for each wanted quantity and one for the weights, without the samples of no weight."""
    if absent := [quantity for quantity in wanted if quantity not in found]:
        has = f"its header has {', '.join(table.columns[:30])}; " if table.columns else ""
        raise InputError(
            f"{table.path}: no column for {' or '.join(absent)}; {has}"
            'name its columns in order with columns = ["...", ...]'
        )
    weight = table.parse(found["weight"])[0] if "weight" in found else np.ones(len(table))
    rows, problems = [], []
    for quantity, (low, high, meaning) in {**wanted, "weight": _ANY_WEIGHT}.items():
        values = weight if quantity == "weight" else table.parse(found[quantity])[0]
        if values.shape != weight.shape:
            raise InputError(f"{table.path}: has a different number of samples of {quantity}")
        if quantity in found:
            outside = np.isfinite(values) & ((values < low) | (values > high)) & (weight != 0)
            problems += table.not_numbers(~np.isfinite(values), found[quantity])
            problems += table.problems(
                outside, found[quantity], f"is not {meaning}, from {low:g} to {high:g}"
            )
        rows.append(values)
    if problems:
        raise InputError(*problems)
    return np.array(rows)[:, weight > 0]


def _read_binary(table: Table, found: Mapping[str, int], frame: str) -> Floats:
    """Rows of m1, m2, Λ1, Λ2 and weight."""
    masses = {f"mass_1{frame}": _MASS, f"mass_2{frame}": _MASS}
    if "lambda_1" in found or "delta_lambda_tilde" not in found:
        return _read(table, found, {**masses, "lambda_1": _TIDAL, "lambda_2": _TIDAL})
    rows = _read(table, found, {**masses, "lambda_tilde": _SIGNED_TIDAL, "delta_lambda_tilde": _SIGNED_TIDAL})
    rows[:2] = np.sort(rows[:2], axis=0)[::-1]
    rows[2:4] = np.linalg.solve(tidal_matrix(rows[1] / rows[0]), rows[2:4].T[..., None])[..., 0].T
    # A prior on Λ̃ and δΛ̃ can reach negative Λ, where no EoS goes.
    return rows[:, (rows[2:4] >= 0).all(axis=0)]


def _check(path: Path, lighter_mass: Floats, coordinates: Mapping[str, Floats], weight: Floats) -> None:
    x, y = coordinates.values()
    count = effective_count(x, y, weight) if len(weight) else 0
    if round(count) < MIN_EFFECTIVE_SAMPLES:
        raise InputError(
            f"{path}: has {count:.0f} effective samples, given repeats and weights; "
            f"it needs {MIN_EFFECTIVE_SAMPLES}"
        )
    for name, values in coordinates.items():
        if np.ptp(values) <= 1e-6 * values.max():
            raise InputError(f"{path}: every sample has the same {name}")
    if (light := np.average(lighter_mass < CURVE_START, weights=weight)) > _MOST_TOO_LIGHT:
        raise InputError(
            f"{path}: {light:.0%} of its samples have a star under {CURVE_START} M☉, "
            f"the lightest that is modelled; the limit is {_MOST_TOO_LIGHT:.0%}"
        )
