"""Radius and tidal deformability against mass: a row for each method."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pmeos_mpi.formats.results import Result
from pmeos_mpi.report.style import COLOURS, MASS_LABEL, NAMES, PAGE_INCHES, TRUTH, legend_above, log_axis

LEAST_SHARE = 0.05  # of the samples must reach a mass for the band to be drawn there


def _band(axes: Axes, bands: dict[str, np.ndarray], name: str, kind: str) -> None:
    drawn = bands["share_reaching"] >= LEAST_SHARE
    mass, (lowest, low, median, high, highest) = bands["mass"][drawn], bands[name][drawn].T
    fill = axes.fill_betweenx if name == "radius_km" else axes.fill_between
    if kind == "prior":
        fill(mass, lowest, highest, facecolor="0.95", edgecolor=COLOURS[kind], linewidth=0.7, label="Prior")
    else:
        fill(mass, lowest, highest, color=COLOURS[kind], alpha=0.25)
        fill(mass, low, high, color=COLOURS[kind], alpha=0.35)
        axes.plot(*_points(name, mass, median), color=COLOURS[kind], linewidth=1, label=NAMES[kind])


def _points(name: str, mass: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return (values, mass) if name == "radius_km" else (mass, values)


def band_figure(result: Result) -> Figure:
    figure = Figure(figsize=(PAGE_INCHES, 0.6 + 2.4 * len(result.methods)))
    grid = figure.subplots(len(result.methods), 2, sharex="col", sharey="col", squeeze=False)
    truth = result.group("truth") if "truth" in result else None
    for method, row in zip(result.methods, grid, strict=True):
        prior, posterior = result.group(f"{method}/prior_bands"), result.group(f"{method}/bands")
        for axes, name in zip(row, ("radius_km", "tidal_deformability"), strict=True):
            _band(axes, prior, name, "prior")
            _band(axes, posterior, name, method)
            if truth:
                axes.plot(*_points(name, truth["mass"], truth[name]), **TRUTH)
        row[0].set(ylabel=MASS_LABEL, ymargin=0)
        row[1].set(ylabel="Tidal deformability Λ", xmargin=0)
    log_axis(grid[-1, 1], "y")
    grid[-1, 0].set_xlabel("Radius (km)")
    grid[-1, 1].set_xlabel(MASS_LABEL)
    legend_above(figure)
    return figure
