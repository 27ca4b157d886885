"""Our value for each of the paper's claims, as the text of a table's cell."""

from collections.abc import Callable

import numpy as np

from pmeos_mpi.arrays import Floats
from pmeos_mpi.physics.relation import MASSES, mass_powers
from pmeos_mpi.report import paper_tables as tables
from pmeos_mpi.report.html import MISSING, interval, number, percent
from pmeos_mpi.report.paper_record import BAND_MASSES
from pmeos_mpi.report.paper_results import METHODS, PRIOR, MissingCase, PaperResults, Run

# What it rests on, then the value by each of METHODS.
Found = tuple[str, ...]


def of_run(value: Callable[[Run, str], str], case: str, prior: str) -> Callable[[PaperResults], Found]:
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


def width(run: Run, method: str) -> str:
    return _span(run.width_km(method))


def stack_gain(run: Run, method: str) -> str:
    if method != "paper":
        return MISSING
    return _narrowing(run.width_km(method, "stacked_radius_km"), run.width_km(method, "prior_radius_km"))


def common_gain(run: Run, method: str) -> str:
    if method != "paper":
        return MISSING
    return _narrowing(run.width_km(method), run.width_km(method, "stacked_radius_km"))


def whole_gain(run: Run, method: str) -> str:
    return _narrowing(run.width_km(method), run.width_km(method, "prior_radius_km"))


def shift(run: Run, method: str) -> str:
    before, after = (
        run.points(method, kind)[:, 1] - run.truth_km for kind in ("prior_radius_km", "radius_km")
    )
    return _listed((np.abs(before) - np.abs(after))[[0, -1]], "km", "z.2f")


def _held(inside: np.ndarray) -> str:
    held, missed = (", ".join(map(str, np.array(MASSES)[each])) for each in (inside, ~inside))
    if not held or not missed:
        return "all" if held else "none"
    return f"all but {missed}" if len(missed) < len(held) else f"only {held}"


def radii_held(run: Run, method: str) -> str:
    low, _, high = run.points(method).T
    return _held((low <= run.truth_km) & (run.truth_km <= high))


def tidal_held(run: Run, method: str) -> str:
    low, _, high = run.points(method, "tidal_deformability").T
    truth = np.interp(MASSES, BAND_MASSES, run.truth.tidal_deformability)
    return _held((low <= truth) & (truth <= high))


def stack_information(run: Run, method: str) -> str:
    return _listed(run.divergence(method, "stacked_from_prior"), "nats") if method == "paper" else MISSING


def eos_information(run: Run, method: str) -> str:
    return _listed(run.divergence(method), "nats")


def by_prior(value: Callable[[Run, str], str], case: str, *priors: str) -> Callable[[PaperResults], Found]:
    def measure(results: PaperResults) -> Found:
        found = [of_run(value, case, prior)(results) for prior in priors]
        return found[0][0], *("; ".join(values) for values in list(zip(*found, strict=True))[1:])

    return measure


def counts(results: PaperResults) -> Found:
    whole, cut = (results.run(case, "uniform").result.summary["events"] for case in ("Set C", "Set D"))
    return "the event list", *[f"{whole}, {whole - cut}, {cut}"] * 2


def rate(results: PaperResults) -> Found:
    events = tables.merger_rates(results).groupby("merger_rate")["events"].first()
    return "our simulation", *[", ".join(f"{count:,.0f} at {rate:g}" for rate, count in events.items())] * 2


def typical_width(case: str, prior: str, results: PaperResults) -> Found:
    rows = results.rows(case, PRIOR)
    rows = rows[rows[PRIOR] == prior]
    for key, plain in ((tables.AMPLITUDE, 1), (tables.SELECT, "{}")):
        rows = rows[rows[key].isna() | (rows[key] == plain)] if key in rows else rows
    if rows.empty:
        raise MissingCase
    widths = rows.groupby(["method", "mass"])["width_km"].median()
    source = f"our simulation, {rows['universe'].max()} universes"
    return source, *(_span(widths[method].to_numpy()) for method in METHODS)


def eos_ratio(suffix: str, results: PaperResults) -> Found:
    sfhx, sly4 = (results.run(case + suffix, "riley") for case in ("Set B", "Set B, SLy4"))
    source = sfhx.source if sfhx.source == sly4.source else f"SFHx: {sfhx.source}; SLy4: {sly4.source}"
    return source, *(_narrowing(sfhx.width_km(method), sly4.width_km(method)) for method in METHODS)


def misfit(results: PaperResults) -> Found:
    def misfits(name: str, curves: list[int]) -> str:
        eos = results.record.eos[name]
        residual_hz = (
            np.array(eos.curves)[curves] @ mass_powers(eos.library_chirp_mass).T - eos.library_f_peak_hz
        )
        return f"{name} {_listed(np.sqrt(np.mean(residual_hz**2, axis=1)), 'Hz', '.0f')}"

    return "SPH libraries", *(f"{misfits('SFHx', each)}; {misfits('SLy4', each)}" for each in ([0, 3], [4]))


def bias(parts: list[tuple[str, float, str]], results: PaperResults) -> Found:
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


def difference(results: PaperResults) -> Found:
    samples = (tables.difference_km(results, "Set B, SLy4", method, 1.8) for method in METHODS)
    points = [np.quantile(each, [0.05, 0.5, 0.95]).tolist() for each in samples]
    return results.run("Set B, SLy4", "uniform").source, *(
        f"{interval(each)} km".replace("-", "−") for each in points
    )


def third_generation(results: PaperResults) -> Found:
    table = tables.events_needed(results).query("network == 'ET+CE' and mass == 1.8").set_index("method")
    if table.empty:
        raise MissingCase
    return "our simulation", *(
        f"{'' if row['reached'] else 'over '}{row['years']:g}; false alarms {percent(row['false_alarm_share'])}"
        for row in (table.loc[method] for method in METHODS)
    )
