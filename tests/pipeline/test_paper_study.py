import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from pmeos_mpi.errors import InputError
from pmeos_mpi.formats.results import load
from pmeos_mpi.formats.study_tables import load_study_result
from pmeos_mpi.inference import chain
from pmeos_mpi.pipeline import api, targets
from pmeos_mpi.pipeline.inputs import read_inputs
from pmeos_mpi.pipeline.job import SamplerSettings
from pmeos_mpi.pipeline.paper_study import with_imported_samples
from pmeos_mpi.pipeline.simulated import mergers_of
from pmeos_mpi.pipeline.studies import run_study
from pmeos_mpi.pipeline.study_file import load_study
from pmeos_mpi.report.paper_results import PaperResults
from pmeos_mpi.report.paper_sheets import SHEET_NAMES, sheets
from pmeos_mpi.runtime.pool import Pool

STUDY = Path(__file__).parents[2] / "jobs/paper/study.toml"


def inputs_of(study, case):
    return read_inputs(next(cell.job for cell in study.cells if cell.labels["case"] == case))


def edited(folder, old, new):
    text = STUDY.read_text()
    assert old in text
    (file := folder / "study.toml").write_text(text.replace(old, new, 1))
    return load_study(file)


def test_the_sets_are_the_papers(data):
    study = load_study(STUDY)
    assert [len(inputs_of(study, case).catalogue) for case in ("Set A", "Set B")] == [26, 109]
    assert [mergers_of(inputs_of(study, case))[1] for case in ("Set B, SLy4", "Set C", "Set D")] == [
        109,
        357,
        200,
    ]
    (whole,), (cut,) = (inputs_of(study, case).event_lists.values() for case in ("Set C", "Set D"))
    assert np.count_nonzero(whole.chirp_mass > 1.254) == 157
    assert cut.name.tolist() == whole.name[whole.chirp_mass <= 1.254].tolist()


def test_missing_data_is_listed_with_where_it_is_published(monkeypatch, tmp_path):
    monkeypatch.delenv("PMEOS_DATA", raising=False)
    with pytest.raises(InputError, match="PMEOS_DATA is not set") as error:
        load_study(STUDY)
    lines = str(error.value).splitlines()[1:]
    assert len(lines) == 10
    assert all(", from " in line for line in lines)
    assert "set_b/events.csv, from Criswell et al. 2023: zenodo.org/record/7007630" in lines[-1]

    monkeypatch.setenv("PMEOS_DATA", str(tmp_path))
    (tmp_path / "eos").mkdir()
    (tmp_path / "eos/DD2.csv").touch()
    with pytest.raises(InputError, match="lacks these files") as error:
        load_study(STUDY)
    assert str(error.value).splitlines()[1:] == [line for line in lines if "eos/DD2.csv" not in line]


def bayeswave_runs(folder, event_list, eos, count):
    """Folders for the list's first events, as BayesWave leaves them."""
    events = pd.read_csv(event_list).drop_duplicates("distance")[:count]
    for event in events.itertuples():
        (run := folder / f"{eos}_{event.mstr}_{event.distance:.2f}Mpc").mkdir(parents=True)
        file = run / "signal_recovered_whitened_waveform_fpeaks_min_1000_max_5000_H1.dat"
        np.savetxt(file, np.linspace(1500, 4000, 200), header="fpeak")
    return events


def test_one_path_puts_sets_c_and_d_on_bayeswave_samples(data, tmp_path):
    events = bayeswave_runs(tmp_path / "runs", data / "bayestack/Aplus_4yr_events.csv", "sfhx", 12)
    bayeswave_runs(tmp_path / "runs", data / "bayestack/Aplus_4yr_events.csv", "dd2", 3)
    light = np.count_nonzero(events["mchirp"] <= 1.254)
    assert 0 < light < 12
    study = with_imported_samples(
        edited(tmp_path, "set_c_samples = []", 'set_c_samples = "runs"'), tmp_path / "out"
    )
    assert [len(inputs_of(study, case).catalogue) for case in ("Set C", "Set D")] == [12, light]
    assert inputs_of(study, "Set C, raised").catalogue is None

    (catalogue,) = (tmp_path / "out/catalogues").iterdir()
    study = edited(tmp_path, "set_c_samples = []", f'set_c_samples = "{catalogue}"')
    assert [len(inputs_of(study, case).catalogue) for case in ("Set C", "Set D")] == [12, light]


