import numpy as np
import pandas as pd
import pytest

import pmeos_mpi as pm
from pmeos_mpi.formats.study_tables import StudyResult, load_study_result
from pmeos_mpi.pipeline import stacking, studies
from pmeos_mpi.pipeline.cells import reweighted_cell, sampled_cell
from pmeos_mpi.pipeline.study_file import load_study
from pmeos_mpi.runtime.store import Store

SWEEP = """
[simulate]
amplitude = 20
[study]
kind = "scaling"
universes = 2
[study.sweep]
simulate.events = [32, 64]
[[study.cases]]
name = "=flat"
[[study.cases]]
name = "../known"
"radii.prior" = "riley"
"""


def written(tmp_path, text):
    (tmp_path / "study.toml").write_text(text)
    return tmp_path / "study.toml"


def test_cells_are_every_case_value_and_universe(tmp_path):
    cells = load_study(written(tmp_path, SWEEP)).cells
    found = {(cell.job.radii.prior, cell.job.simulate.events, cell.job.seed) for cell in cells}
    assert found == {
        (prior, events, seed) for prior in ("uniform", "riley") for events in (32, 64) for seed in (1, 2)
    }
    assert {cell.job.simulate.amplitude for cell in cells} == {20}
    assert cells[-1].name == "known_64_2"


def test_false_takes_a_key_away_unless_it_is_that_keys_value(tmp_path):
    base = "[simulate]\nyears = 2\nbayes_factors = true\n"
    text = base + "[[study.cases]]\nsimulate = {years = false, bayes_factors = false}"
    settings = load_study(written(tmp_path, text)).cells[0].job.simulate
    assert settings.years is None and settings.bayes_factors is False


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[simulate]", r"no \[study\] table"),
        ("[study.sweep]\n'simulate.evnts' = [1, 2]", "is 'events' meant"),
        ("[study.sweep]\nseed = 3", r"line 2, study\.sweep\.seed: must be a list"),
        ("[study]\nuniverses = 1e9", "over the limit of 100,000"),
        ("[study]\nkind = 'scaling'", r"needs \[simulate\]"),
    ],
)
def test_a_bad_study_names_its_cause(tmp_path, text, message):
    with pytest.raises(pm.InputError, match=message):
        load_study(written(tmp_path, text))


def test_parts_share_stages_and_are_collected(analyst, tmp_path, monkeypatch):
    calls, original = [], stacking._calibrated_term
    monkeypatch.setattr(stacking, "_calibrated_term", lambda *args: calls.append(1) or original(*args))
    monkeypatch.setattr(studies, "write_study_report", lambda *args: None)
    file, out = written(tmp_path, SWEEP), tmp_path / "out"
    out.mkdir()
    analyst.target({})
    (out / "stages").symlink_to(analyst.folder / "stages")
    assert pm.study(file, out, part=1, parts=2, quiet=True) is None
    assert len(calls) == 2 and not (out / "cells.csv").exists()
    assert len(pm.study(file, out, quiet=True)) == 4
    assert len(calls) == 4  # two blocks of each of two universes, for eight cells
    assert not list((out / "stages/families").iterdir())

    cells = load_study_result(out).cells
    assert len(cells) == len(pd.read_csv(out / "cells.csv")) == 8 * 4
    assert cells.query("mass == 1.6")["truth_km"].to_numpy() == pytest.approx(11.98, abs=0.01)
    with pytest.raises(pm.InputError, match="different study"):
        pm.study(written(tmp_path, SWEEP.replace("= 20", "= 21")), out, quiet=True)


@pytest.mark.parametrize("amplitude", [3, 10])
def test_reweighting_agrees_with_the_sampler(analyst, tmp_path, amplitude):
    inputs = analyst.inputs(
        {"methods": ["calibrated", "paper"], "simulate": {"amplitude": amplitude, "eos": "prior"}}
    )
    sampled = sampled_cell(analyst.workspace, inputs, tmp_path, False)
    reweighted = reweighted_cell(analyst.workspace, inputs, Store(None))
    width_km = sampled["high_km"] - sampled["low_km"]
    for name in ("low_km", "median_km", "high_km"):
        print(np.abs(reweighted[name] - sampled[name]) / width_km)
        assert np.all(np.abs(reweighted[name] - sampled[name]) < 0.1 * width_km)
    assert reweighted["truth_rank"] == pytest.approx(sampled["truth_rank"], abs=0.06)
    assert reweighted["information_nats"] == pytest.approx(sampled["information_nats"], abs=0.3)


def test_coverage_counts_the_ranks_inside_the_interval():
    ranks = (np.arange(200) + 0.5) / 200
    numbers = dict.fromkeys(
        ("events", "years", "truth_km", "low_km", "median_km", "floor_width_km", "ess"), 1.0
    )
    numbers |= {"high_km": 2.0, "prior_width_km": 4.0, "information_nats": 0.0, "mass": 1.6}
    parts = [
        pd.DataFrame({"universe": range(200), "cell": "", "method": method, "truth_rank": each} | numbers)
        for method, each in (("calibrated", ranks), ("paper", np.clip(4 * ranks - 1.5, 0, 1)))
    ]
    summary = StudyResult.collected("", "coverage", "", pd.concat(parts)).summary()
    assert summary["coverage"].tolist() == pytest.approx([0.9, 0.225], abs=0.006)
    assert summary["ks_p"][0] > 0.99 and summary["ks_p"][1] < 1e-10
    assert summary["width_over_prior"].tolist() == [0.25, 0.25]


def test_the_calibrated_intervals_hold_the_truth_where_the_papers_do_not(analyst):
    """A small version of jobs/studies/coverage.toml."""
    job = {"methods": ["calibrated", "paper"], "simulate": {"events": 64, "median_snr": 2, "eos": "prior"}}
    cells = [
        reweighted_cell(analyst.workspace, analyst.inputs(job | {"seed": seed}), Store(None))
        for seed in range(24)
    ]
    calibrated, paper = np.array([np.abs(cell["truth_rank"][[2, 6]] - 0.5) < 0.45 for cell in cells]).sum(
        axis=0
    )
    assert calibrated >= 18 and paper <= 14
    assert np.median([cell["high_km"][2] - cell["low_km"][2] for cell in cells]) < 1.2
