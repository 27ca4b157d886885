from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom

from pmeos_mpi.formats.study_tables import StudyResult
from pmeos_mpi.report import study_page
from pmeos_mpi.report.scaling_figures import scaling_figure, scaling_points
from pmeos_mpi.report.study_figures import expected_share
from pmeos_mpi.report.study_page import write_study_report
from pmeos_mpi.runtime.pool import Pool

HOSTILE = "_<script>$x^{$"


def made_up(kind, settings, universes, methods=("calibrated", "paper"), **columns):
    """The calibrated method is right, and its variance is floor² + 400 / events. The other is far too sure."""
    rows = []
    for (cell, labels), universe, method, mass in product(
        enumerate(settings), range(1, universes + 1), methods, (1.2, 1.4, 1.6, 1.8)
    ):
        events, floor = labels.get("simulate.events", 100), 0.2 if labels.get("case") == HOSTILE else 1
        right, rank = method == "calibrated", (universe - 0.5) / universes
        half = (np.sqrt(floor**2 + 400 / events) if right else 0.01) / 2
        rows.append(
            labels
            | {"universe": universe, "cell": str(cell), "method": method, "mass": mass, "events": events}
            | {"years": events / 50, "low_km": 12 - half, "median_km": 12.0, "high_km": 12 + half}
            | {"truth_km": 11.9, "truth_rank": rank if right else rank**8, "prior_width_km": 4.0}
            | {"floor_width_km": floor if right else np.nan, "information_nats": 1.0, "ess": 500.0}
            | columns
        )
    return StudyResult.collected("study.toml", kind, "abc", pd.DataFrame(rows))


@pytest.fixture
def report(tmp_path, read_page):
    def write(study):
        write_study_report(study, tmp_path, Pool())
        page = read_page(tmp_path)
        figures = sorted(path.stem for path in tmp_path.glob("figures/*.pdf"))
        assert len(page.images) == len(figures) and "script" not in page.tags
        return page, figures

    return write


def test_coverage_tells_a_right_method_from_a_wrong_one(report):
    page, figures = report(made_up("coverage", [{"case": HOSTILE}], 200))
    assert figures == ["pp_1"] and "All events are simulated" in page.text
    assert page.row(HOSTILE)[:5] == ["Calibrated", *["90 %"] * 4]
    assert "The calibrated method passes" in page.text and "The paper method fails" in page.text


@pytest.mark.parametrize("universes", [1, 8, 400])
def test_the_expected_band_is_binomial(universes):
    levels = np.array([0.03, 0.4, 0.9])
    expected = np.divide(binom.interval(0.95, universes, levels), universes)
    np.testing.assert_array_equal(expected_share(universes, levels, 0.95), expected)


def test_scaling_finds_where_the_floor_takes_over(report):
    counts = (100, 250, 500, 1000)
    settings = [{"case": case, "simulate.events": count} for case in ("ET", HOSTILE) for count in counts]
    page, figures = report(made_up("scaling", settings, 2))
    assert figures == ["scaling_events", "scaling_floor", "scaling_years"]
    # 400 / events = floor² at 400 events for ET, and beyond the study for the other.
    floor, events, years, *_ = page.row("ET")
    assert (float(floor), float(events), float(years)) == pytest.approx((1, 400, 8), rel=0.03)
    assert page.row(HOSTILE)[:3] == ["0.20", "over 1,000", "over 20"]


def test_scaling_has_a_curve_for_each_label_and_shades_the_universes():
    cells = made_up("scaling", [{"case": case} for case in ("ET", HOSTILE)], 101, ["paper"]).cells
    cells = cells.assign(curve=cells["case"], setting=cells["case"], width_km=cells["universe"] - 1.0)
    points = scaling_points(cells)
    assert points[["width_km_low", "width_km", "width_km_high"]].iloc[0].tolist() == pytest.approx(
        [16, 50, 84]
    )
    assert points["bias_km"].iloc[0] == pytest.approx(0.1)
    (legend,) = scaling_figure(points, "events").legends
    assert [text.get_text().replace("\\", "").strip() for text in legend.texts] == ["ET", HOSTILE]


def test_a_long_sweep_of_real_events_is_cut_and_replaces_old_figures(report, tmp_path, monkeypatch):
    monkeypatch.setitem(study_page.MOST_SETTINGS, "sweep", 2)
    (tmp_path / "figures").mkdir()
    (tmp_path / "figures/pp_12.pdf").touch()
    settings = [{"radii.prior": prior, "seed": 3} for prior in (HOSTILE, "riley", "miller")]
    page, figures = report(made_up("sweep", settings, 1, truth_km=np.nan, truth_rank=np.nan, years=np.nan))
    assert figures == ["intervals_1", "widths_1"]
    assert "shows 2 of them" in page.text and "miller" not in page.text and "Simulated" not in page.text
    assert page.row("radii.prior = riley; seed = 3")[:3] == ["Calibrated", "100", "12.00 [10.88, 13.12]"]


@pytest.mark.parametrize("kind", ["coverage", "scaling"])
def test_one_universe_of_one_method_with_no_labels_or_years(report, kind):
    page, figures = report(made_up(kind, [{}], 1, ["paper"], years=np.nan))
    assert figures == ["pp_1" if kind == "coverage" else "scaling_events"]
    assert "nan" not in page.text.split()
