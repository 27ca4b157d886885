import copy
import re
import shutil
import tracemalloc
from base64 import b64decode
from dataclasses import replace
from multiprocessing.reduction import ForkingPickler

import h5py
import numpy as np
import pytest
from scipy.stats import entropy

import pmeos_mpi as pm
from pmeos_mpi.report import event_figure, plots
from pmeos_mpi.report.band_figure import band_figure
from pmeos_mpi.report.chain_figures import enclosing_levels, smoothed_histogram, trace_figure
from pmeos_mpi.report.findings import findings
from pmeos_mpi.report.html import interval
from pmeos_mpi.report.page import run_plots
from pmeos_mpi.report.radius_figure import radius_figure

JOB = {
    "methods": ["calibrated", "paper"],
    "simulate": {"events": 60, "amplitude": 30},
    "eos": {"compare": ["SFHx", "DD2"]},
    "sampler": {"ess": 100},
}
FIGURES = ["bands", "corner", "events", "radii", "traces"]


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    return pm.run(JOB, tmp_path_factory.mktemp("run"), quiet=True)


@pytest.fixture
def editable(result, tmp_path):
    return pm.load(shutil.copy(result.path, tmp_path))


def numbers(text):
    return [float(each) for each in re.findall(r"-?[\d.]+", text.replace("−", "-"))]


def figure_files(folder):
    return sorted(path.name for path in (folder / "figures").iterdir())


def test_the_page_is_whole_in_one_file(result, read_page):
    folder = result.path.parent
    page = read_page(folder)
    assert figure_files(folder) == [f"{name}.{suffix}" for name in FIGURES for suffix in ("pdf", "png")]
    embedded = {b64decode(image.removeprefix("data:image/png;base64,")) for image in page.images}
    assert embedded == {path.read_bytes() for path in folder.glob("figures/*.png")}
    assert not page.tags & {"script", "link", "iframe"}
    assert "60 simulated mergers" in page.text and "scaled by 30" in page.text


def test_the_page_gives_the_samples_numbers(result, read_page):
    page = read_page(result.path.parent)
    *intervals, truth = page.row("R1.4 (km)")
    for method, text in zip(result.methods, intervals, strict=True):
        expected = result.posterior(method)["R1.4_km"].quantile([0.5, 0.05, 0.95])
        np.testing.assert_allclose(numbers(text), expected, atol=0.015)
    assert float(truth) == pytest.approx(12.0, abs=0.02)
    calibrated = result.summary["methods"]["calibrated"]
    assert numbers(page.row("ln evidence")[0])[0] == pytest.approx(calibrated["log_evidence"], abs=0.006)
    sfhx, dd2 = (each["log_likelihood"] for each in calibrated["compared_eos"])
    assert numbers(page.row("DD2")[1]) == pytest.approx([dd2 - sfhx], abs=0.006)
    assert page.row("simulate.amplitude") == ["30.0"] and page.row("numpy") == [np.__version__]


def test_figures_can_go_to_a_users_pool(result):
    sent = ForkingPickler.loads(ForkingPickler.dumps(run_plots(result)))
    assert sorted(plot.name for plot in sent) == FIGURES


def test_a_run_with_no_events_replaces_an_earlier_runs_figures(result, tmp_path, read_page):
    folder = shutil.copytree(result.path.parent, tmp_path / "run")
    (folder / "figures/mine.png").touch()
    pm.run({"sampler": {"ess": 100}}, folder, overwrite=True, quiet=True)
    text = read_page(folder).text
    assert "this is the prior" in text and "Simulated" not in text and "Paper method" not in text
    assert "events.png" not in figure_files(folder) and "mine.png" in figure_files(folder)


def test_names_stay_text(tmp_path, read_page, monkeypatch):
    names = ["<script>alert(1)</script>", "=1+1", "$x^{", "$x^{$", "{{ 7 * 7 }}"]
    rng, lines = np.random.default_rng(1), ["name,fpeak_samples,chirp_mass_source,chirp_mass_error,redshift"]
    for index, name in enumerate(names):
        np.savetxt(tmp_path / f"<b>{index}.txt", rng.normal(3100, 60, 1000))
        lines.append(f"{name},<b>{index}.txt,1.18,0.004,0")
    (tmp_path / "<iframe>.csv").write_text("\n".join(lines))
    drawn = {}

    def draw_only_names(folder, plot, draw=plots._draw):
        if plot.name == "events":
            drawn["events"] = plot.draw()
            return draw(folder, replace(plot, draw=lambda: drawn["events"]))
        (folder / "figures").mkdir(exist_ok=True)
        (folder / f"figures/{plot.name}.png").touch()

    monkeypatch.setattr(plots, "_draw", draw_only_names)
    events = {"catalogue": str(tmp_path / "<iframe>.csv"), "fpeak_prior": "uniform"}
    pm.run({"events": events, "sampler": {"ess": 100}}, tmp_path / "run", quiet=True)
    page = read_page(tmp_path / "run")
    assert set(names) <= {row[0] for row in page.rows}
    assert not page.tags & {"script", "iframe"} and "Simulated" not in page.text
    labels = drawn["events"].axes[1].get_yticklabels()
    assert {label._preprocess_math(label.get_text()) for label in labels} == {(name, False) for name in names}


