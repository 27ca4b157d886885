"""The look of every figure, and how one is saved. Nothing here touches pyplot or the user's backend."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from matplotlib.ticker import NullLocator

from pmeos_mpi.runtime.atomic import atomic_path

# Okabe and Ito's palette, which stays distinct under colour blindness. "stacked" is the paper's Eq. 7.
COLOURS = {
    "calibrated": "#0072B2",
    "paper": "#D55E00",
    "stacked": "#E69F00",
    "prior": "#8C8C8C",
    "truth": "#000000",
}
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
NAMES = {"calibrated": "Calibrated", "paper": "Paper method"}
PAGE_INCHES = 7.1  # of a two-column journal
TRUTH: dict[str, Any] = {
    "color": COLOURS["truth"],
    "linestyle": ":",
    "linewidth": 1.1,
    "label": "Simulated truth",
}
MASS_LABEL = r"Mass ($M_\odot$)"

_RC = {
    "font.family": "STIXGeneral",
    "mathtext.fontset": "stix",
    "font.size": 10,
    "axes.titlesize": 10,
    "legend.fontsize": 9,
    "xtick.labelsize": 8.5,
    "ytick.labelsize": 8.5,
    "axes.linewidth": 0.6,
    "axes.formatter.useoffset": False,
    "axes.prop_cycle": cycler(color=PALETTE),
    "lines.linewidth": 1.3,
    "lines.markersize": 4,
    "patch.linewidth": 0,
    "xtick.direction": "in",
    "ytick.direction": "in",
    "legend.frameon": False,
    "figure.constrained_layout.use": True,
    "figure.dpi": 200,
    "pdf.fonttype": 42,  # journals refuse Type 3 fonts
}


@contextmanager
def styled() -> Iterator[None]:
    """Draw and save inside this block. It sets the user's own matplotlib settings aside until it ends."""
    with matplotlib.style.context(["default", _RC]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a name may be in any script
        yield


def literal(text: object, longest: int = 40) -> str:
    """A user's text as a label: not TeX, on one line, and short enough to leave room for the plot."""
    line = "".join(letter if letter.isprintable() else " " for letter in str(text))
    if len(line) > longest:
        line = f"{line[: longest // 2]}…{line[1 - longest // 2 :]}"
    return line.replace("$", r"\$")


def radius_label(mass: float | str) -> str:
    return f"$R_{{{mass}}}$"


def log_axis(axes: Axes, name: Literal["x", "y"], most_ticks: int = 6) -> None:
    """With plain numbers and few ticks, which are most of what a figure costs. Call it after plotting."""
    axes.set(**{f"{name}scale": "log"})
    axis = axes.xaxis if name == "x" else axes.yaxis
    low, high = axis.get_view_interval()
    decades = 10.0 ** np.arange(np.floor(np.log10(low)), np.ceil(np.log10(high)))
    for steps in (np.arange(1, 10, 0.1), range(1, 10), (1, 2, 5), (1, 3), (1,)):
        ticks = [tick for tick in np.outer(decades, steps).flat if low <= tick <= high]
        if len(ticks) <= most_ticks:
            break
    ticks = ticks[:: -(-len(ticks) // most_ticks)] if len(ticks) > 1 else [low, high]
    axis.set_ticks(ticks, [f"{float(f'{tick:.3g}'):,.10g}" for tick in ticks])
    axis.set_minor_locator(NullLocator())


def legend_above(figure: Figure, columns: int = 5) -> None:
    """One legend for all panels, with each label once and the truth last."""
    entries = {
        label: handle
        for axes in figure.axes
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    labels = sorted(entries, key=lambda label: label == TRUTH["label"])
    figure.legend(
        [entries[label] for label in labels],
        labels,
        loc="outside upper center",
        ncols=columns,
        columnspacing=1.4,
    )


def save(figure: Figure, stem: Path) -> Path:
    """Write `stem`.png and `stem`.pdf, and return the first. The same figure gives the same bytes."""
    png, pdf = (stem.with_name(stem.name + suffix) for suffix in (".png", ".pdf"))
    # Laid out once, since savefig would otherwise draw everything twice for each file.
    if engine := figure.get_layout_engine():
        engine.execute(figure)
    with matplotlib.rc_context({"figure.constrained_layout.use": False}):
        figure.set_layout_engine(None)
        with atomic_path(png) as temporary:
            figure.savefig(temporary)
        with atomic_path(pdf) as temporary:
            figure.savefig(temporary, metadata={"CreationDate": None})
    return png
