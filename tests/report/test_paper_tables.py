"""The open questions' tables, from cells whose answer is known."""

from itertools import product
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from pmeos_mpi.report import paper_tables
from pmeos_mpi.report.paper_results import METHODS, MissingCase, PaperResults


def test_the_bias_is_split_into_its_parts_with_paired_errors():
    rng = np.random.default_rng(0)
    noise, spread = rng.normal(0, 0.5, 50), rng.normal(0, 0.01, 50)
    steps = {
        ("exact", "uniform"): 0.1 + noise,
        ("smooth", "uniform"): -0.2 + noise,
        ("nearest", "uniform"): -0.15 + noise + spread,
        ("nearest", "riley"): -0.13 + noise + spread,
    }
    cells = pd.DataFrame(
        {
            "case": f"Bias, {case}",
            "radii.prior": prior,
            "method": method,
            "universe": universe,
            "median_km": 12 + error,
        }
        for (case, prior), errors in steps.items()
        for method in METHODS
        for universe, error in enumerate(errors)
    ).assign(**{"simulate.select": "{}", "simulate.amplitude": 10, "mass": 1.6, "truth_km": 12.0})
    row = paper_tables.bias(PaperResults(cells.sample(frac=1, random_state=0), None, {})).iloc[0]
    assert (row["set"], row["source"], row["universes"]) == ("Set C", "our simulation, signals ×10", 50)
    found = [row[f"{part}_km"] for part in ("waveform", "relation", "prior", "rest")]
    assert found == pytest.approx([0.05 + spread.mean(), -0.3, 0.02, 0.1 + noise.mean()])
    assert row["total_km"] == pytest.approx(sum(found))
    assert row["waveform_error_km"] == pytest.approx(spread.std(ddof=1) / np.sqrt(50))
    with pytest.raises(MissingCase):
        paper_tables.bias(PaperResults(cells[cells["case"] != "Bias, exact"], None, {}))


def test_the_events_needed_are_those_of_the_first_run_that_suffices():
    # Of four universes, how many find the remnant below the cold 12 km after 1, 2 and 4 years.
    below = {("paper", "hot"): (1, 3, 4), ("paper", "cold"): (0, 2, 3), ("calibrated", "hot"): (0, 1, 2)}
    cells = pd.DataFrame(
        {
            "method": method,
            "simulate.library": library,
            "simulate.years": years,
            "years": years,
            "events": 10 * years,
        }
        | {
            "universe": universe,
            "high_km": 11.9 if universe < below.get((method, library), [0] * 3)[at] else 12.1,
        }
        for method, library, (at, years), universe in product(
            METHODS, ("hot", "cold"), enumerate((1, 2, 4)), range(4)
        )
    ).assign(
        case="Transition, ET+CE", mass=1.8, truth_km=12.0, median_km=11.0, width_km=1.0, floor_width_km=0.4
    )
    eos = {
        "SFHx": SimpleNamespace(library="cold", radius_at=lambda mass: 12.0),
        "SLy4": SimpleNamespace(library="hot", radius_at=lambda mass: 11.5),
    }
    record = SimpleNamespace(eos=eos, detections_a_year={"Transition, ET+CE": 1000})
    table = paper_tables.events_needed(PaperResults(cells, record, {})).set_index("method")
    columns = ["reached", "years", "detections", "events", "false_alarm_share", "gap_km"]
    assert table.loc["paper", columns].tolist() == [True, 2, 2000, 20, 0.5, 0.5]
    assert table.loc["calibrated", columns].tolist() == [False, 4, 4000, 40, 0, 0.5]
