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
    return _listed((np.abs(before) - np.abs(after))[[0, -1]], "km", "+.2f")


def _held(inside: np.ndarray) -> str:
    missed = [f"{mass}" for mass, held in zip(MASSES, inside, strict=True) if not held]
    return "all" if not missed else "none" if len(missed) == len(MASSES) else f"all but {', '.join(missed)}"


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


def _typical_width(prior: str, results: PaperResults) -> Found:
    rows = results.rows("Bias, nearest", PRIOR, tables.SELECT, tables.AMPLITUDE)
    rows = rows[(rows[PRIOR] == prior) & (rows[tables.SELECT] == "{}") & (rows[tables.AMPLITUDE] == 1)]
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
    return source, *(_listed(each, "km", "+.2f") for each in values)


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


_FOURFOLD = "Eq. 9 counts the prior four times."
_WEAK = "Our Set C is too weak to narrow the prior."
CLAIMS = (
    Claim(
        "III", "Events in Set C, of those above 1.254 M☉, and in Set D", "357, 157, 200", _counts, "Agrees."
    ),
    Claim(
        "V",
        "Detections in four years of A+, at a rate in Gpc⁻³ yr⁻¹",
        "357 at 320",
        _rate,
        "Our three detectors never rest, and detect every inspiral of network SNR 8.",
    ),
    Claim(
        "Abstract, IV.1, IV.3, V",
        "90 % width of the radii: Set C, uniform prior",
        "about 1 km",
        _of(_width, "Set C", "uniform"),
        f"{_WEAK} The paper’s width may come from louder signals, or from sampling noise taken as signal.",
    ),
    Claim(
        "",
        "The median over universes",
        "",
        partial(_typical_width, "uniform"),
        "One universe is no accident.",
    ),
    Claim(
        "",
        "With raised signals",
        "",
        _of(_width, "Set C, raised", "uniform"),
        "Eq. 7 averages the relation’s error away; the calibrated width is that error.",
    ),
    Claim(
        "Abstract, IV.1, V",
        "90 % width of the radii: Set C, Riley prior",
        "0.55–0.6 km",
        _of(_width, "Set C", "riley"),
        f"{_WEAK} Our Riley-like prior is also a stand-in.",
    ),
    Claim("", "The median over universes", "", partial(_typical_width, "riley"), "As above."),
    Claim("", "With no events", "", _of(_width, "No events", "riley"), _FOURFOLD),
    Claim(
        "IV.1", "Stacking narrows the Riley prior: Set C", "34 %", _of(_stack_gain, "Set C", "riley"), _WEAK
    ),
    Claim(
        "IV.1",
        "The common EoS narrows that further",
        "38 %",
        _of(_common_gain, "Set C", "riley"),
        "Agrees, but is no information: see the next row.",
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
        "Set B says next to nothing. Our samples are an earlier release, under a pooled f_peak prior.",
    ),
    Claim(
        "IV.1",
        "The whole analysis narrows it: Set B",
        "50–60 %",
        _of(_whole_gain, "Set B", "riley"),
        "Near the paper’s, and again no information: see the next row.",
    ),
    Claim("", "With no events", "", _of(_whole_gain, "No events", "riley"), _FOURFOLD),
    Claim(
        "IV.1",
        "Radii inside their 90 % intervals: Set B, Riley prior",
        "all but 1.8",
        _of(_radii_held, "Set B", "riley"),
        "Our intervals are wider, and our prior is centred near SFHx.",
    ),
    Claim(
        "IV.1",
        "Bias of R1.2 to R1.8: Set C, Riley prior",
        "grows with mass",
        partial(_bias, [("Set C", mass, "total") for mass in MASSES]),
        "By the paper method it does. The truth falls with mass less steeply than the four relations imply.",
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
        "The heavier stars’ relations have smaller errors.",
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
        "The calibrated prediction rests on R1.8, which it therefore measures best.",
    ),
    Claim(
        "IV.2",
        "SFHx’s intervals are narrower than SLy4’s: Set B, Riley prior",
        "27 %",
        partial(_eos_ratio, ""),
        "Both return about the prior, whatever was injected.",
    ),
    Claim(
        "", "With raised signals", "", partial(_eos_ratio, ", raised"), "SLy4’s higher peaks meet more noise."
    ),
    Claim(
        "III, IV.2",
        "R.m.s. misfit of the R1.2 and R1.8 relations, or of the calibrated one",
        "less for SFHx; less for R1.2",
        _misfit,
        "The paper does not print its coefficients; ours are fitted to Vretinaris et al.’s table.",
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
        "Our bands are wider.",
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
        "The nearest waveform and the relation pull opposite ways, so Set D need not be nearer.",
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
