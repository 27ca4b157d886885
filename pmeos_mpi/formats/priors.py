"""Radius priors given as samples."""

import re
from pathlib import Path

import numpy as np

from pmeos_mpi.arrays import Floats
from pmeos_mpi.errors import InputError
from pmeos_mpi.formats.layout import column_key
from pmeos_mpi.formats.samples import MIN_SAMPLES
from pmeos_mpi.formats.tables import TextTable, read_table
from pmeos_mpi.physics.relation import MASSES

_COLUMNS = tuple(f"R{mass}_km" for mass in MASSES)
_RADIUS = re.compile(r"\br_?\{?1[._,p]?([2468])(?!\d)\}?_?[(\[]?(km)?[)\]]?")
_ANY_RADIUS = re.compile(r"\br(?:adius)?[_(]?\{?([12])[._,p]?(\d+)")
_WEIGHTS = ("weight", "weights", "w")
_RANGE_KM = (3, 100)  # wide enough for any star, and narrow enough to catch another unit


def read_radius_prior(path: Path, prior_mass: float) -> dict[float, tuple[Floats, Floats]]:
    """For each mass, the radii in km and their weights as given, or 1.

    Among several radii, the heavier may be empty, NaN or 0: that row is left out for those masses.
    """
    problems: list[str] = []
    table = read_table(path, expect=(*_COLUMNS, "weight"), problems=problems)
    radius_columns, weight_column = _columns(table, prior_mass)
    weights: Floats = np.ones(len(table))
    if weight_column is not None:
        weights = table.parse(weight_column)[0]
        problems += table.not_numbers(~np.isfinite(weights), weight_column)
        problems += table.problems(weights < 0, weight_column, "is a negative weight")
    prior, (low, high) = {}, _RANGE_KM
    needed = np.zeros(len(table), bool)
    for mass, column in sorted(radius_columns.items(), reverse=True):
        radii, unreadable = table.parse(column)
        reached = ~np.isnan(radii) & (radii != 0)
        needed |= reached | (len(radius_columns) == 1)
        problems += table.not_numbers(unreadable | needed & np.isnan(radii), column)
        outside = needed & ((radii < low) | (radii > high))
        problems += table.problems(outside, column, f"is not a radius in km, from {low} to {high}")
        prior[mass] = radii[reached], weights[reached]
        if not problems and len(np.unique(radii[reached & (weights > 0)])) < MIN_SAMPLES:
            problems.append(f"{path}: R{mass} needs {MIN_SAMPLES} or more different radii with some weight")
    if problems:
        raise InputError(*problems)
    return dict(sorted(prior.items()))


def _columns(table: TextTable, prior_mass: float) -> tuple[dict[float, int], int | None]:
    """The column of each mass's radius, and of the weights."""
    keys = [column_key(name) for name in table.columns]
    named = [
        (float(f"1.{found[1]}"), index) for index, key in enumerate(keys) if (found := _RADIUS.fullmatch(key))
    ]
    if named:
        weights = [index for index, key in enumerate(keys) if key in _WEIGHTS]
        for name, key in zip(table.columns, keys, strict=True):
            if key not in _WEIGHTS and re.search(r"w[ei]{1,2}gh?t|weigh", key):
                raise InputError(f"{table.path}: if column {name!r} holds plain weights, name it weight")
        if len(dict(named)) < len(named) or len(weights) > 1:
            raise InputError(f"{table.path}: more than one column gives the same radius, or the weights")
        return dict(named), weights[0] if weights else None
    # What stands above a headerless file's numbers may be a title, but must not contradict prior_mass.
    above = " ".join(table.preamble).lower()
    other_mass = any(float(".".join(digits)) != prior_mass for digits in _ANY_RADIUS.findall(above))
    with_masses = table.width == 2 and re.search(r"\br\w*\W+(km\W+)?m(ass|_?sun)?(\b|_)", above)
    plain = keys in ([], keys[:1]) or (keys[0].startswith("r") and keys[1] in _WEIGHTS)
    commented = bool(table.preamble) and all(line.lstrip()[:1] in ("", "#") for line in table.preamble)
    if table.width > 2 or other_mass or with_masses or not (plain or commented):
        raise table.missing(*_COLUMNS)
    return {prior_mass: 0}, 1 if table.width == 2 else None
