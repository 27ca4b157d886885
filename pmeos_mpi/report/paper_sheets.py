"""The paper study's tables, each whole for its CSV file and in brief for the page and the docs."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import pandas as pd

from pmeos_mpi.report import paper_tables as tables
from pmeos_mpi.report.html import MISSING, interval, number, percent
from pmeos_mpi.report.paper_claims import claims
from pmeos_mpi.report.paper_question_figures import BIAS_NAMES, TRANSITION_MASS
from pmeos_mpi.report.paper_results import METHODS, PaperResults, available
from pmeos_mpi.report.style import NAMES

Row = dict[str, str]
_MASS = 1.6  # of the radius that the brief tables show


@dataclass(frozen=True)
class Sheet:
    name: str
    whole: pd.DataFrame
    brief: list[Row]


def _interval(row: dict, start: str = "") -> str:
    return interval([row[f"{start}{point}_km"] for point in ("low", "median", "high")]).replace("-", "−")


def _events(row: dict) -> Row:
    return {"Set": ", ".join(filter(None, [row["set"], row["eos"]])), "Rests on": row["source"]}


def _side_by_side(
    table: pd.DataFrame, labels: Callable[[dict], Row], values: Callable[[dict], Row]
) -> list[Row]:
    """One row for the two methods' rows that have the same labels."""
    rows: dict[tuple[str, ...], Row] = {}
    for method in METHODS:
        for row in table[table["method"] == method].to_dict("records"):
            rows.setdefault(tuple(labels(row).values()), labels(row)).update(values(row))
    return list(rows.values())


def _radii(table: pd.DataFrame) -> list[Row]:
    def labels(row: dict) -> Row:
        truth = number(row["truth_km"]) if row["events"] else MISSING
        return _events(row) | {"Prior": row["prior"], "Truth": truth}

    def values(row: dict) -> Row:
        stack = {"Stack, Eq. 7": _interval(row, "stacked_")} if row["method"] == "paper" else {}
        return stack | {NAMES[row["method"]]: _interval(row)}

    return _side_by_side(table[table["mass"] == _MASS], labels, values)


def _fits(table: pd.DataFrame) -> list[Row]:
    heads = {"log_p1": "log p₁", "gamma1": "Γ₁", "gamma2": "Γ₂", "gamma3": "Γ₃", "residual": "Δ"}
    return [
        {"EoS": row["eos"], "Source": row["source"]}
        | {head: number(row[name], ".4f") for name, head in heads.items()}
        for row in table.to_dict("records")
    ]


def _bayes_factors(table: pd.DataFrame) -> list[Row]:
    names = {name: name.removeprefix("log_bayes_factor_") for name in table.filter(like="log_bayes_factor_")}

    def values(row: dict) -> Row:
        others = (f"{eos} {number(row[name], 'z.2f')}" for name, eos in names.items() if eos != row["eos"])
        return {NAMES[row["method"]]: ", ".join(others)}

    return _side_by_side(table, _events, values)


def _bias(table: pd.DataFrame) -> list[Row]:
    return [
        {
            "Set": row["set"],
            "Signals": f"×{row['amplitude']:g}",
            "Universes": f"{row['universes']}",
            "Method": NAMES[row["method"]],
        }
        | {
            name: f"{number(row[f'{part}_km'], '+z.3f')} ± {number(row[f'{part}_error_km'], '.3f')}"
            for part, name in BIAS_NAMES.items()
        }
        for row in table[table["mass"] == _MASS].to_dict("records")
    ]


def _merger_rates(table: pd.DataFrame) -> list[Row]:
    return _side_by_side(
        table[table["mass"] == _MASS],
        lambda row: {"Rate (Gpc⁻³ yr⁻¹)": f"{row['merger_rate']:g}", "Detections": f"{row['events']:,.0f}"},
        lambda row: {
            NAMES[row["method"]]: f"{row['width_km']:.2f} km, of the prior’s {row['prior_width_km']:.2f}"
        },
    )


def _differences(table: pd.DataFrame) -> list[Row]:
    return _side_by_side(
        table[table["mass"] == TRANSITION_MASS], _events, lambda row: {NAMES[row["method"]]: _interval(row)}
    )


def _events_needed(table: pd.DataFrame) -> list[Row]:
    def cells(row: dict) -> Row:
        over = "" if row["reached"] else "over "
        return {
            "Network": row["network"],
            "Radius": f"R{row['mass']}",
            "Method": NAMES[row["method"]],
            "Years": f"{over}{row['years']:,g}",
            "Detections": f"{over}{float(format(row['detections'], '.2g')):,.0f}",
            "Loud ones": f"{over}{row['events']:,.0f}",
            "False alarms": percent(row["false_alarm_share"]),
            "Gap (km)": number(row["gap_km"]),
            "Least half-width (km)": number(row["floor_width_km"] / 2),
        }

    shown = table[table["mass"].isin([_MASS, TRANSITION_MASS])].sort_values(
        ["network", "mass"], kind="stable"
    )
    return [cells(row) for row in shown.to_dict("records")]


_SHEETS: dict[str, tuple[Callable[[PaperResults], pd.DataFrame], Callable[[pd.DataFrame], list[Row]]]] = {
    "claims": (claims, lambda table: table.to_dict("records")),
    "radii": (tables.radii, _radii),
    "table_1": (tables.fits, _fits),
    "bayes_factors": (tables.bayes_factors, _bayes_factors),
    "bias": (tables.bias, _bias),
    "merger_rates": (tables.merger_rates, _merger_rates),
    "radius_difference": (tables.differences, _differences),
    "transition": (tables.transition, lambda table: []),  # its figure shows it
    "events_needed": (tables.events_needed, _events_needed),
}
SHEET_NAMES = tuple(_SHEETS)


def sheets(results: PaperResults) -> dict[str, Sheet]:
    def sheet(name: str) -> Sheet:
        compute, shorten = _SHEETS[name]
        return Sheet(name, table := compute(results), shorten(table))

    return {each.name: each for each in available(partial(sheet, name) for name in _SHEETS)}
