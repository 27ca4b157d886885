"""The numbers of the paper's study, a table for each question."""

from functools import partial

import numpy as np
import pandas as pd

from pmeos_mpi.arrays import Floats
from pmeos_mpi.inference.phase_transition import first_sufficient, radius_difference
from pmeos_mpi.inference.weights import LEVELS
from pmeos_mpi.physics.polytrope import PARAMETERS, TABLE_1
from pmeos_mpi.physics.relation import MASSES
from pmeos_mpi.report.paper_results import (
    METHODS,
    PRIOR,
    MissingCase,
    PaperResults,
    Run,
    available,
    simulation_source,
)

BIAS_PARTS = ("waveform", "relation", "prior", "rest", "total")
DIFFERENCE_CASES = ("Set B", "Set B, SLy4", "Set B, raised", "Set B, SLy4, raised")
NETWORKS = ("A+", "ET+CE")
SUFFICIENT_SHARE = 0.75  # of universes
AMPLITUDE, SELECT, _LIBRARY = "simulate.amplitude", "simulate.select", "simulate.library"


def _frame(rows: list[dict]) -> pd.DataFrame:
    if not rows:
        raise MissingCase
    return pd.DataFrame(rows)


def _labels(run: Run) -> dict[str, object]:
    events = run.result.summary["events"]
    return {"set": run.name, "eos": run.eos if events else "", "source": run.source, "events": events}


def radii(results: PaperResults) -> pd.DataFrame:
    """Every sampled case: its intervals and divergences, for each method and radius."""
    rows = []
    for run in results.runs.values():
        for method in METHODS:
            kinds = {"": "radius_km", "prior_": "prior_radius_km"}
            kinds |= {"stacked_": "stacked_radius_km"} if method == "paper" else {}
            columns = {"mass": np.array(MASSES), "truth_km": run.truth_km}
            for start, kind in kinds.items():
                names = (f"{start}{point}_km" for point in ("low", "median", "high"))
                columns |= zip(names, run.points(method, kind).T, strict=True)
            for kind in run.summary(method)["kl_divergence_nats"]:
                columns[f"kl_{kind}_nats"] = run.divergence(method, kind)
            labels = _labels(run) | {"prior": run.prior, "method": method}
            rows += [labels | row for row in pd.DataFrame(columns).to_dict("records")]
    return _frame(rows)


def fits(results: PaperResults) -> pd.DataFrame:
    """The paper's Table 1, and our fits of the same kind."""
    rows = []
    for name, eos in results.record.eos.items():
        for source, parameters, residual in (
            ("paper", TABLE_1.get(name), np.nan),
            ("our fit", eos.fit, eos.fit_residual),
        ):
            if parameters:
                values = dict(zip(PARAMETERS, parameters, strict=True))
                rows.append({"eos": name, "source": source} | values | {"residual": residual})
    return _frame(rows)


def bayes_factors(results: PaperResults) -> pd.DataFrame:
    """ln of each named EoS's evidence over the injected one's. No radius prior enters."""
    rows = []
    for run in results.runs.values():
        for method in METHODS if run.prior == "uniform" and run.result.summary["events"] else ():
            found = {
                each["eos"]: each["log_likelihood"] for each in run.summary(method).get("compared_eos", [])
            }
            if found.get(run.eos) is not None:
                factors = {
                    f"log_bayes_factor_{name}": (-np.inf if value is None else value) - found[run.eos]
                    for name, value in found.items()
                }
                rows.append(_labels(run) | {"method": method} | factors)
    return _frame(rows)


def bias(results: PaperResults) -> pd.DataFrame:
    """The error of the posterior median, as the sum of what each step toward the paper's analysis adds.

    Each part is a difference within one universe, so its standard error is that of a mean of those.
    """
    keys = [SELECT, AMPLITUDE, "method", "mass", "universe"]

    def errors(case: str, prior: str) -> pd.Series:
        names = (f"Bias, {case}", f"Bias, {case}, raised")
        if not (found := available(partial(results.rows, name, PRIOR, SELECT, AMPLITUDE) for name in names)):
            raise MissingCase(case)
        rows = pd.concat(found)
        return rows[rows[PRIOR] == prior].groupby(keys)["error_km"].first()

    exact, smooth, nearest = (errors(case, "uniform") for case in ("exact", "smooth", "nearest"))
    total = errors("nearest", "riley")
    parts = (nearest - smooth, smooth - exact, total - nearest, exact, total)
    table = pd.DataFrame(dict(zip(BIAS_PARTS, parts, strict=True))).dropna()
    rows = []
    for (select, amplitude, method, mass), group in table.groupby(level=keys[:-1]):
        row: dict[str, object] = {
            "set": "Set C" if select == "{}" else "Set D",
            "source": simulation_source(amplitude),
        }
        row |= {"amplitude": amplitude, "method": method, "mass": mass, "universes": len(group)}
        for part in BIAS_PARTS:
            row |= {f"{part}_km": group[part].mean(), f"{part}_error_km": group[part].sem()}
        rows.append(row)
    return _frame(rows).sort_values(
        ["amplitude", "set", "method"], ascending=[True, True, False], kind="stable"
    )


