"""The corner plot and the traces.

The corner package is not used: it imports pyplot and any ArviZ, which takes longer than the whole report.
"""

from itertools import combinations_with_replacement
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from pmeos_mpi.arrays import Floats
from pmeos_mpi.formats.exports import thinned_rows
from pmeos_mpi.formats.results import Result
from pmeos_mpi.report.style import COLOURS, NAMES, PAGE_INCHES, TRUTH, legend_above, radius_label

_PARAMETERS = {
    "log_p1": r"$\log_{10} p_1$",
    "gamma1": r"$\Gamma_1$",
    "gamma2": r"$\Gamma_2$",
    "gamma3": r"$\Gamma_3$",
}
_BINS, _CORNER_SAMPLES = 40, 50_000
_SPECK = 0.06  # a posterior within this share of both axes gets a ring
_TRACE_POINTS, _WALKERS_SHOWN = 400, 3


def smoothed_histogram(*columns: Floats) -> tuple[list[Floats], Floats]:
    """Bin centres and counts, over the samples' own range, so that a narrow posterior is resolved too."""
    ranges = np.quantile(columns, [0.0005, 0.9995], axis=1).T
    counts, edges = np.histogramdd(columns, _BINS, ranges.tolist())
    # Scott's rule, on each column's spread at fixed values of the other, which keeps a thin ridge thin.
    spreads = np.diag(np.linalg.pinv(np.atleast_2d(np.cov(columns)))) ** -0.5
    widths = spreads * len(columns[0]) ** (-1 / (4 + len(columns))) * _BINS / np.ptp(ranges, axis=1)
    steps = np.arange(_BINS)
    for width in widths.clip(0.7):
        kernel = np.exp(-0.5 * ((steps[:, None] - steps) / width) ** 2)
        # Rows sum to 1, or the density would sag at the prior's edges.
        counts = (kernel / kernel.sum(axis=1, keepdims=True) @ counts).T
    return [(each[1:] + each[:-1]) / 2 for each in edges], counts


def enclosing_levels(density: Floats, shares: list[float]) -> Floats:
    """The heights above which lie these shares of the whole."""
    falling = np.sort(density, axis=None)[::-1]
    return falling[np.searchsorted(np.cumsum(falling), np.multiply(shares, falling.sum()))]


def _contours(axes: Axes, x: Floats, y: Floats, colour: str, spans: Floats) -> None:
    centres, counts = smoothed_histogram(x, y)
    levels = np.unique(enclosing_levels(counts, [0.9, 0.5]))
    axes.contourf(*centres, counts.T, [*levels, np.inf], colors=[(colour, 0.15), (colour, 0.4)])
    axes.contour(*centres, counts.T, levels, colors=colour, linewidths=0.7)
    if all(np.ptp(each) < _SPECK * span for each, span in zip(centres, spans, strict=True)):
        axes.plot(np.median(x), np.median(y), "o", color=colour, fillstyle="none", markersize=6)


def corner_figure(result: Result) -> Figure:
    labels = [*_PARAMETERS.values(), f"{radius_label(1.6)} (km)"]
    samples = {}
    for method in result.methods:
        rows = thinned_rows(result, method, _CORNER_SAMPLES)
        columns = [result.read(f"{method}/posterior/{name}")[rows] for name in _PARAMETERS]
        samples[method] = [*columns, result.read(f"{method}/posterior/radius_km", np.s_[:, 2])[rows]]
    truth = result.summary.get("truth", {})
    truths: list[Any] = [
        *map((truth.get("parameters") or {}).get, _PARAMETERS),
        truth.get("radius_km", {}).get("1.6"),
    ]
    limits = []
    for index, true in enumerate(truths):
        ends = [end for each in samples.values() for end in np.quantile(each[index], [0.0005, 0.9995])]
        ends += [true] if true else []
        limits.append((min(ends) - 0.02 * np.ptp(ends), max(ends) + 0.02 * np.ptp(ends)))

    figure = Figure(figsize=(0.9 * PAGE_INCHES,) * 2)
    figure.set_layout_engine("none")  # fixed margins are quicker
    grid = figure.add_gridspec(5, 5, left=0.1, right=0.985, bottom=0.08, top=0.985, wspace=0.07, hspace=0.07)
    spans = np.ptp(limits, axis=1)
    ticks = [
        [tick for tick in MaxNLocator(4, steps=[1, 2, 4, 5]).tick_values(*ends) if ends[0] < tick < ends[1]]
        for ends in np.array(limits) + spans[:, None] * [0.08, -0.08]
    ]
    for column, row in combinations_with_replacement(range(len(labels)), 2):
        axes = figure.add_subplot(grid[row, column], xlim=limits[column], xticks=ticks[column])
        for method, columns in samples.items():
            if row == column:
                (centres,), counts = smoothed_histogram(columns[row])
                outline = np.pad(centres, 1, "edge"), np.pad(counts / counts.max(), 1)
                axes.plot(*outline, color=COLOURS[method], label=NAMES[method])
            else:
                _contours(axes, columns[column], columns[row], COLOURS[method], spans[[column, row]])
        if truths[column]:
            axes.axvline(truths[column], **TRUTH)
        if truths[row] and row != column:
            axes.axhline(truths[row], **TRUTH)
        axes.set(
            **{"ylim": (0, 1.1), "yticks": []}
            if row == column
            else {"ylim": limits[row], "yticks": ticks[row]}
        )
        axes.set(xlabel=labels[column], ylabel=labels[row] if row else "")
        axes.label_outer()
    figure.legend(*figure.axes[-1].get_legend_handles_labels(), loc="upper right", fontsize=11)
    return figure


def trace_figure(result: Result) -> Figure:
    labels = _PARAMETERS | {"log_likelihood": "ln $L$"}
    figure = Figure(figsize=(PAGE_INCHES, 5.2))
    grid = figure.subplots(len(labels), len(result.methods), sharex="col", squeeze=False)
    for method, column in zip(result.methods, grid.T, strict=True):
        sampler, colour = result.summary["methods"][method]["sampler"], COLOURS[method]
        for axes, name in zip(column, labels, strict=True):
            chain = result.read(f"{method}/posterior/{name}").reshape(-1, sampler["walkers"])
            steps = sampler["steps"] - sampler["stride"] * np.arange(len(chain))[::-1]
            shown = slice(None, None, -(-len(chain) // _TRACE_POINTS))
            steps, chain = steps[shown], chain[shown]
            axes.fill_between(steps, *np.quantile(chain, [0.05, 0.95], axis=1), color=colour, alpha=0.2)
            axes.plot(steps, chain[:, :_WALKERS_SHOWN], color="0.3", linewidth=0.3, alpha=0.6)
            axes.plot(steps, chain.mean(axis=1), color=colour, label=NAMES[method])
            axes.locator_params(nbins=3)
            axes.set_xmargin(0)
        column[-1].set_xlabel("Step")
    for axes, label in zip(grid[:, 0], labels.values(), strict=True):
        axes.set_ylabel(label)
    legend_above(figure)
    return figure
