"""The paper study's figures, tables and report.html."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from pmeos_mpi.formats.exports import csv_text
from pmeos_mpi.formats.study_tables import StudyResult
from pmeos_mpi.report import paper_figures, paper_question_figures
from pmeos_mpi.report.html import write_page
from pmeos_mpi.report.paper_results import MissingCase, PaperResults, available
from pmeos_mpi.report.paper_sheets import SHEET_NAMES, Sheet, sheets
from pmeos_mpi.report.paper_tables import DIFFERENCE_CASES, SUFFICIENT_SHARE
from pmeos_mpi.report.plots import Plot, draw_plots
from pmeos_mpi.runtime.atomic import atomic_path, writing
from pmeos_mpi.runtime.pool import Pool

TABLES = "tables"
_PRIORS = ("uniform", "riley")
_RADII = (
    "Medians and 90 % intervals in km, and Kullback–Leibler divergences from the prior in nats. The grey prior "
    "is that of Eq. 7; the calibrated method’s, dotted in blue, is the one that the EoS parameters induce."
)
_BANDS = (
    "Left and middle: 90 % bands of Set C, with the prior of Eq. 7 as bars. Right: 68 % bounds of Set C against "
    "Set D, its events under 1.254 M☉."
)
_TEXTS = {
    "figure_2": (
        "Figure 2: the relation against the simulations",
        "Eq. 5 at each EoS’s true radius, with 100 draws of its coefficients, and the SPH libraries of Criswell et al. "
        "The vertical line is the heaviest SFHx simulation, with the number of events beyond it.",
    ),
    "figure_3": ("Figure 3: Set C", _RADII),
    "figure_3_raised": ("Figure 3, with raised signals", _RADII),
    "figure_4": ("Figure 4: Set B, for SFHx and SLy4", _RADII),
    "figure_4_raised": ("Figure 4, with raised signals", _RADII),
    "figure_5": ("Figure 5: tidal deformability and radius", _BANDS),
    "figure_5_raised": ("Figure 5, with raised signals", _BANDS),
    "table_1": ("Table 1: piecewise polytropes", "Fits by Eq. 12, whose residual is Δ; p₁ is in dyn/cm²."),
    "bias": (
        "The parts of the bias",
        "Means over universes, with their standard errors. The bars add up to the total.",
    ),
    "radius_difference": (
        "Cold less post-merger radius",
        "The cold radius is that of GW170817 and NICER, the Riley-like prior. The events have a uniform prior.",
    ),
    "transition": (
        "How long it takes to see a transition",
        "The share of universes whose whole 90 % interval lies below the radius of cold SFHx.",
    ),
}


def _plots(results: PaperResults, found: dict[str, Sheet]) -> list[Plot]:
    def radii(*runs: tuple[str, str]) -> Callable:
        return partial(paper_figures.radius_figure, [results.run(*run) for run in runs])

    def bands(suffix: str) -> Callable:
        pairs = [(results.run(f"Set C{suffix}", p), results.run(f"Set D{suffix}", p)) for p in _PRIORS]
        return partial(paper_figures.band_figure, pairs)

    def of_table(draw: Callable, name: str) -> Callable:
        if name not in found:
            raise MissingCase(name)
        return partial(draw, found[name].whole)

    def differences() -> Callable:
        runs = available(partial(results.run, case, "uniform") for case in DIFFERENCE_CASES)
        results.run("No events", "riley")  # the cold radius
        if not runs:
            raise MissingCase
        return partial(paper_question_figures.difference_figure, results, runs)

    makers: dict[str, Callable[[], Callable]] = {
        "figure_2": lambda: partial(paper_figures.relation_figure, results.record),
        "table_1": partial(of_table, paper_figures.fit_figure, "table_1"),
        "bias": partial(of_table, paper_question_figures.bias_figure, "bias"),
        "radius_difference": differences,
        "transition": partial(of_table, paper_question_figures.transition_figure, "transition"),
    }
    for end, suffix in (("", ""), ("_raised", ", raised")):
        makers[f"figure_3{end}"] = partial(radii, *((f"Set C{suffix}", prior) for prior in _PRIORS))
        makers[f"figure_4{end}"] = partial(
            radii, (f"Set B{suffix}", "riley"), (f"Set B, SLy4{suffix}", "riley")
        )
        makers[f"figure_5{end}"] = partial(bands, suffix)

    def plot(name: str) -> Plot:
        return Plot(name, *_TEXTS[name], makers[name]())

    return available(partial(plot, name) for name in _TEXTS)


def _write_tables(folder: Path, found: dict[str, Sheet]) -> None:
    for name in SHEET_NAMES:
        path = folder / TABLES / f"{name}.csv"
        if name in found:
            with atomic_path(path) as temporary:
                temporary.write_text(csv_text(found[name].whole.round(4)), encoding="utf-8")
        else:
            with writing(path):
                path.unlink(missing_ok=True)  # an earlier study's


def write_paper_report(study: StudyResult, folder: Path, pool: Pool) -> None:
    """Every rank calls this."""
    results = pool.on_root(partial(PaperResults.read, study, folder))
    found = pool.on_root(partial(sheets, results))
    plots = _plots(results, found)
    draw_plots(plots, folder, pool, possible=_TEXTS)
    pool.on_root(partial(_write_tables, folder, found))
    sources: dict[str, dict[str, None]] = {}
    for run in results.runs.values():
        if run.result.summary["events"]:
            sources.setdefault(run.source, {})[f"{run.name} ({run.eos})"] = None
    values = {
        "sheets": found,
        "plots": {plot.name: plot for plot in plots},
        "sources": sources,
        "left_out": sorted({*_TEXTS} - {plot.name for plot in plots} | {*SHEET_NAMES} - {*found}),
        "sufficient_share": SUFFICIENT_SHARE,
    }
    pool.on_root(partial(write_page, "paper.html", folder, **values))
