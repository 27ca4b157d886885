"""Each quantitative claim of the paper, beside our value by each method."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import pandas as pd

from pmeos_mpi.physics.relation import MASSES
from pmeos_mpi.report import paper_measures as measures
from pmeos_mpi.report.paper_results import PaperResults, available

COLUMNS = ("Section", "Claim", "Paper", "Rests on", "Paper method", "Calibrated", "Reason")


@dataclass(frozen=True)
class Claim:
    section: str
    text: str
    printed: str
    measure: Callable[[PaperResults], measures.Found]
    reason: str


_UNIVERSES, _SILENT = "Bias, nearest", "With no signal, and 4,000 samples an event"
_NOISE = "The paper method takes the samples’ roughness for signal."
_FOURFOLD = "Eq. 9 counts the prior four times."
_WEAK = "Our Set C is too weak to narrow the prior."
CLAIMS = (
    Claim("III", "Events in Set C; above 1.254 M☉; in Set D", "357, 157, 200", measures.counts, "Agrees."),
    Claim(
        "V",
        "Detections in four years of A+, at a rate in Gpc⁻³ yr⁻¹",
        "357 at 320",
        measures.rate,
        "Our three detectors are always on; in the paper’s list, some are off at times.",
    ),
    Claim(
        "Abstract, IV.1, IV.3, V",
        "90 % width of the radii: Set C, uniform prior",
        "about 1 km",
        measures.of_run(measures.width, "Set C", "uniform"),
        f"{_WEAK} Without the paper’s samples we cannot say how much of its width is signal.",
    ),
    Claim(
        "",
        "The median over universes",
        "",
        partial(measures.typical_width, _UNIVERSES, "uniform"),
        "As above.",
    ),
    Claim("", _SILENT, "", partial(measures.typical_width, "Sampling noise", "uniform"), _NOISE),
    Claim(
        "",
        "With raised signals",
        "",
        measures.of_run(measures.width, "Set C, raised", "uniform"),
        "Eq. 7 averages the relation’s error away, and the calibrated method keeps it.",
    ),
    Claim(
        "Abstract, IV.1, V",
        "90 % width of the radii: Set C, Riley prior",
        "0.55–0.6 km",
        measures.of_run(measures.width, "Set C", "riley"),
        f"{_WEAK} Our Riley-like prior is also a stand-in.",
    ),
    Claim(
        "", "The median over universes", "", partial(measures.typical_width, _UNIVERSES, "riley"), "As above."
    ),
    Claim("", _SILENT, "", partial(measures.typical_width, "Sampling noise", "riley"), _NOISE),
    Claim(
        "",
        "Set B",
        "",
        measures.of_run(measures.width, "Set B", "riley"),
        "Near the paper’s, from events that say next to nothing.",
    ),
    Claim("", "With no events", "", measures.of_run(measures.width, "No events", "riley"), _FOURFOLD),
    Claim(
        "IV.1",
        "Stacking narrows the Riley prior: Set C",
        "34 %",
        measures.of_run(measures.stack_gain, "Set C", "riley"),
        _WEAK,
    ),
    Claim(
        "IV.1",
        "The common EoS narrows that further",
        "38 %",
        measures.of_run(measures.common_gain, "Set C", "riley"),
        "It needs no events: see the next row.",
    ),
    Claim("", "With no events", "", measures.of_run(measures.common_gain, "No events", "riley"), _FOURFOLD),
    Claim(
        "IV.1",
        "R1.2 and R1.8 move toward the truth: Set C, Riley prior",
        "both; R1.8 less",
        measures.of_run(measures.shift, "Set C", "riley"),
        "The prior is already near the truth, and what moves is noise.",
    ),
    Claim(
        "IV.1",
        "Stacking narrows the Riley prior: Set B",
        "7 %",
        measures.of_run(measures.stack_gain, "Set B", "riley"),
        "Agrees, though our samples are an earlier release, under a pooled f_peak prior.",
    ),
    Claim(
        "IV.1",
        "The whole analysis narrows it: Set B",
        "50–60 %",
        measures.of_run(measures.whole_gain, "Set B", "riley"),
        "Near the paper’s. It is the prior and the sampling noise, each counted four times.",
    ),
    Claim("", "With no events", "", measures.of_run(measures.whole_gain, "No events", "riley"), _FOURFOLD),
    Claim(
        "IV.1",
        "Radii inside their 90 % intervals: Set B, Riley prior",
        "all but 1.8",
        measures.of_run(measures.radii_held, "Set B", "riley"),
        "The truth is at the edge of the paper method’s intervals, so the prior decides which misses.",
    ),
    Claim(
        "IV.1",
        "Bias of R1.2 to R1.8: Set C, Riley prior",
        "grows with mass",
        partial(measures.bias, [("Set C", mass, "total") for mass in MASSES]),
        "Agrees by the paper method: the four relations disagree, and that of R1.8 fits SFHx worst.",
    ),
    Claim(
        "IV.1",
        "Information of the stack on R1.2 to R1.8: Set C, uniform prior",
        "rises with mass",
        measures.of_run(measures.stack_information, "Set C", "uniform"),
        _WEAK,
    ),
    Claim(
        "",
        "With raised signals",
        "",
        measures.of_run(measures.stack_information, "Set C, raised", "uniform"),
        "Agrees.",
    ),
    Claim(
        "IV.1",
        "Information of the EoS posterior on R1.2 to R1.8: Set C, uniform prior",
        "drops at 1.8",
        measures.of_run(measures.eos_information, "Set C", "uniform"),
        _WEAK,
    ),
    Claim(
        "",
        "With raised signals",
        "",
        measures.of_run(measures.eos_information, "Set C, raised", "uniform"),
        "Agrees by the paper method, but R1.2 is as low: Eq. 9 narrows the two ends least.",
    ),
    Claim(
        "IV.2",
        "SFHx’s intervals are narrower than SLy4’s: Set B, Riley prior",
        "27 %",
        partial(measures.eos_ratio, ""),
        "Neither has signal. SFHx’s samples have sampling noise, and our SLy4 curves do not.",
    ),
    Claim(
        "",
        "With raised signals",
        "",
        partial(measures.eos_ratio, ", raised"),
        "Less than the paper’s. SLy4 rings higher, where the detectors are noisier.",
    ),
    Claim(
        "III, IV.2",
        "R.m.s. misfit of the R1.2 and R1.8 relations, or of the calibrated one",
        "less for SFHx; less for R1.2",
        measures.misfit,
        "Agrees, except that R1.8’s relation suits SLy4 best. The paper does not print its coefficients.",
    ),
    Claim(
        "IV.3, V",
        "Λ inside its 90 % band at the four masses: Set C; uniform and Riley priors",
        "at the boundary",
        measures.by_prior(measures.tidal_held, "Set C", "uniform", "riley"),
        "Our bands are wider.",
    ),
    Claim(
        "IV.3, V",
        "The radius likewise: uniform, Riley and Miller priors",
        "inside; outside; outside",
        measures.by_prior(measures.radii_held, "Set C", "uniform", "riley", "miller"),
        "Our bands are wider. The Miller prior lies above SFHx, and Eq. 9 counts it four times.",
    ),
    Claim(
        "",
        "With raised signals",
        "",
        measures.by_prior(measures.radii_held, "Set C, raised", "uniform", "riley", "miller"),
        "The paper method’s band is narrower than the relation’s error.",
    ),
    Claim(
        "IV.3",
        "Bias of R1.6 in Set C and in Set D, Riley prior",
        "less in Set D",
        partial(measures.bias, [("Set C", 1.6, "total"), ("Set D", 1.6, "total")]),
        "The nearest waveform adds little: Set C ends only 0.05 M☉ beyond the library.",
    ),
    Claim(
        "V",
        "Bias of R1.6 in Set C from the nearest waveform, the relation and the prior",
        "all three; not split",
        partial(measures.bias, [("Set C", 1.6, part) for part in ("waveform", "relation", "prior")]),
        "The relation’s part is the largest, and real data would have it too.",
    ),
    Claim(
        "V",
        "Phase transition with 109 events: cold less post-merger R1.8, for SLy4 remnants",
        "inconclusive",
        measures.difference,
        "Agrees.",
    ),
    Claim(
        "V",
        "Years of ET+CE that tell SLy4 remnants from cold SFHx",
        "prospects improve",
        measures.third_generation,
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
