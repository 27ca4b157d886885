"""A run's figures and report.html."""

import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from pmeos_mpi.formats.results import Result
from pmeos_mpi.report.findings import findings
from pmeos_mpi.report.html import write_page
from pmeos_mpi.report.plots import Plot, draw_plots
from pmeos_mpi.runtime.pool import Pool


def run_plots(result: Result) -> list[Plot]:
    from pmeos_mpi.report.band_figure import LEAST_SHARE, band_figure
    from pmeos_mpi.report.chain_figures import corner_figure, trace_figure
    from pmeos_mpi.report.event_figure import event_figure
    from pmeos_mpi.report.radius_figure import radius_figure

    # The two slowest come first and second, so that two ranks take one each.
    plots = [
        Plot(
            "radii",
            "Radii",
            "Top: medians and 90 % intervals on one scale. Below: each method’s posterior and its prior, "
            "on a scale that suits that posterior.",
            partial(radius_figure, result),
        ),
        Plot(
            "corner",
            "Parameters",
            "The piecewise polytrope’s parameters, with p₁ in dyn/cm², and the radius at 1.6 M☉. "
            "Contours hold 50 and 90 % of the posterior; each density is scaled to its peak. "
            "A ring marks a posterior too narrow to see.",
            partial(corner_figure, result),
        ),
        Plot(
            "bands",
            "Mass, radius and tidal deformability",
            "At each mass, the median and the 68 and 90 % intervals of those EoS that reach it, and the "
            f"prior’s 90 %. A band ends where under {100 * LEAST_SHARE:.0f} % of them do.",
            partial(band_figure, result),
        ),
        Plot(
            "traces",
            "Traces",
            "The cold chain after burn-in: the walkers’ mean, their 5 to 95 % range, and three walkers in grey. "
            "The mean and the range should be level.",
            partial(trace_figure, result),
        ),
    ]
    events = Plot(
        "events",
        "Which events carry the information",
        "What each event says alone: of its peak frequency by the calibrated method, and of R1.6 by the paper "
        "method, which counts sampling noise too. The sum exceeds what the events say together, "
        "since they repeat each other.",
        partial(event_figure, result),
    )
    return [*plots, events] if result.summary["events"] else plots


def _settings(value: Any, key: str = "") -> Iterator[tuple[str, str]]:
    """The job, as dotted keys and their values."""
    if isinstance(value, dict):
        for name, item in value.items():
            yield from _settings(item, f"{key}.{name}")
    elif isinstance(value, list) and value and isinstance(value[0], dict):
        yield from _settings(dict(enumerate(value, 1)), key)
    elif value != []:
        yield key[1:], json.dumps(value, ensure_ascii=False)


def write_report(result: Result, folder: Path, pool: Pool) -> None:
    """Every rank calls this."""
    from pmeos_mpi.report.style import NAMES

    plots = run_plots(result)
    draw_plots(plots, folder, pool, possible=["events"])
    values = {
        "result": result,
        "names": NAMES,
        "plots": {plot.name: plot for plot in plots},
        "findings": findings(result.summary, bool(result.job["constraints"])),
        "settings": list(_settings(result.job)),
    }
    pool.on_root(partial(write_page, "run.html", folder, **values))
