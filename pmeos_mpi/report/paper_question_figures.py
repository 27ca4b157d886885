"""Figures for the questions that the paper leaves open: its bias, and a phase transition."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator, StrMethodFormatter

from pmeos_mpi.physics.relation import MASSES
from pmeos_mpi.report.paper_results import METHODS, PaperResults, Run
from pmeos_mpi.report.paper_tables import BIAS_PARTS, SUFFICIENT_SHARE, difference_km
from pmeos_mpi.report.style import COLOURS, NAMES, PAGE_INCHES, PALETTE, legend_above, radius_label

TRANSITION_MASS = 1.8  # where SFHx and SLy4 differ most, and the relation is best
BIAS_NAMES = dict(
    zip(BIAS_PARTS, ("Nearest waveform", "Relation", "Riley-like prior", "Rest", "Total"), strict=True)
)


def bias_figure(bias: pd.DataFrame) -> Figure:
    sources = bias.groupby("source", sort=False)
    figure = Figure(figsize=(PAGE_INCHES, 0.3 + 2.4 * len(sources)))
    colours, places = (*PALETTE[2:5], COLOURS["prior"], "black"), np.arange(len(MASSES))
    grid = figure.add_gridspec(len(sources))
    for index, (source, rows) in enumerate(sources):
        groups = rows.groupby(["set", "method"], sort=False)
        panels = grid[index].subgridspec(1, len(groups)).subplots(sharey=True, squeeze=False)[0]
        panels[0].set_title(f"SFHx, {rows['universes'].min()} universes: {source}", loc="left")
        for axes, ((name, method), group) in zip(panels, groups, strict=True):
            for offset, (part, colour) in enumerate(zip(BIAS_PARTS, colours, strict=True), -2):
                values = (places + 0.16 * offset, group[f"{part}_km"])
                errors = {"yerr": group[f"{part}_error_km"], "label": BIAS_NAMES[part], "color": colour}
                if part == "total":
                    axes.errorbar(*values, fmt="D", markersize=2.5, linewidth=0.7, **errors)
                else:
                    axes.bar(*values, 0.16, error_kw={"linewidth": 0.7}, **errors)
            axes.axhline(0, color="black", linewidth=0.5)
            axes.set_xticks(places, [radius_label(mass) for mass in MASSES], size=9.5)
            axes.set_xlabel(f"{name}, {NAMES[method].lower()}")
        panels[0].set_ylabel("Median − truth (km)")
    legend_above(figure)
    return figure


def difference_figure(results: PaperResults, runs: list[Run]) -> Figure:
    figure = Figure(figsize=(PAGE_INCHES, 2.5))
    panels = figure.subplots(1, len(runs), sharex=True, sharey=True, squeeze=False)[0]
    for axes, run in zip(panels, runs, strict=True):
        for method in METHODS:
            samples_km = difference_km(results, run.case, method, TRANSITION_MASS)
            density, edges = np.histogram(samples_km, np.linspace(-6, 6, 81), density=True)
            axes.plot((edges[1:] + edges[:-1]) / 2, density, color=COLOURS[method], label=NAMES[method])
        axes.axvline(0, color="black", linewidth=0.5)
        axes.set_title(f"{run.name}, {run.eos}:\n{run.source}", size=8.5)
        axes.set_xlim(-4.5, 4.5)
    panels[0].set(ylabel="Density (1/km)", ylim=(0, None))
    figure.supxlabel(f"Cold − post-merger {radius_label(TRANSITION_MASS)} (km)", size=10)
    legend_above(figure)
    return figure


def transition_figure(transition: pd.DataFrame) -> Figure:
    networks = transition[transition["mass"] == TRANSITION_MASS].groupby("network")
    figure = Figure(figsize=(PAGE_INCHES, 3.3))
    panels = figure.subplots(1, len(networks), sharey=True, squeeze=False)[0]
    for axes, (network, rows) in zip(panels, networks, strict=True):
        for (method, remnant), group in rows.groupby(["method", "remnant"]):
            style, role = (
                ("o--", "SFHx remnants (false alarm)") if remnant == "SFHx" else ("o-", f"{remnant} remnants")
            )
            face = "white" if remnant == "SFHx" else COLOURS[method]
            line = {"color": COLOURS[method], "markerfacecolor": face, "label": f"{NAMES[method]}, {role}"}
            axes.plot(group["years"], group["share_below"], style, **line)
        axes.axhline(SUFFICIENT_SHARE, color=COLOURS["prior"], linewidth=0.5)
        rate = (rows["detections"] / rows["years"]).median()
        axes.set(
            xscale="log", xlabel=f"Years, of {float(f'{rate:.2g}'):,.0f} detections each", ylim=(-0.04, 1.04)
        )
        axes.set_title(f"{network}, {rows['universes'].min()} universes: our simulation")
        axes.set_xticks(rows["years"].unique())
        axes.xaxis.set(major_formatter=StrMethodFormatter("{x:,g}"), minor_locator=NullLocator())
    panels[0].set_ylabel(f"Share with {radius_label(TRANSITION_MASS)} found below SFHx’s")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=2)
    return figure