def merger_rates(results: PaperResults) -> pd.DataFrame:
    rows = results.rows("Merger rates", "simulate.merger_rate")
    rows = rows.assign(
        merger_rate=rows["simulate.merger_rate"].astype(float),
        held=rows["truth_rank"].between(0.05, 0.95),
    )
    medians = {
        name: (name, "median") for name in ("events", "width_km", "prior_width_km", "information_nats")
    }
    groups = rows.groupby(["merger_rate", "method", "mass"])
    return groups.agg(universes=("universe", "size"), **medians, coverage=("held", "mean")).reset_index()


def difference_km(results: PaperResults, case: str, method: str, mass: float) -> Floats:
    """Cold less post-merger. The events' own prior is uniform, so that the two are independent."""
    cold_km = results.run("No events", "riley").samples_km("calibrated", mass)
    return radius_difference(cold_km, results.run(case, "uniform").samples_km(method, mass))


def differences(results: PaperResults) -> pd.DataFrame:
    def row(case: str, method: str, mass: float) -> dict:
        samples_km = difference_km(results, case, method, mass)
        points = dict(zip(("low_km", "median_km", "high_km"), np.quantile(samples_km, LEVELS), strict=True))
        labels = _labels(results.run(case, "uniform")) | {"method": method, "mass": mass}
        return labels | points | {"probability_positive": np.mean(samples_km > 0)}

    return _frame(
        available(
            partial(row, c, method, mass) for c in DIFFERENCE_CASES for method in METHODS for mass in MASSES
        )
    )


def transition(results: PaperResults) -> pd.DataFrame:
    """How often the whole 90 % interval lies below the cold radius, which is SFHx's and is known exactly."""
    names = {eos.library: name for name, eos in results.record.eos.items()}

    def of(network: str) -> list[dict]:
        rows = results.rows(case := f"Transition, {network}", _LIBRARY, "simulate.years")
        rows = rows.assign(
            network=network,
            remnant=rows[_LIBRARY].map(names),
            detections=(rows["years"] * results.record.detections_a_year.get(case, np.nan)).round(),
            below=rows["high_km"] < rows["truth_km"],
        )
        groups = rows.groupby(["network", "remnant", "method", "mass", "years"])
        medians = {name: (name, "median") for name in ("detections", "events", "width_km", "floor_width_km")}
        table = groups.agg(universes=("universe", "size"), **medians, share_below=("below", "mean"))
        return table.reset_index().to_dict("records")

    return _frame([row for rows in available(partial(of, network) for network in NETWORKS) for row in rows])


def events_needed(results: PaperResults) -> pd.DataFrame:
    """The shortest run that tells SLy4 remnants from cold SFHx, and how often SFHx remnants would mislead."""
    rows, eos = [], results.record.eos
    for (network, method, mass), group in transition(results).groupby(["network", "method", "mass"]):
        hot, control = (group[group["remnant"] == name].set_index("years") for name in ("SLy4", "SFHx"))
        if hot.empty or control.empty:
            continue
        years = first_sufficient(hot.index.to_numpy(), hot["share_below"].to_numpy(), SUFFICIENT_SHARE)
        at = min(years, hot.index.max())
        rows.append(
            {"network": network, "method": method, "mass": mass, "reached": np.isfinite(years), "years": at}
            | hot.loc[at, ["detections", "events", "share_below"]].to_dict()
            | {
                "false_alarm_share": control["share_below"].get(at, np.nan),
                "gap_km": eos["SFHx"].radius_at(mass) - eos["SLy4"].radius_at(mass),
                "floor_width_km": hot["floor_width_km"].iloc[-1],
            }
        )
    return _frame(rows)
