"""Which events carry the information. The events are read a block at a time, however many there are."""

from dataclasses import dataclass

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from pmeos_mpi.arrays import Floats
from pmeos_mpi.formats.results import Result
from pmeos_mpi.report.style import COLOURS, NAMES, PAGE_INCHES, legend_above, literal, log_axis

_NAMED, _BLOCK = 10, {"calibrated": 100_000, "paper": 1000}
_BINS_A_FOLD, _LEAST_NATS, _BINS = 100, 1e-20, 5000
_R16 = 2


@dataclass(frozen=True)
class Ranking:
    events: Floats  # this many of the most informative events...
    nats: Floats  # ...hold this much between them
    top_rows: np.ndarray
    top_nats: Floats


def event_nats(result: Result, method: str, rows: slice) -> Floats:
    """What each event alone says: of its f_peak, or by the paper method of R1.6 under a flat prior."""
    if method == "calibrated":
        return result.read("calibrated/event_information", rows).clip(0)
    log_likelihood = result.read("paper/event_log_likelihood", (rows, _R16))
    log_likelihood = (log_likelihood - log_likelihood.max(axis=1, keepdims=True)).clip(-60)
    likelihood = np.exp(log_likelihood)
    mean = likelihood.mean(axis=1)
    return (np.vecdot(likelihood, log_likelihood) / likelihood.sum(axis=1) - np.log(mean)).clip(0)


def ranking(result: Result, method: str) -> Ranking:
    counts, sums = np.zeros((2, _BINS))
    top_rows, top_nats = np.empty(0, int), np.empty(0)
    for first in range(0, result.summary["events"], _BLOCK[method]):
        nats = event_nats(result, method, slice(first, first + _BLOCK[method])).astype(float)
        # Narrow bins in ln(information) sort the events without holding them.
        bins = (_BINS_A_FOLD * np.log(nats.clip(_LEAST_NATS, 50) / _LEAST_NATS)).astype(int)
        counts += np.bincount(bins, minlength=_BINS)
        sums += np.bincount(bins, nats, _BINS)
        top_rows, top_nats = np.r_[top_rows, first + np.arange(len(nats))], np.r_[top_nats, nats]
        best = np.argsort(-top_nats)[:_NAMED]
        top_rows, top_nats = top_rows[best], top_nats[best]
    filled = np.flatnonzero(counts)[::-1]
    return Ranking(np.cumsum(counts[filled]), np.cumsum(sums[filled]), top_rows, top_nats)


def event_figure(result: Result) -> Figure:
    figure = Figure(figsize=(PAGE_INCHES, 3))
    shares, named = figure.subplots(1, 2)
    rankings = {method: ranking(result, method) for method in result.methods}
    rows = rankings[result.method()].top_rows
    height = 0.8 / len(rankings)
    for index, (method, found) in enumerate(rankings.items()):
        if found.nats[-1] > 0:
            marker = "o" if len(found.events) <= _NAMED else ""
            shares.plot(found.events, found.nats / found.nats[-1], marker=marker, color=COLOURS[method])
        nats = [event_nats(result, method, slice(row, row + 1))[0] for row in rows]
        places = np.arange(len(rows)) + (index + 0.5) * height - 0.4
        named.barh(places, nats, height, color=COLOURS[method], label=NAMES[method])
    shares.set(xlabel="Events, the most informative first", ylabel="Share of the summed information")
    shares.set(xlim=(0.95, 1.1 * max(result.summary["events"], 2)), ylim=(0, 1.03))
    log_axis(shares, "x", 5)
    shares.yaxis.set_major_formatter(PercentFormatter(1, symbol=" %"))
    names = [literal(bytes(result.read("events/name", row)).decode(), 26) for row in rows]
    named.set_yticks(range(len(rows)), names)
    named.tick_params(axis="y", length=0)
    named.locator_params(axis="x", nbins=4)
    named.set(
        xlabel="Information of the event alone (nats)", xlim=(0, None), ylim=(max(len(rows), 4) - 0.4, -0.6)
    )
    legend_above(figure)
    return figure
