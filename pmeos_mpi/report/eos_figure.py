"""The figure of `pmeos eos`: pressure against density, and radius and Λ against mass."""

from collections.abc import Sequence
from itertools import cycle
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from pmeos_mpi.formats.eos import Eos
from pmeos_mpi.report.style import MASS_LABEL, PAGE_INCHES, literal, styled
from pmeos_mpi.runtime.atomic import atomic_path

_LOWEST_DENSITY = 3e13  # g/cm³: the last of the crust


def save_eos_figure(equations: Sequence[Eos], path: Path) -> None:
    with styled(), atomic_path(path) as temporary:
        _figure(equations).savefig(temporary)


def _figure(equations: Sequence[Eos]) -> Figure:
    figure = Figure(figsize=(PAGE_INCHES, 2.6))
    matter, radius, tidal = figure.subplots(1, 3)
    matter.set(xlabel="Energy density (g/cm³)", ylabel="Pressure (dyn/cm²)", xscale="log", yscale="log")
    radius.set(xlabel="Radius (km)", ylabel=MASS_LABEL)
    tidal.set(xlabel=MASS_LABEL, ylabel=r"Tidal deformability $\Lambda$", yscale="log")
    lines = []
    for eos, style in zip(equations, cycle(["-", "--", ":"])):
        rows = eos.rows()
        rows = rows[rows.energy_density_g_cm3 > _LOWEST_DENSITY]
        lines += matter.plot(rows.energy_density_g_cm3, rows.pressure_dyn_cm2, style)
        # Closer together toward the maximum, where the radius falls fast.
        masses = eos.stars([]).max_mass[0] * (1 - 1e-5 - np.linspace(0.8, 0, 200) ** 2)
        stars = eos.stars(masses)
        radius.plot(stars.radius_km[0], masses, style)
        tidal.plot(masses, stars.tidal_deformability[0], style)
    figure.legend(lines, [literal(eos.name) for eos in equations], loc="outside upper center", ncols=2)
    return figure