def test_set_b_takes_a_folder_for_each_observing_run(data, tmp_path):
    for run, count in (("O4", 3), ("O5", 4)):
        bayeswave_runs(tmp_path / run, data / f"bayestack/{run}_events_updated.csv", "sfhx", count)
    shipped = '"${PMEOS_DATA}/set_b/events.csv"'
    study = with_imported_samples(edited(tmp_path, shipped, '["O4", "O5"]'), tmp_path)
    assert [len(inputs_of(study, case).catalogue) for case in ("Set A", "Set B")] == [3, 7]
    with pytest.raises(InputError, match="Set B has 2 event lists"):
        with_imported_samples(edited(tmp_path, shipped, '"O4"'), tmp_path)
    with pytest.raises(InputError, match="holds injections of sfhx"):
        with_imported_samples(edited(tmp_path, "sly4_samples = []", 'sly4_samples = ["O4", "O5"]'), tmp_path)


def test_check_reads_the_folders_of_samples(data, tmp_path):
    with pytest.raises(InputError, match=r"study\.paper\.sly4_samples: .*O4: no such file or folder"):
        edited(tmp_path, "sly4_samples = []", 'sly4_samples = ["O4", "O5"]')
    bayeswave_runs(tmp_path / "runs", data / "bayestack/Aplus_4yr_events.csv", "sfhx", 12)
    edited(tmp_path, "set_c_samples = []", 'set_c_samples = "runs"')
    next(tmp_path.glob("runs/*/*.dat")).write_text("fpeak\n9000\n")
    with pytest.raises(InputError, match=r"runs/sfhx_.*no f_peak samples in the band"):
        api.check(tmp_path / "study.toml")


def is_kept(cell):
    case, job = cell.labels["case"], cell.job
    if cell.sampled:
        both = case in ("Set C", "Set D") and job.radii.prior != "miller"
        return both or (case, job.radii.prior) in (("Set B", "uniform"), ("No events", "riley"))
    if case.startswith("Bias"):
        return cell.universe <= 2 and job.simulate.amplitude == 1
    return cell.universe == 1 and (job.simulate.merger_rate == 80 or job.simulate.years == 1)


@pytest.fixture(scope="module")
def finished(data, tmp_path_factory):
    """A part of the shipped study, with short chains."""
    folder, study = tmp_path_factory.mktemp("paper"), load_study(STUDY)
    short = {"sampler": SamplerSettings(ess=200)}
    cells = [replace(cell, job=cell.job.model_copy(update=short)) for cell in study.cells if is_kept(cell)]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(chain, "MIN_LENGTH", 4)
        patch.setattr(targets, "BANK_DRAWS", 2**14)
        run_study(Pool(), replace(study, cells=cells), folder, False, None, 1, True)
    return folder


def test_the_report_has_what_its_cases_allow_and_names_the_rest(finished):
    drawn = ["bias", "figure_2", "figure_3", "figure_5", "radius_difference", "table_1", "transition"]
    assert sorted(path.name for path in (finished / "figures").iterdir()) == [
        f"{name}.{suffix}" for name in drawn for suffix in ("pdf", "png")
    ]
    assert {path.stem for path in (finished / "tables").iterdir()} == set(SHEET_NAMES)
    page = (finished / "report.html").read_text()
    assert "lacks their cases: figure_3_raised, figure_4, figure_4_raised, figure_5_raised." in page
    assert "<b>BayesWave samples:</b> Set B (SFHx)." in page
    assert "<b>Our simulation:</b> Set C (SFHx), Set D (SFHx)." in page


def test_the_claims_are_those_of_the_cells(finished):
    claims = pd.read_csv(finished / "tables/claims.csv").set_index("Claim")
    assert claims["Calibrated"].iloc[0] == "357, 157, 200"
    for method, column in (("paper", "Paper method"), ("calibrated", "Calibrated")):
        samples = load(finished / "cells/set-c_riley").posterior(method).filter(regex="^R")
        widths = samples.quantile(0.95) - samples.quantile(0.05)
        low, high = (
            claims.loc["90 % width of the radii: Set C, Riley prior", column].removesuffix(" km").split("–")
        )
        assert [float(low), float(high)] == pytest.approx([widths.min(), widths.max()], abs=0.02)


def test_table_1_is_the_papers(finished):
    table = pd.read_csv(finished / "tables/table_1.csv").set_index(["source", "eos"])
    difference = (table.loc["our fit"] - table.loc["paper"]).drop("DD2").abs()
    assert difference["log_p1"].max() < 0.01
    assert difference.filter(like="gamma").to_numpy().max() < 0.1


def test_the_tables_need_only_the_studys_folder(finished, tmp_path, monkeypatch):
    monkeypatch.delenv("PMEOS_DATA")
    moved = shutil.copytree(finished, tmp_path / "moved", ignore=shutil.ignore_patterns("stages"))
    found = sheets(PaperResults.read(load_study_result(moved), moved))
    assert found["claims"].whole["Calibrated"].tolist() == list(
        pd.read_csv(finished / "tables/claims.csv")["Calibrated"]
    )
