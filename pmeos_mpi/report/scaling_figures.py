"""How a result improves with the number of simulated events, and where the relation's error ends that.

Each function takes the rows of `scaling_points`.
"""

import math
from collections.abc import Iterator
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pmeos_mpi.report.style import NAMES, PAGE_INCHES, PALETTE, legend_above, literal, log_axis, radius_label

# At this multiple of the floor, the relation's error is half of the variance.
TAKEOVER = math.sqrt(2)
_FLOOR: dict[str, Any] = {"linestyle": "--", "linewidth": 0.7}
_STAR: dict[str, Any] = {"marker": "*", "linestyle": "", "markersize": 10, "mec": "black", "mew": 0.4}
_AXES = {"events": "Simulated events", "years": "Years of observation"}
_MEASURES = {
    "width_km": f"90 % width of {radius_label(1.6)} (km)",
    "bias_km": "Median − truth (km)",
    "information_nats": "Information (nats)",
}


def scaling_points(cells: pd.DataFrame) -> pd.DataFrame:
    """A row for each setting, method and radius: the median over universes, and their 16 and 84 % points."""
    groups = cells.assign(bias_km=cells["median_km"] - cells["truth_km"]).groupby(
        ["curve", "setting", "method", "mass"], sort=False
    )
    points = groups[[*_AXES, *_MEASURES, "floor_width_km"]].median()
    for end, level in (("low", 0.16), ("high", 0.84)):
        points = points.join(groups[list(_MEASURES)].quantile(level).add_suffix(f"_{end}"))
    return points.reset_index()


def takeover(points: pd.DataFrame) -> dict[str, Any]:
    """Where one curve's width first falls to TAKEOVER times its floor, interpolated in logarithms."""
    points = points.sort_values("events")
    floor_km = points["floor_width_km"].iloc[-1]
    excess = np.log(points["width_km"].to_numpy() / (TAKEOVER * floor_km))
    found = {"floor_km": floor_km, "last": points.iloc[-1], "reached": (excess <= 0).any()}
    after = int(np.argmax(excess <= 0))
    pair = [after, max(after - 1, 0)]
    where = {name: np.exp(np.interp(0, excess[pair], np.log(points[name].iloc[pair]))) for name in _AXES}
    return found | where | {"at_first": after == 0}


def _curves(points: pd.DataFrame, **chosen: Any) -> Iterator[tuple[pd.DataFrame, dict[str, Any]]]:
    """The chosen rows of each curve, with a look that it keeps in every panel."""
    for (curve, rows), colour, marker in zip(
        points.groupby("curve", sort=False), cycle(PALETTE), cycle("os^Dv")
    ):
        rows = rows[rows[list(chosen)].eq(pd.Series(chosen)).all(axis=1)].sort_values("events")
        if len(rows):
            label = f" {literal(curve or 'All events')}"  # legends leave out a label that starts with "_"
            yield rows, {"color": colour, "marker": marker, "markersize": 3, "label": label}


def _plot(axes: Axes, rows: pd.DataFrame, x: str, y: str, look: dict[str, Any]) -> None:
    axes.fill_between(rows[x], rows[f"{y}_low"], rows[f"{y}_high"], color=look["color"], alpha=0.15)
    axes.plot(rows[x], rows[y], **look)


def _plot_floor(axes: Axes, rows: pd.DataFrame, x: str, colour: str) -> None:
    found = takeover(rows)
    axes.axhline(found["floor_km"], color=colour, **_FLOOR)
    if found["reached"] and not found["at_first"]:
        axes.plot(found[x], TAKEOVER * found["floor_km"], color=colour, **_STAR)


def _legend(figure: Figure, points: pd.DataFrame) -> None:
    if points["floor_width_km"].notna().any():
        figure.axes[-1].plot([], [], **_FLOOR, color="0.3", label="After endless events")
        figure.axes[-1].plot([], [], **_STAR, color="0.7", label="The relation takes over")
    legend_above(figure, 4)


def scaling_figure(points: pd.DataFrame, x: str) -> Figure:
    methods = list(points["method"].unique())
    figure = Figure(figsize=(PAGE_INCHES, 6.8))
    grid = figure.subplots(len(_MEASURES), len(methods), sharex=True, squeeze=False)
    for method, (width, bias, information) in zip(methods, grid.T, strict=True):
        for rows, look in _curves(points.dropna(subset=x), method=method, mass=1.6):
            for axes, measure in zip((width, bias, information), _MEASURES, strict=True):
                _plot(axes, rows, x, measure, look)
            if rows["floor_width_km"].notna().all():
                _plot_floor(width, rows, x, look["color"])
        bias.axhline(0, color="black", linewidth=0.5)
        width.set_title(NAMES[method])
        log_axis(width, "y", 9)
        information.set(xlabel=_AXES[x], ylim=(0, None))
    log_axis(grid[0, 0], "x")
    for axes, label in zip(grid[:, 0], _MEASURES.values(), strict=True):
        axes.set_ylabel(label)
    _legend(figure, points)
    return figure


def floor_figure(points: pd.DataFrame) -> Figure:
    figure = Figure(figsize=(PAGE_INCHES, 5.4))
    grid = figure.subplots(2, 2, sharex=True, sharey=True)
    for axes, mass in zip(grid.flat, points["mass"].unique(), strict=True):
        for rows, look in _curves(points.dropna(subset="floor_width_km"), mass=mass):
            _plot(axes, rows, "events", "width_km", look)
            _plot_floor(axes, rows, "events", look["color"])
        axes.set(title=radius_label(mass), xlabel=_AXES["events"], ylabel="90 % width (km)")
    log_axis(grid[0, 0], "x")
    log_axis(grid[0, 0], "y")
    for axes in grid.flat:
        axes.label_outer()
    _legend(figure, points)
    return figure
