"""A study's figures and report.html."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from pmeos_mpi.formats.study_tables import StudyResult
from pmeos_mpi.report.findings import Finding
from pmeos_mpi.report.html import write_page
from pmeos_mpi.report.plots import Plot, draw_plots
from pmeos_mpi.runtime.pool import Pool

# A study may have thousands of settings. The page shows the first, and summary.csv holds them all.
MOST_SETTINGS = {"sweep": 120, "coverage": 24, "scaling": 240}
_MOST_CURVES, _SETTINGS_A_FIGURE = 12, 24
_COUNTS = ("simulate.events", "simulate.years")
_POSSIBLE = (
    "intervals_[0-9]",
    "widths_[0-9]",
    "pp_[0-9]",
    "pp_[0-9][0-9]",
    "scaling_events",
    "scaling_years",
    "scaling_floor",
)
_LEAST_P = 0.004  # about 5 % over a dozen tests
Parts = tuple[list[Plot], dict[str, Any]]


def _names(rows: pd.DataFrame, labels: list[str]) -> list[str]:
    return [
        "; ".join(str(row[label]) if label == "case" else f"{label} = {row[label]}" for label in labels)
        for row in rows[[*labels, "mass"]].astype(object).to_dict("records")
    ]


def _sweep(cells: pd.DataFrame) -> Parts:
    from pmeos_mpi.report.study_figures import interval_figure, width_figure

    over = " Each is the median over the universes." if cells["universe"].max() > 1 else ""
    pages = list(cells.groupby(pd.factorize(cells["setting"])[0] // _SETTINGS_A_FIGURE + 1))
    kinds = (
        ("intervals", "Intervals", "Medians and 90 % intervals.", interval_figure),
        ("widths", "Widths", "The 90 % intervals’ widths, on a logarithmic scale.", width_figure),
    )
    return [
        Plot(f"{name}_{page}", title + ", continued" * (page > 1), caption + over, partial(draw, rows))
        for name, title, caption, draw in kinds
        for page, rows in pages
    ], {}


def _coverage(cells: pd.DataFrame, summary: pd.DataFrame) -> Parts:
    from pmeos_mpi.report.study_figures import expected_share, pp_figure

    caption = (
        "A calibrated posterior follows the diagonal. Grey: where 68, 95 and 99.7 % of such curves lie at each "
        "point. p is that of the Kolmogorov–Smirnov test."
    )
    plots = [
        Plot(
            f"pp_{number}",
            setting or "P–P plot",
            caption,
            partial(pp_figure, rows, summary[summary["setting"] == setting]),
        )
        for number, (setting, rows) in enumerate(cells.groupby("setting", sort=False), 1)
    ]
    universes = int(summary["universes"].max())
    low, high = expected_share(universes, 0.9, 1 - _LEAST_P)
    judged = summary.assign(off=~summary["coverage"].between(low, high), uneven=summary["ks_p"] < _LEAST_P)
    findings = []
    for method, rows in judged.groupby("method"):
        failed = rows.loc[rows["off"] | rows["uneven"], "setting"].unique()
        text = (
            f"Its 90 % intervals hold the truth in {100 * rows['coverage'].min():.0f} to "
            f"{100 * rows['coverage'].max():.0f} % of universes, over all settings and radii; "
            f"chance allows {100 * low:.0f} to {100 * high:.0f} %."
        )
        if len(failed) and any(failed):
            text += f" It fails in: {' · '.join(failed)}."
        findings.append(
            Finding(f"The {method} method {'fails' if len(failed) else 'passes'}", text, len(failed) > 0)
        )
    if universes < 100:
        text = "So few can show only a gross failure. Raise [study] universes to 400 to see one of 5 %."
        findings.append(Finding("Under 100 universes", text, True))
    groups = [rows.to_dict("records") for _, rows in judged.groupby(["setting", "method"], sort=False)]
    return plots, {"findings": findings, "coverage": groups, "least_p": _LEAST_P}


def _scaling(cells: pd.DataFrame) -> Parts:
    from pmeos_mpi.report.scaling_figures import floor_figure, scaling_figure, scaling_points, takeover

    points = scaling_points(cells)
    scatter = "Lines are medians over the simulated universes, and shading their 16 to 84 % range."
    floors = points[points["mass"] == 1.6].dropna(subset="floor_width_km")
    if len(floors):
        scatter += (
            " Dashed: the floor that the relation leaves after endless events. "
            "A star marks where it takes over."
        )
    plots = [
        Plot(f"scaling_{x}", title, scatter, partial(scaling_figure, points, x))
        for x, title in (
            ("events", "Against the number of events"),
            ("years", "Against years of observation"),
        )
        if points[x].notna().any()
    ]
    if len(floors):
        caption = f"Each radius, by the calibrated method. {scatter}"
        plots.append(
            Plot(
                "scaling_floor",
                "Where the relation’s error takes over",
                caption,
                partial(floor_figure, points),
            )
        )
    return plots, {
        "takeovers": {curve: takeover(rows) for curve, rows in floors.groupby("curve", sort=False)}
    }


def write_study_report(study: StudyResult, folder: Path, pool: Pool) -> None:
    """Every rank calls this."""
    if study.kind == "paper":
        from pmeos_mpi.report.paper_page import write_paper_report

        return write_paper_report(study, folder, pool)
    from pmeos_mpi.report.style import NAMES

    cells = study.cells.assign(
        setting=_names(study.cells, study.labels),
        curve=_names(study.cells, [label for label in study.labels if label not in _COUNTS]),
    )
    settings = cells["setting"].nunique()
    cells = cells[pd.factorize(cells["setting"])[0] < MOST_SETTINGS[study.kind]]
    if study.kind == "scaling":
        cells = cells[pd.factorize(cells["curve"])[0] < _MOST_CURVES]
    summary = replace(study, cells=cells).summary()
    summary["setting"] = _names(summary, study.labels)
    if study.kind == "coverage":
        plots, values = _coverage(cells, summary)
    else:
        plots, values = _scaling(cells) if study.kind == "scaling" else _sweep(cells)
    draw_plots(plots, folder, pool, _POSSIBLE)
    values |= {
        "study": study,
        "names": NAMES,
        "plots": plots,
        "settings": settings,
        "shown": cells["setting"].nunique(),
        "simulated": set(study.cells["truth_km"].notna()),
        "universes": int(cells["universe"].max()),
        "rows": summary[summary["mass"] == 1.6].to_dict("records"),
    }
    pool.on_root(partial(write_page, "study.html", folder, **values))
