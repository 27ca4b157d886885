"""Each quantitative claim of the paper, beside our value by each method."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from pmeos_mpi.arrays import Floats
from pmeos_mpi.physics.relation import MASSES, mass_powers
from pmeos_mpi.report import paper_tables as tables
from pmeos_mpi.report.html import MISSING, interval, number, percent
from pmeos_mpi.report.paper_record import BAND_MASSES
from pmeos_mpi.report.paper_results import METHODS, PRIOR, MissingCase, PaperResults, Run, available

COLUMNS = ("Section", "Claim", "Paper", "Rests on", "Paper method", "Calibrated", "Reason")
# What it rests on, then the value by each of METHODS.
Found = tuple[str, ...]


@dataclass(frozen=True)
class Claim:
    section: str
    text: str
    printed: str
    measure: Callable[[PaperResults], Found]
    reason: str


def _of(value: Callable[[Run, str], str], case: str, prior: str) -> Callable[[PaperResults], Found]:
    def measure(results: PaperResults) -> Found:
        run = results.run(case, prior)
        return run.source, *(value(run, method) for method in METHODS)

    return measure


def _listed(values: Floats, unit: str, form: str = ".2f") -> str:
    return f"{', '.join(number(value, form) for value in values)} {unit}"


def _span(widths_km: Floats) -> str:
    return f"{widths_km.min():.2f}–{widths_km.max():.2f} km"


def _narrowing(after_km: Floats, before_km: Floats) -> str:
    return f"{number(round(100 * (1 - np.mean(after_km / before_km))), 'd')} %"


def _width(run: Run, method: str) -> str:
    return _span(run.width_km(method))


def _stack_gain(run: Run, method: str) -> str:
    if method != "paper":
        return MISSING
    return _narrowing(run.width_km(method, "stacked_radius_km"), run.width_km(method, "prior_radius_km"))


def _common_gain(run: Run, method: str) -> str:
    if method != "paper":
        return MISSING
    return _narrowing(run.width_km(method), run.width_km(method, "stacked_radius_km"))


def _whole_gain(run: Run, method: str) -> str:
    return _narrowing(run.width_km(method), run.width_km(method, "prior_radius_km"))


def _shift(run: Run, method: str) -> str:
    before, after = (
        run.points(method, kind)[:, 1] - run.truth_km for kind in ("prior_radius_km", "radius_km")
    )
    return _listed((np.abs(before) - np.abs(after))[[0, -1]], "km", "z.2f")


def _held(inside: np.ndarray) -> str:
    held, missed = (", ".join(map(str, np.array(MASSES)[each])) for each in (inside, ~inside))
    if not held or not missed:
        return "all" if held else "none"
    return f"all but {missed}" if len(missed) < len(held) else f"only {held}"


def _radii_held(run: Run, method: str) -> str:
    low, _, high = run.points(method).T
    return _held((low <= run.truth_km) & (run.truth_km <= high))


def _tidal_held(run: Run, method: str) -> str:
    low, _, high = run.points(method, "tidal_deformability").T
    truth = np.interp(MASSES, BAND_MASSES, run.truth.tidal_deformability)
    return _held((low <= truth) & (truth <= high))


def _stack_information(run: Run, method: str) -> str:
    return _listed(run.divergence(method, "stacked_from_prior"), "nats") if method == "paper" else MISSING


def _eos_information(run: Run, method: str) -> str:
    return _listed(run.divergence(method), "nats")


def _by_prior(value: Callable[[Run, str], str], case: str, *priors: str) -> Callable[[PaperResults], Found]:
    def measure(results: PaperResults) -> Found:
        found = [_of(value, case, prior)(results) for prior in priors]
        return found[0][0], *("; ".join(values) for values in list(zip(*found, strict=True))[1:])

    return measure


def _counts(results: PaperResults) -> Found:
    whole, cut = (results.run(case, "uniform").result.summary["events"] for case in ("Set C", "Set D"))
    return "the event list", *[f"{whole}, {whole - cut}, {cut}"] * 2


def _rate(results: PaperResults) -> Found:
    events = tables.merger_rates(results).groupby("merger_rate")["events"].first()
    return "our simulation", *[", ".join(f"{count:,.0f} at {rate:g}" for rate, count in events.items())] * 2


def _typical_width(case: str, prior: str, results: PaperResults) -> Found:
    rows = results.rows(case, PRIOR)
    rows = rows[rows[PRIOR] == prior]
    for key, plain in ((tables.AMPLITUDE, 1), (tables.SELECT, "{}")):
        rows = rows[rows[key].isna() | (rows[key] == plain)] if key in rows else rows
    if rows.empty:
        raise MissingCase
    widths = rows.groupby(["method", "mass"])["width_km"].median()
    source = f"our simulation, {rows['universe'].max()} universes"
    return source, *(_span(widths[method].to_numpy()) for method in METHODS)


def _eos_ratio(suffix: str, results: PaperResults) -> Found:
    sfhx, sly4 = (results.run(case + suffix, "riley") for case in ("Set B", "Set B, SLy4"))
    source = sfhx.source if sfhx.source == sly4.source else f"SFHx: {sfhx.source}; SLy4: {sly4.source}"
    return source, *(_narrowing(sfhx.width_km(method), sly4.width_km(method)) for method in METHODS)


def _misfit(results: PaperResults) -> Found:
    def misfits(name: str, curves: list[int]) -> str:
        eos = results.record.eos[name]
        residual_hz = (
            np.array(eos.curves)[curves] @ mass_powers(eos.library_chirp_mass).T - eos.library_f_peak_hz
        )
        return f"{name} {_listed(np.sqrt(np.mean(residual_hz**2, axis=1)), 'Hz', '.0f')}"

    return "SPH libraries", *(f"{misfits('SFHx', each)}; {misfits('SLy4', each)}" for each in ([0, 3], [4]))


def _bias(parts: list[tuple[str, float, str]], results: PaperResults) -> Found:
    """These parts of the bias, each of one set and mass, at the highest amplitude."""
    table = tables.bias(results)
    table = table[table["amplitude"] == table["amplitude"].max()].set_index(["method", "set", "mass"])
    if not {name for name, _, _ in parts} <= set(table.index.get_level_values("set")):
        raise MissingCase
    values = [
        np.array([table.loc[(m, name, mass), f"{part}_km"] for name, mass, part in parts]) for m in METHODS
    ]
    source = f"{table['source'].iloc[0]}, {table['universes'].min()} universes"
    return source, *(_listed(each, "km", "z.2f") for each in values)


def _difference(results: PaperResults) -> Found:
    samples = (tables.difference_km(results, "Set B, SLy4", method, 1.8) for method in METHODS)
    points = [np.quantile(each, [0.05, 0.5, 0.95]).tolist() for each in samples]
    return results.run("Set B, SLy4", "uniform").source, *(
        f"{interval(each)} km".replace("-", "−") for each in points
    )


def _third_generation(results: PaperResults) -> Found:
    table = tables.events_needed(results).query("network == 'ET+CE' and mass == 1.8").set_index("method")
    if table.empty:
        raise MissingCase
    return "our simulation", *(
        f"{'' if row['reached'] else 'over '}{row['years']:g}; false alarms {percent(row['false_alarm_share'])}"
        for row in (table.loc[method] for method in METHODS)
    )


_UNIVERSES, _SILENT = "Bias, nearest", "With no signal, and 4,000 samples an event"
_NOISE = "The paper method takes the samples’ roughness for signal."
_FOURFOLD = "Eq. 9 counts the prior four times."
_WEAK = "Our Set C is too weak to narrow the prior."
CLAIMS = (
    Claim("III", "Events in Set C; above 1.254 M☉; in Set D", "357, 157, 200", _counts, "Agrees."),
    Claim(
        "V",
        "Detections in four years of A+, at a rate in Gpc⁻³ yr⁻¹",
        "357 at 320",
        _rate,
        "Our three detectors are always on; in the paper’s list, some are off at times.",
    ),
    Claim(
        "Abstract, IV.1, IV.3, V",
        "90 % width of the radii: Set C, uniform prior",
        "about 1 km",
        _of(_width, "Set C", "uniform"),
        f"{_WEAK} Without the paper’s samples we cannot say how much of its width is signal.",
    ),
    Claim(
        "",
        "The median over universes",
        "",
        partial(_typical_width, _UNIVERSES, "uniform"),
        "As above.",
    ),
    Claim("", _SILENT, "", partial(_typical_width, "Sampling noise", "uniform"), _NOISE),
    Claim(
        "",
        "With raised signals",
        "",
        _of(_width, "Set C, raised", "uniform"),
        "Eq. 7 averages the relation’s error away, and the calibrated method keeps it.",
    ),
    Claim(
        "Abstract, IV.1, V",
        "90 % width of the radii: Set C, Riley prior",
        "0.55–0.6 km",
        _of(_width, "Set C", "riley"),
        f"{_WEAK} Our Riley-like prior is also a stand-in.",
    ),
    Claim("", "The median over universes", "", partial(_typical_width, _UNIVERSES, "riley"), "As above."),
    Claim("", _SILENT, "", partial(_typical_width, "Sampling noise", "riley"), _NOISE),
    Claim(
        "",
        "Set B",
        "",
        _of(_width, "Set B", "riley"),
        "Near the paper’s, from events that say next to nothing.",
    ),
    Claim("", "With no events", "", _of(_width, "No events", "riley"), _FOURFOLD),
    Claim(
        "IV.1", "Stacking narrows the Riley prior: Set C", "34 %", _of(_stack_gain, "Set C", "riley"), _WEAK
    ),
    Claim(
        "IV.1",
        "The common EoS narrows that further",
        "38 %",
        _of(_common_gain, "Set C", "riley"),
        "It needs no events: see the next row.",
    ),
    Claim("", "With no events", "", _of(_common_gain, "No events", "riley"), _FOURFOLD),
    Claim(
        "IV.1",
        "R1.2 and R1.8 move toward the truth: Set C, Riley prior",
        "both; R1.8 less",
        _of(_shift, "Set C", "riley"),
        "The prior is already near the truth, and what moves is noise.",
    ),
    Claim(
        "IV.1",
        "Stacking narrows the Riley prior: Set B",
        "7 %",
        _of(_stack_gain, "Set B", "riley"),
        "Agrees, though our samples are an earlier release, under a pooled f_peak prior.",
    ),
    Claim(
        "IV.1",
        "The whole analysis narrows it: Set B",
        "50–60 %",
        _of(_whole_gain, "Set B", "riley"),
        "Near the paper’s. It is the prior and the sampling noise, each counted four times.",
    ),
    Claim("", "With no events", "", _of(_whole_gain, "No events", "riley"), _FOURFOLD),
    Claim(
        "IV.1",
        "Radii inside their 90 % intervals: Set B, Riley prior",
        "all but 1.8",
        _of(_radii_held, "Set B", "riley"),
        "The truth is at the edge of the paper method’s intervals, so the prior decides which misses.",
    ),
    Claim(
        "IV.1",
        "Bias of R1.2 to R1.8: Set C, Riley prior",
        "grows with mass",
        partial(_bias, [("Set C", mass, "total") for mass in MASSES]),
        "Agrees by the paper method: the four relations disagree, and that of R1.8 fits SFHx worst.",
    ),
    Claim(
        "IV.1",
        "Information of the stack on R1.2 to R1.8: Set C, uniform prior",
        "rises with mass",
        _of(_stack_information, "Set C", "uniform"),
        _WEAK,
    ),
    Claim(
        "",
        "With raised signals",
        "",
        _of(_stack_information, "Set C, raised", "uniform"),
        "Agrees.",
    ),
    Claim(
        "IV.1",
        "Information of the EoS posterior on R1.2 to R1.8: Set C, uniform prior",
        "drops at 1.8",
        _of(_eos_information, "Set C", "uniform"),
        _WEAK,
    ),
    Claim(
        "",
        "With raised signals",
        "",
        _of(_eos_information, "Set C, raised", "uniform"),
        "Agrees by the paper method, but R1.2 is as low: Eq. 9 narrows the two ends least.",
    ),
    Claim(
        "IV.2",
        "SFHx’s intervals are narrower than SLy4’s: Set B, Riley prior",
        "27 %",
        partial(_eos_ratio, ""),
        "Neither has signal. SFHx’s samples have sampling noise, and our SLy4 curves do not.",
    ),
    Claim(
        "",
        "With raised signals",
        "",
        partial(_eos_ratio, ", raised"),
        "Less than the paper’s. SLy4 rings higher, where the detectors are noisier.",
    ),
    Claim(
        "III, IV.2",
        "R.m.s. misfit of the R1.2 and R1.8 relations, or of the calibrated one",
        "less for SFHx; less for R1.2",
        _misfit,
        "Agrees, except that R1.8’s relation suits SLy4 best. The paper does not print its coefficients.",
    ),
    Claim(
        "IV.3, V",
        "Λ inside its 90 % band at the four masses: Set C; uniform and Riley priors",
        "at the boundary",
        _by_prior(_tidal_held, "Set C", "uniform", "riley"),
        "Our bands are wider.",
    ),
    Claim(
        "IV.3, V",
        "The radius likewise: uniform, Riley and Miller priors",
        "inside; outside; outside",
        _by_prior(_radii_held, "Set C", "uniform", "riley", "miller"),
        "Our bands are wider. The Miller prior lies above SFHx, and Eq. 9 counts it four times.",
    ),
    Claim(
        "",
        "With raised signals",
        "",
        _by_prior(_radii_held, "Set C, raised", "uniform", "riley", "miller"),
        "The paper method’s band is narrower than the relation’s error.",
    ),
    Claim(
        "IV.3",
        "Bias of R1.6 in Set C and in Set D, Riley prior",
        "less in Set D",
        partial(_bias, [("Set C", 1.6, "total"), ("Set D", 1.6, "total")]),
        "The nearest waveform adds little: Set C ends only 0.05 M☉ beyond the library.",
    ),
    Claim(
        "V",
        "Bias of R1.6 in Set C from the nearest waveform, the relation and the prior",
        "all three; not split",
        partial(_bias, [("Set C", 1.6, part) for part in ("waveform", "relation", "prior")]),
        "The relation’s part is the largest, and real data would have it too.",
    ),
    Claim(
        "V",
        "Phase transition with 109 events: cold less post-merger R1.8, for SLy4 remnants",
        "inconclusive",
        _difference,
        "Agrees.",
    ),
    Claim(
        "V",
        "Years of ET+CE that tell SLy4 remnants from cold SFHx",
        "prospects improve",
        _third_generation,
        "They do. The paper method also finds a transition where there is none.",
    ),
)


def claims(results: PaperResults) -> pd.DataFrame:
    def row(claim: Claim) -> tuple[str, ...]:
        return claim.section, claim.text, claim.printed, *claim.measure(results), claim.reason

    # A row without a section continues the claim above it, and goes if that one does.
    rows, above = [], True
    for claim in CLAIMS:
        found = available([partial(row, claim)]) if claim.section or above else []
        above = bool(found) if claim.section else above
        rows += found
    return pd.DataFrame(rows, columns=COLUMNS)