def test_a_posterior_a_thousand_times_narrower_fills_its_panel(editable):
    with h5py.File(editable.path, "r+") as file:
        for name in ("posterior_density", "stacked_density"):
            scores = np.tile(np.linspace(-4, 4, 400), (4, 1))
            file[f"paper/{name}/radius_km"][:] = 12.5 + 3e-4 * scores
            file[f"paper/{name}/density"][:] = np.exp(-(scores**2) / 2) / 7.5e-4
    grid = np.reshape(radius_figure(editable).axes, (3, 4))
    for overview, calibrated, paper in grid.T:
        assert np.ptp(overview.get_xlim()) > 6 and np.ptp(calibrated.get_xlim()) > 0.3
        assert paper.get_xlim() == pytest.approx((12.499, 12.501), abs=1e-4)
        assert paper.texts[0].get_text().startswith("← truth")


def test_bands_and_traces_show_the_samples(result):
    samples = result.posterior("paper")
    radius, mass = band_figure(result).axes[2].lines[0].get_data()
    assert np.interp(1.4, mass, radius) == pytest.approx(samples["R1.4_km"].median(), abs=0.02)
    assert mass[-1] == pytest.approx(samples["max_mass"].quantile(0.95), abs=0.06)
    sampler = result.summary["methods"]["paper"]["sampler"]
    steps, means = trace_figure(result).axes[1].lines[-1].get_data()
    assert steps[-1] == sampler["steps"]
    assert means[-1] == pytest.approx(samples["log_p1"][-sampler["walkers"] :].mean())


@pytest.mark.parametrize("correlation", [0, 0.95])
def test_contours_hold_their_share_of_a_gaussian(correlation):
    covariance = np.array([[1, correlation], [correlation, 1]]) * np.outer([1, 1e-3], [1, 1e-3])
    samples = np.random.default_rng(0).multivariate_normal([0, 12], covariance, 4000)
    (x, y), density = smoothed_histogram(*samples.T)
    for share, level in zip([0.9, 0.5], enclosing_levels(density, [0.9, 0.5]), strict=True):
        area = np.sum(density >= level) * (x[1] - x[0]) * (y[1] - y[0])
        exact = -2 * np.pi * np.log(1 - share) * np.sqrt(np.linalg.det(covariance))
        assert area == pytest.approx(exact, rel=0.2)


def test_ranking_by_blocks_equals_sorting(result, monkeypatch):
    monkeypatch.setattr(event_figure, "_BLOCK", {"calibrated": 7, "paper": 7})
    likelihood = np.exp(result.read("paper/event_log_likelihood")[:, 2].astype(float))
    expected = {
        "calibrated": result.events()["information_nats"].to_numpy(),
        "paper": entropy(likelihood, np.ones(200), axis=1),
    }
    for method, nats in expected.items():
        found = event_figure.ranking(result, method)
        assert found.top_rows.tolist() == np.argsort(-nats)[:10].tolist() and found.events[-1] == 60
        cumulative = np.cumsum(np.sort(nats)[::-1])
        np.testing.assert_allclose(found.nats, cumulative[found.events.astype(int) - 1], rtol=1e-4)


@pytest.mark.parametrize(
    ("method", "dataset", "shape"),
    [("calibrated", "event_information", (4_000_000,)), ("paper", "event_log_likelihood", (100_000, 4, 200))],
)
def test_events_are_not_loaded_whole(editable, method, dataset, shape):
    with h5py.File(editable.path, "r+") as file:
        del file[method][dataset]
        file[method].create_dataset(dataset, shape, "f4", chunks=(1000, *shape[1:]))[54_321, ...] = (
            1 if method == "calibrated" else -np.arange(200)
        )
    large = replace(editable, summary=editable.summary | {"events": shape[0]})
    tracemalloc.start()
    found = event_figure.ranking(large, method)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found.top_rows[0] == 54_321 and found.events[-1] == shape[0] and peak < 10e6


@pytest.mark.parametrize(
    ("keys", "value", "title"),
    [
        (["information_nats"], 0.01, "say almost nothing"),
        (["diagnostics", "most_informative_events", 0, "share"], 0.8, "One event carries"),
        (["diagnostics", "events_outside_fitted_range"], 0.4, "extrapolated"),
        (["diagnostics", "posterior_outside_fitted_radii"], 0.4, "extrapolated"),
        (["diagnostics", "silent_share"], 0.9, "look silent"),
        (["diagnostics", "effective_curves"], 30, "is rough"),
        (["monte_carlo_error_km", "1.8", 0], 0.3, "Sample for longer"),
    ],
)
def test_each_trouble_gets_its_caution(result, keys, value, title):
    summary = copy.deepcopy(result.summary)
    del summary["methods"]["paper"]
    place = summary["methods"]["calibrated"]
    place["monte_carlo_error_km"] = {mass: [0.001] * 3 for mass in place["radius_km"]}
    assert not any(finding.caution for finding in findings(summary, False))
    for key in keys[:-1]:
        place = place[key]
    place[keys[-1]] = value
    (caution,) = [finding for finding in findings(summary, False) if finding.caution]
    assert title in caution.title


def test_a_narrow_interval_gets_the_digits_that_it_needs():
    assert numbers(interval([9.05339, 9.05391, 9.05497])) == [9.0539, 9.0534, 9.0550]
