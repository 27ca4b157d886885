"""Results of every released format keep opening. The stored file is a very short run on 3 simulated events."""

import shutil
from pathlib import Path

import h5py
import pytest

import pmeos_mpi as pm

FORMAT_1 = Path(__file__).parent / "stored/results_format_1.h5"


def test_format_1_opens_whole():
    result = pm.load(FORMAT_1)
    assert result.methods == ["calibrated", "paper"] and result.job["simulate"]["events"] == 3
    assert result.events()["name"].tolist() == ["simulated_1", "simulated_2", "simulated_3"]
    assert result.read("paper/event_log_likelihood").shape == (3, 4, 200)
    for method in result.methods:
        median_km = result.summary["methods"][method]["radius_km"]["1.6"][1]
        assert result.posterior(method)["R1.6_km"].median() == pytest.approx(median_km)
        assert result.bands(method).set_index("mass")["radius_km_50"].iloc[12] == pytest.approx(
            median_km, abs=1e-3
        )


def test_a_later_format_or_another_file_is_refused(tmp_path):
    path = shutil.copy(FORMAT_1, tmp_path / "results.h5")
    with h5py.File(path, "r+") as file:
        file.attrs["format_version"] = 2
    with pytest.raises(pm.InputError, match="from a later pmeos_mpi"):
        pm.load(tmp_path)
    h5py.File(path, "w").close()
    with pytest.raises(pm.InputError, match="not a results file"):
        pm.load(tmp_path)


def test_a_result_is_read_while_the_user_has_its_file_open():
    with h5py.File(FORMAT_1) as file:
        assert pm.load(FORMAT_1).read("paper/radius_km").tolist() == file["paper/radius_km"][()].tolist()
