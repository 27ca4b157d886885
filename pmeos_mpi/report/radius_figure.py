"""The four radii: every interval on one axis, and then each method's densities on an axis of their own."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from pmeos_mpi.formats.results import Result
from pmeos_mpi.report.style import COLOURS, NAMES, PAGE_INCHES, TRUTH, legend_above, radius_label

_STACKED = "Paper’s stack (Eq. 7)"
_VISIBLE = 0.004  # of a density's peak
_WIDEST = 4  # how much a panel may widen to take in the truth


def _intervals(axes: Axes, result: Result, mass: str) -> None:
    methods = result.summary["methods"]
    bars = [("prior", methods[result.method()]["prior_radius_km"])]
    for method, summary in methods.items():
        bars += [("stacked", summary["stacked_radius_km"])] if "stacked_radius_km" in summary else []
        bars.append((method, summary["radius_km"]))
    for row, (kind, points) in enumerate(bars):
        low, median, high = points[mass]
        axes.plot([low, median, high], [row] * 3, "o-", color=COLOURS[kind], markevery=[1], markersize=3.5)
    low, high = result.job["radii"]["range_km"]
    margin = 0.04 * (high - low)
    axes.set(xlim=(low - margin, high + margin), ylim=(len(bars) - 0.3, -0.7))


def _densities(axes: Axes, result: Result, method: str, index: int) -> None:
    curves = {method: result.group(f"{method}/posterior_density", index)}
    if method == "paper":
        curves["stacked"] = result.group("paper/stacked_density", index)
    prior = result.group(f"{method}/prior_density", index)
    axes.plot(prior["radius_km"], prior["density"], color=COLOURS["prior"], label="Prior", linewidth=1)
    for kind, curve in curves.items():
        style = "--" if kind == "stacked" else "-"
        axes.plot(
            curve["radius_km"], curve["density"], style, color=COLOURS[kind], label=NAMES.get(kind, _STACKED)
        )
    axes.fill_between(
        curves[method]["radius_km"], curves[method]["density"], color=COLOURS[method], alpha=0.2
    )

    seen = np.concatenate(
        [each["radius_km"][each["density"] >= _VISIBLE * each["density"].max()] for each in curves.values()]
    )
    inside = (prior["radius_km"] >= seen.min()) & (prior["radius_km"] <= seen.max())
    top = max(prior["density"][inside].max(initial=0), *(each["density"].max() for each in curves.values()))
    axes.set(xlim=(seen.min(), seen.max()), ylim=(0, 1.22 * top))


def _mark_truth(axes: Axes, truth_km: float) -> None:
    low, high = axes.get_xlim()
    if np.ptp([low, high, truth_km]) <= _WIDEST * (high - low):
        axes.axvline(truth_km, **TRUTH)
        margin = 0.05 * (high - low)
        axes.set_xlim(min(low, truth_km - margin), max(high, truth_km + margin))
    else:
        text, side = (
            (f"← truth, {truth_km:.2f}", "left") if truth_km < low else (f"truth, {truth_km:.2f} →", "right")
        )
        axes.text(
            0.03 if truth_km < low else 0.97,
            0.96,
            text,
            transform=axes.transAxes,
            ha=side,
            va="top",
            size=8.5,
        )


def radius_figure(result: Result) -> Figure:
    masses, rows = list(result.summary["methods"][result.method()]["radius_km"]), len(result.methods)
    figure = Figure(figsize=(PAGE_INCHES, 1.5 + 1.55 * rows))
    grid = figure.subplots(
        1 + rows, len(masses), height_ratios=[0.55] + [1] * rows, subplot_kw={"yticks": []}
    )
    for index, (mass, column) in enumerate(zip(masses, grid.T, strict=True)):
        _intervals(column[0], result, mass)
        for axes, method in zip(column[1:], result.methods, strict=True):
            _densities(axes, result, method, index)
        for axes in column:
            if truth_km := result.summary.get("truth", {}).get("radius_km", {}).get(mass):
                _mark_truth(axes, truth_km)
            # Close ticks have long labels.
            axes.xaxis.set_major_locator(
                MaxNLocator(4 if np.ptp(axes.get_xlim()) > 0.1 else 2, steps=[1, 2, 5])
            )
        column[-1].set_xlabel(f"{radius_label(mass)} (km)")
    grid[0, 0].set_ylabel("90 %\nintervals")
    for axes, method in zip(grid[1:, 0], result.methods, strict=True):
        axes.set_ylabel(f"{NAMES[method]}:\ndensity")
    legend_above(figure)
    return figure
