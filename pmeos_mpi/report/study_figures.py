"""The figures of a sweep and of a coverage study. Each takes rows of cells, with a `setting` column."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.special import bdtr

from pmeos_mpi.report.style import (
    COLOURS,
    NAMES,
    PAGE_INCHES,
    PALETTE,
    TRUTH,
    legend_above,
    literal,
    log_axis,
    radius_label,
)


def _setting_rows(cells: pd.DataFrame) -> tuple[Figure, dict[float, Axes], pd.DataFrame]:
    """A panel for each radius, and the medians over universes with the `row` at which to draw them."""
    settings, methods, masses = (list(cells[name].unique()) for name in ("setting", "method", "mass"))
    measures = ["low_km", "median_km", "high_km", "width_km", "prior_width_km", "truth_km"]
    medians = cells.groupby(["setting", "method", "mass"], sort=False)[measures].median().reset_index()
    medians["centre"] = medians["setting"].map(settings.index)
    medians["row"] = medians["centre"] + 0.3 * (medians["method"].map(methods.index) - (len(methods) - 1) / 2)
    figure = Figure(figsize=(PAGE_INCHES, 1.1 + 0.33 * len(settings)))
    panels = figure.subplots(1, len(masses), sharey=True)
    names = ["\n".join(literal(part, 36) for part in setting.split("; ", 1)) for setting in settings]
    panels[0].set_yticks(range(len(settings)), names)
    panels[0].set_ylim(len(settings) - 0.5, -0.5)
    for axes in panels:
        axes.tick_params(axis="y", length=0)
        axes.locator_params(axis="x", nbins=3, steps=[1, 2, 5])
        for row in range(1, len(settings), 2):
            axes.axhspan(row - 0.5, row + 0.5, color="0.95", zorder=0)
    return figure, dict(zip(masses, panels, strict=True)), medians


def interval_figure(cells: pd.DataFrame) -> Figure:
    figure, panels, medians = _setting_rows(cells)
    for (mass, method), rows in medians.groupby(["mass", "method"]):
        axes, colour = panels[mass], COLOURS[method]
        axes.hlines(rows["row"], rows["low_km"], rows["high_km"], color=colour)
        axes.plot(rows["median_km"], rows["row"], "o", color=colour, label=NAMES[method], markersize=3.5)
        if len(true := rows.dropna(subset="truth_km")):
            axes.vlines(true["truth_km"], true["centre"] - 0.5, true["centre"] + 0.5, **TRUTH)
        axes.set_xlabel(f"{radius_label(mass)} (km)")
    legend_above(figure)
    return figure


def width_figure(cells: pd.DataFrame) -> Figure:
    figure, panels, medians = _setting_rows(cells)
    for (mass, method), rows in medians.groupby(["mass", "method"]):
        axes = panels[mass]
        axes.plot(
            rows["prior_width_km"], rows["row"], "|", color=COLOURS["prior"], label="Prior", markersize=7
        )
        axes.plot(rows["width_km"], rows["row"], "o", color=COLOURS[method], label=NAMES[method])
        axes.set_xlabel(f"Width of {radius_label(mass)} (km)")
    widths = medians[["width_km", "prior_width_km"]].to_numpy()
    for axes in panels.values():
        axes.set_xlim(0.7 * widths[widths > 0].min(), 1.4 * widths.max())
        log_axis(axes, "x", 3)
    legend_above(figure)
    return figure


def expected_share(universes: int, level: float | np.ndarray, confidence: float) -> np.ndarray:
    """The binomial range of the share of universes whose truth is in a region that holds `level`."""
    below = bdtr(np.arange(universes + 1), universes, np.asarray(level)[..., None])
    return np.array([(below < (1 + side * confidence) / 2).sum(axis=-1) for side in (-1, 1)]) / universes


def pp_figure(cells: pd.DataFrame, summary: pd.DataFrame) -> Figure:
    """Of one setting."""
    figure = Figure(figsize=(PAGE_INCHES, 3.6))
    by_method = cells.groupby("method")
    levels = np.linspace(0, 1, 201)
    for axes, (method, rows) in zip(
        figure.subplots(1, len(by_method), squeeze=False)[0], by_method, strict=True
    ):
        universes = rows["universe"].nunique()
        for confidence in (0.68, 0.95, 0.997):
            axes.fill_between(
                levels, *expected_share(universes, levels, confidence), color="black", alpha=0.07
            )
        axes.plot([0, 1], [0, 1], color=COLOURS["prior"], linewidth=0.6)
        p_values = summary[summary["method"] == method].set_index("mass")["ks_p"]
        for (mass, ranks), colour in zip(rows.groupby("mass")["truth_rank"], PALETTE, strict=False):
            label = radius_label(mass) + (f": $p$ = {p_values[mass]:.2g}" if universes > 1 else "")
            shares = np.r_[0 : len(ranks) + 1, len(ranks)] / len(ranks)
            axes.step([0, *np.sort(ranks), 1], shares, where="post", color=colour, label=label, linewidth=1)
        axes.legend(loc="upper left" if rows["truth_rank"].mean() > 0.5 else "lower right", handlelength=1.2)
        axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), aspect=1)
        axes.set_title(f"{NAMES[method]}, {universes:,} simulated universe{'s' * (universes > 1)}")
        axes.set(xlabel="Posterior probability below the truth", ylabel="Cumulative share of universes")
    if setting := cells["setting"].iloc[0]:
        figure.suptitle(literal(setting, 90), size=11)
    return figure
