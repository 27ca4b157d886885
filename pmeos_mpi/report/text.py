"""The short table that ends a run."""

from typing import Any

from pmeos_mpi.report.findings import findings
from pmeos_mpi.report.html import interval

_WIDTH = 29


def results_table(summary: dict[str, Any], has_constraints: bool) -> str:
    methods, truth = summary["methods"].values(), summary.get("truth")
    rows = [["", *summary["methods"], "truth" if truth else ""]]
    quantities = [(f"R{mass} [km]", "radius_km", mass, 2) for mass in next(iter(methods))["radius_km"]]
    for label, name, mass, digits in (
        *quantities,
        ("Lambda1.4", "tidal_deformability", "1.4", 0),
        ("Mmax [Msun]", "max_mass", "", 2),
    ):
        values = [each[name][mass] if mass else each[name] for each in (*methods, *filter(None, [truth]))]
        true = f"{values.pop():.{digits}f}" if truth else ""
        rows.append([label, *(interval(points, digits) for points in values), true])
    rows.append(["information", *(f"{each['information_nats']:.2f} nats" for each in methods)])
    rows.append(["ESS", *(f"{each['ess']:,}" for each in methods)])
    events = f"{summary['events']:,} {'simulated ' if summary['simulated'] else ''}events"
    lines = [(f"{row[0]:<14}" + "".join(f"{cell:<{_WIDTH}}" for cell in row[1:])).rstrip() for row in rows]
    cautions = [f"Caution: {each.title}." for each in findings(summary, has_constraints) if each.caution]
    source = events if summary["events"] else "the constraints" if has_constraints else "the prior alone"
    return "\n".join([f"Medians and 90 % intervals, from {source}", *lines, *cautions])
