"""The paper's Figures 2 to 5 and Table 1, by both methods."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from pmeos_mpi.physics.polytrope import PARAMETERS
from pmeos_mpi.physics.relation import HZ_PER_KHZ, MASSES, mass_powers
from pmeos_mpi.report.html import interval, number
from pmeos_mpi.report.paper_record import BAND_MASSES, PaperRecord
from pmeos_mpi.report.paper_results import METHODS, PRIOR_NAMES, Run
from pmeos_mpi.report.style import (
    COLOURS,
    MASS_LABEL,
    NAMES,
    PAGE_INCHES,
    PALETTE,
    TRUTH,
    legend_above,
    radius_label,
)

SHOWN_MASSES = (1.2, 1.8)
_INJECTED: dict = TRUTH | {"linestyle": "-.", "linewidth": 0.9, "label": "Injected EoS"}
_DRAWS = 100
_VISIBLE = 0.01  # of a density's peak
_FILLS: dict[str, dict] = {
    "paper": {
        "facecolor": "none",
        "edgecolor": COLOURS["paper"],
        "linewidth": 0.8,
        "hatch": "///",
        "zorder": 1.5,
    },
    "calibrated": {"color": COLOURS["calibrated"], "alpha": 0.25},
}
# Each curve's name, line style, colour, method, group, interval, and divergence from the prior.
_CURVES = (
    ("Prior", ":", "prior", "paper", "prior_density", "prior_radius_km", None),
    ("Stack, Eq. 7", "--", "stacked", "paper", "stacked_density", "stacked_radius_km", "stacked_from_prior"),
    ("Common EoS, Eq. 9", "-", "paper", "paper", "posterior_density", "radius_km", "posterior_from_prior"),
    ("Calibrated", "-", "calibrated", "calibrated", "posterior_density", "radius_km", "posterior_from_prior"),
)


def heading(run: Run) -> str:
    return f"{run.name}, {run.eos}, {PRIOR_NAMES[run.prior]}: {run.source}"


def relation_figure(record: PaperRecord) -> Figure:
    """Figure 2."""
    figure = Figure(figsize=(PAGE_INCHES, 3.4))
    panels = figure.subplots(1, 2, sharey=True)
    chirp_mass, rng = np.linspace(0.84, 1.34, 51), np.random.default_rng(0)
    powers, limit = mass_powers(chirp_mass) / HZ_PER_KHZ, max(record.eos["SFHx"].library_chirp_mass)
    for axes, mass in zip(panels, SHOWN_MASSES, strict=True):
        for name, colour, style, marker in (("SFHx", PALETTE[0], "--", "^"), ("SLy4", PALETTE[1], ":", "*")):
            eos, index = record.eos[name], MASSES.index(mass)
            draws = rng.multivariate_normal(eos.curves[index], eos.curve_covariances[index], _DRAWS)
            axes.plot(chirp_mass, powers @ draws.T, color=colour, linewidth=0.3, alpha=0.13)
            axes.plot(chirp_mass, powers @ eos.curves[index], style, color=colour, label=f"{name}, Eq. 5")
            axes.plot(
                eos.library_chirp_mass,
                np.divide(eos.library_f_peak_hz, HZ_PER_KHZ),
                marker,
                color=colour,
                markersize=3.5 if marker == "^" else 5.5,
                markeredgecolor="white",
                markeredgewidth=0.25,
                zorder=3,
                label=f"{name}, {len(eos.library_chirp_mass)} SPH simulations",
            )
        axes.axvline(limit, color="black", linestyle="-.", linewidth=0.8)
        axes.set(xlabel=r"Chirp mass ($M_\odot$)", xlim=chirp_mass[[0, -1]], ylim=(2.4, 3.9))
        axes.text(0.04, 0.93, f"Relation for {radius_label(mass)}", transform=axes.transAxes)
        if listed := record.set_c_chirp_mass:
            beyond = np.count_nonzero(np.greater(listed, limit))
            axes.text(limit + 0.006, 2.46, f"{beyond} of\nSet C’s\n{len(listed)}", size=8)
    panels[0].set_ylabel(r"$f_\mathrm{peak}$ (kHz)")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=2)
    return figure


def _densities(axes: Axes, run: Run, mass: float) -> None:
    index, seen = MASSES.index(mass), list[float]()
    for row, (name, style, kind, method, group, points, divergence) in enumerate(_CURVES):
        curve = run.result.group(f"{method}/{group}", index)
        height, colour = curve["density"] / curve["density"].max(), COLOURS[kind]
        axes.plot(curve["radius_km"], height, style, color=colour, label=name)
        seen += curve["radius_km"][height >= _VISIBLE].tolist() if divergence else []
        cells = [(0.03, name), (0.40, interval(run.points(method, points)[index].tolist()))]
        if divergence:
            cells.append((0.79, rf"$D_\mathrm{{KL}}$ {run.divergence(method, divergence)[index]:.2f}"))
        for left, text in cells:
            shade = "#A06E00" if kind == "stacked" else colour  # its own is too pale to read
            axes.text(left, 0.93 - 0.072 * row, text, transform=axes.transAxes, color=shade, size=7.5)
    own = run.result.group("calibrated/prior_density", index)
    line: dict = {"color": COLOURS["calibrated"], "linewidth": 0.7, "label": "Its prior"}
    axes.plot(own["radius_km"], own["density"] / own["density"].max(), ":", **line)
    axes.plot([run.truth_km[index]] * 2, [0, 1.05], **_INJECTED)
    low, high = min(*seen, run.truth_km[index] - 0.1), max(*seen, run.truth_km[index] + 0.1)
    axes.set(xlim=(low, high), ylim=(0, 1.58), yticks=[0, 0.5, 1], xlabel=f"{radius_label(mass)} (km)")
    axes.xaxis.set_major_locator(MaxNLocator(7, steps=[1, 2, 5]))


def radius_figure(runs: list[Run]) -> Figure:
    """Figures 3 and 4: a row for each run."""
    figure = Figure(figsize=(PAGE_INCHES, 0.3 + 2.55 * len(runs)))
    for panels, run in zip(figure.subplots(len(runs), 2, sharey=True, squeeze=False), runs, strict=True):
        panels[0].set_title(heading(run), loc="left")
        for axes, mass in zip(panels, SHOWN_MASSES, strict=True):
            _densities(axes, run, mass)
        panels[0].set_ylabel("Density over its peak")
    legend_above(figure, 6)
    return figure


def _band(run: Run, method: str, name: str, levels: tuple[float, float]) -> tuple[np.ndarray, ...]:
    """The masses of the figure, and the two bounds at each."""
    bands = run.result.group(f"{method}/bands")
    shown = bands["mass"] <= BAND_MASSES[-1] + 1e-9
    return bands["mass"][shown], *bands[name][shown][:, np.isin(bands["levels"], levels)].T


def band_figure(pairs: list[tuple[Run, Run]]) -> Figure:
    """Figure 5: a row for each pair of Set C and Set D."""
    figure = Figure(figsize=(PAGE_INCHES, 0.55 + 2.6 * len(pairs)))
    grid = figure.subplots(len(pairs), 3, sharey=True, squeeze=False)
    for (tidal, radius, against), (run, cut) in zip(grid, pairs, strict=True):
        tidal.set_title(heading(run), loc="left")
        for method in METHODS:
            fill = _FILLS[method]
            tidal.fill_betweenx(*_band(run, method, "tidal_deformability", (0.05, 0.95)), **fill)
            mass, *bounds = _band(run, method, "radius_km", (0.05, 0.95))
            radius.fill_betweenx(mass, *bounds, label=f"{NAMES[method]}, 90 %", **fill)
            for each, style in ((run, ":"), (cut, "--")):
                mass, *bounds = _band(each, method, "radius_km", (0.16, 0.84))
                lines = against.plot(np.transpose(bounds), mass, style, color=COLOURS[method], linewidth=1)
                lines[0].set_label(f"{each.name}, {NAMES[method].lower()}, 68 %")
        tidal.plot(run.truth.tidal_deformability, BAND_MASSES, **_INJECTED)
        for axes in (radius, against):
            axes.plot(run.truth.radius_km, BAND_MASSES, **_INJECTED)
            axes.set_xlabel("Radius (km)")
        low, median, high = run.points("paper", "prior_radius_km").T
        bars = {"fmt": "none", "color": COLOURS["prior"], "capsize": 2, "linewidth": 0.8}
        radius.errorbar(median, MASSES, xerr=[median - low, high - median], label="Prior, 90 %", **bars)
        tidal.set(xscale="log", xlabel=r"Tidal deformability $\Lambda$", ylabel=MASS_LABEL)
        tidal.set_ylim(*BAND_MASSES[[0, -1]])
    handles = (zip(*axes.get_legend_handles_labels(), strict=True) for axes in figure.axes)
    entries = {label: line for each in handles for line, label in each}
    order = sorted(entries, key=lambda label: label.startswith("Set"))
    figure.legend([entries[label] for label in order], order, loc="outside upper center", ncols=4, fontsize=8)
    return figure


def fit_figure(fits: pd.DataFrame) -> Figure:
    """Table 1, set as a journal would."""
    head = ["EoS", "", r"$\log_{10} p_1$", r"$\Gamma_1$", r"$\Gamma_2$", r"$\Gamma_3$", r"$\Delta$"]
    rows = [
        [row["eos"], row["source"], *(number(row[name], ".4f") for name in (*PARAMETERS, "residual"))]
        for row in fits.to_dict("records")
    ]
    figure = Figure(figsize=(5, 0.25 * len(rows) + 0.45))
    axes = figure.subplots()
    axes.set(xlim=(-0.5, 6.5), ylim=(len(rows) + 0.7, -0.7))
    axes.set_axis_off()
    for line, cells in enumerate([head, *rows]):
        for column, text in enumerate(cells):
            axes.text(column, line, text, ha="center", va="center")
    axes.hlines([-0.6, 0.5, len(rows) + 0.6], -0.5, 6.5, color="black", linewidths=[1, 0.5, 1])
    return figure
