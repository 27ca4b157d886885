"""A run's diagnostics in words: what each number means for the result, and what to do about it."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from pmeos_mpi.report.html import number, percent

Summary = dict[str, Any]
_LEAST_NATS = 0.1  # under this, a posterior is much like its prior


class Finding(NamedTuple):
    title: str
    text: str
    caution: bool = False


def _width(points: dict[str, list[float]]) -> float:
    return points["1.6"][2] - points["1.6"][0]


def _information(method: Summary, has_data: bool) -> Finding:
    nats, width, prior = (
        method["information_nats"],
        _width(method["radius_km"]),
        _width(method["prior_radius_km"]),
    )
    text = f"The 90 % interval of R1.6 is {width:.3g} km wide, where the prior’s is {prior:.3g} km."
    if not has_data:
        return Finding("No events: this is the prior", f"{text} Add [events] or [simulate] to the job.")
    if nats < _LEAST_NATS:
        text += " Do not quote it as a measurement: that takes louder events, or many more."
        return Finding(f"The data say almost nothing ({nats:.2f} nats)", text, True)
    return Finding(f"The data give {nats:.2f} nats of information", text)


def _relation(found: Summary) -> Finding:
    floor, share = found["relation_floor_km"]["1.6"], found["relation_share_of_interval"]["1.6"]
    text = (
        f"Endless events would still leave R1.6 an interval of about {floor:.2g} km, because the f_peak relation "
        "has an error and fixes only one combination of the radii. "
    )
    if share >= 0.8:
        text += "Try what a better relation would buy with [relation] error_scale, or add [[constraints]]."
        return Finding("The relation limits the result: more events will hardly narrow it", text)
    text += f"That is {percent(share)} of the present width."
    return Finding("More events would narrow the result", text)


def _events(found: Summary) -> Iterator[Finding]:
    top = found["most_informative_events"]
    first, together = top[0], sum(event["share"] for event in top)
    text = f"The most informative, {first['name']}, has {percent(first['share'])} of the events’ summed information"
    if first["share"] > 0.5:
        text += ". Check its samples, chirp mass and redshift, and run the job without it."
        yield Finding("One event carries the result", text, True)
    else:
        yield Finding(
            "No single event dominates", f"{text}, and the first {len(top)} have {percent(together)}."
        )
    silent = found["silent_share"]
    text = (
        "This is the posterior mean share of mergers with no post-merger signal, as after a prompt collapse."
    )
    if silent > 0.7:
        text += " If most should have one, check the band, the redshifts and the f_peak prior."
    yield Finding(f"{percent(silent)} of the mergers look silent", text, silent > 0.7)


def _extrapolation(found: Summary, informative: bool) -> Finding:
    events, radii = found["events_outside_fitted_range"], found["posterior_outside_fitted_radii"]
    text = (
        f"{percent(events).capitalize()} of the events’ chirp masses and {percent(radii)} of the posterior’s "
        "radii lie outside the simulations that it was fitted to."
    )
    if informative and max(events, radii) > 0.1:
        text += (
            " Its error there is a guess. Leave those events out with [events] select, or fit a wider set of "
            "simulations with pmeos fit-relation, and compare."
        )
        return Finding("The relation is extrapolated", text, True)
    return Finding("The relation’s range", text)


def _calibrated(method: Summary, has_data: bool) -> Iterator[Finding]:
    yield _information(method, has_data)
    if found := method.get("diagnostics"):
        informative = method["information_nats"] >= _LEAST_NATS
        if informative:
            yield _relation(found)
            yield from _events(found) if found["most_informative_events"] else ()
        yield _extrapolation(found, informative)
        if found["effective_curves"] < 400:
            text = (
                f"It rests on {found['effective_curves']:.0f} effective draws. Run with another [relation] "
                "error_scale close to this one, and check that the intervals hardly move."
            )
            yield Finding("The integral over the relation’s error is rough", text, True)


def _paper(methods: Summary) -> Finding:
    text = (
        "It counts the events and the radius prior four times, lets the relation’s error average away, and takes "
        "sampling noise for signal. Use it to reproduce the paper. "
    )
    if "calibrated" in methods:
        ratio = _width(methods["calibrated"]["radius_km"]) / _width(methods["paper"]["radius_km"])
        text += f"Quote the calibrated interval, which for R1.6 is {ratio:,.{0 if ratio > 10 else 1}f} times as wide."
    else:
        text += "For an interval to quote, add “calibrated” to the job’s methods."
    return Finding("The paper method’s intervals are not calibrated", text, True)


def _truth(summary: Summary) -> Finding:
    parts = []
    for name, method in summary["methods"].items():
        truth = summary["truth"]["radius_km"]
        held = sum(low <= truth[mass] <= high for mass, (low, _, high) in method["radius_km"].items())
        parts.append(f"{held} of {len(truth)} by the {name} method")
    text = f"The 90 % intervals hold {', and '.join(parts)}. One universe proves little; a coverage study tests many."
    return Finding("The simulated truth’s radii", text)


def _sampling(methods: Summary) -> Finding:
    share, error_km = max(
        (max(errors) / (high - low), max(errors))
        for method in methods.values()
        for errors, (low, _, high) in zip(
            method["monte_carlo_error_km"].values(), method["radius_km"].values(), strict=True
        )
    )
    text = (
        f"At worst, a radius’s median or bound has a standard error of {percent(share)} of its interval "
        f"({number(error_km, '.2g')} km). Four times the [sampler] ess would halve that."
    )
    rough = share > 0.07
    return Finding(
        "Sample for longer before quoting" if rough else "The Monte Carlo error is small", text, rough
    )


def findings(summary: Summary, has_constraints: bool) -> list[Finding]:
    methods, found = summary["methods"], list[Finding]()
    if "calibrated" in methods:
        found += _calibrated(methods["calibrated"], bool(summary["events"]) or has_constraints)
    if "paper" in methods:
        found.append(_paper(methods))
    if "truth" in summary:
        found.append(_truth(summary))
    return [*found, _sampling(methods)]
