"""A subset of a table's rows, chosen by the values in its columns."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from pmeos_mpi.arrays import Booleans
from pmeos_mpi.errors import InputError, gathering, raise_any
from pmeos_mpi.formats.tables import Table


def selected_rows(table: Table, select: Mapping[str, Any]) -> Booleans:
    """The rows that meet every condition: a value, a list of values, or inclusive `min` and `max`."""
    chosen, problems = np.ones(len(table), bool), list[str]()
    unknown = {}  # for each range, the rows that have no number to judge
    for column, condition in select.items():
        with gathering(problems):
            chosen &= _meets(table, column, condition)
            if isinstance(condition, Mapping):
                unknown[column] = np.isnan(table.parse(column)[0])
    for column, rows in unknown.items():
        problems += table.problems(rows & chosen, column, "is not a number, so it may be in the range or not")
    raise_any([f"{problem} (in select)" for problem in problems])
    if not chosen.any():
        raise InputError(f"{table.path}: no row meets select = {dict(select)}")
    return chosen


def _meets(table: Table, column: str, condition: Any) -> Booleans:
    if isinstance(condition, Mapping):
        limits = {key: limit for key, limit in condition.items() if limit is not None}
        if not all(key in ("min", "max") and isinstance(limit, int | float) for key, limit in limits.items()):
            raise InputError(f"{table.path}: a range of {column} takes numbers min and max, not {limits}")
        values = table.numbers(column, allow_missing=True)
        return ~((values < limits.get("min", -np.inf)) | (values > limits.get("max", np.inf)))
    text, found = table.text(column), np.zeros(len(table), bool)
    for value in condition if isinstance(condition, list | tuple) else [condition]:
        if isinstance(value, bool):
            equal = (np.strings.lower(text) == str(value).lower()) | (text == str(int(value)))
        elif isinstance(value, int | float):
            equal = table.parse(column)[0] == value
        else:
            equal = text == str(value)
        if not equal.any():  # a typing slip would otherwise shrink the subset unseen
            seen = ", ".join(list(dict.fromkeys(text[:10_000].tolist()))[:8])
            raise InputError(f"{table.path}: no row has {column} = {value!r}; its values include {seen}")
        found |= equal
    return found
