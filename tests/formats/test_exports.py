import csv
import io
import shutil
from dataclasses import replace

import h5py
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pmeos_mpi as pm
from pmeos_mpi.errors import InputError
from pmeos_mpi.formats import exports
from pmeos_mpi.formats.exports import csv_text, export
from pmeos_mpi.report import page

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning:arviz")
NAMES = ["<script>", "=1+1", "$x^{", "@SUM(A1)", "GW170817"]


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("exports"), np.random.default_rng(1)
    lines = ["name,fpeak_samples,chirp_mass_source,chirp_mass_error,redshift,=note"]
    for index, name in enumerate(NAMES):
        np.savetxt(folder / f"{index}.txt", rng.normal(3100, 60, 1000))
        lines.append(f"{name},{index}.txt,1.18,0.004,0,+cmd")
    (folder / "events.csv").write_text("\n".join(lines))
    events = {"catalogue": str(folder / "events.csv"), "fpeak_prior": "uniform"}
    job = {"methods": ["calibrated", "paper"], "events": events, "sampler": {"ess": 100}}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(page, "write_report", lambda *_: None)
        return pm.run(job, folder / "run", quiet=True)


@given(st.text(' =+-@\t\r\n",;a1é', min_size=1), st.sampled_from(["str", "object", "category"]))
def test_no_text_reaches_a_spreadsheet_as_a_formula(text, dtype):
    frame = pd.DataFrame({text: pd.Series([text], dtype=dtype), "number": [-1.5]})
    (heading, _), (cell, number) = csv.reader(io.StringIO(csv_text(frame), newline=""))
    expected = f"'{text}" if text.lstrip().startswith(tuple("=+-@")) else text
    assert (heading, cell, number) == (*[expected.replace("\r", "\n")] * 2, "-1.5")


def test_csv_holds_the_posterior_bands_and_events(result, monkeypatch):
    monkeypatch.setattr(exports, "_EVENTS_AT_ONCE", 2)
    posterior, bands, events = map(pd.read_csv, export(result, "csv", "paper"))
    pd.testing.assert_frame_equal(posterior, result.posterior("paper"))
    pd.testing.assert_frame_equal(bands, result.bands("paper"))
    assert events["name"].tolist() == ["<script>", "'=1+1", "$x^{", "'@SUM(A1)", "GW170817"]
    assert set(events["'=note"]) == {"'+cmd"}


def test_arviz_opens_whole_samples(result):
    arviz = pytest.importorskip("arviz")
    (path,) = export(result, "arviz")
    data = arviz.from_netcdf(path)
    assert data.posterior["radius_km"].dims == ("chain", "draw", "mass")
    draws = arviz.extract(data)
    expected = result.posterior().drop_duplicates("log_p1").set_index("log_p1").loc[draws["log_p1"].values]
    np.testing.assert_array_equal(draws["radius_km"].sel(mass=1.6), expected["R1.6_km"])
    np.testing.assert_array_equal(
        data.sample_stats["total_log_likelihood"].values.flat, expected["log_likelihood"]
    )
    assert (arviz.summary(data)["r_hat"] < 1.05).all()


def test_arviz_is_not_misled_by_shuffled_walkers(result, tmp_path):
    """Each of 64 walkers keeps its value for 20 snapshots, but is in another place in each."""
    arviz = pytest.importorskip("arviz")
    rng, ess = np.random.default_rng(0), 16 * 64
    chain = rng.permuted(np.repeat(rng.normal(size=(16, 64)), 20, axis=0), axis=1)
    assert arviz.ess(chain.T) > 10 * ess
    with h5py.File(path := shutil.copy(result.path, tmp_path), "r+") as file:
        del file["paper/posterior"]
        file["paper/posterior/log_p1"] = file["paper/posterior/log_likelihood"] = chain.ravel()
    methods = {"paper": result.summary["methods"]["paper"] | {"ess": ess}}
    shuffled = replace(pm.load(path), summary=result.summary | {"methods": methods})
    found = arviz.ess(arviz.from_netcdf(export(shuffled, "arviz")[0]))["log_p1"]
    assert 0.5 * ess < found < 1.2 * ess


def test_getdist_opens_them_with_names_and_bounds(result):
    getdist = pytest.importorskip("getdist")
    root = export(result, "getdist", "Paper")[0].with_suffix("")
    samples, posterior = getdist.loadMCSamples(str(root), no_cache=True), result.posterior("paper")
    assert samples.getParamNames().list() == list(posterior.columns.drop("log_likelihood"))
    assert samples.getParamNames().parWithName("R1.6_km").label == r"R_{1.6}\,[\mathrm{km}]"
    assert (samples.getLower("gamma1"), samples.getUpper("R1.6_km")) == (1.4, 15)
    for name in ("gamma2", "R1.6_km", "Lambda1.4"):
        assert samples.mean(name) == pytest.approx(posterior[name].mean(), abs=0.1 * posterior[name].std())
    assert samples.loglikes.mean() == pytest.approx(-posterior["log_likelihood"].mean(), abs=0.1)


def test_lalsuite_finds_each_draws_radius_in_its_table(result):
    lal, simulation = pytest.importorskip("lal"), pytest.importorskip("lalsimulation")
    export(result, "lal", draws=5)
    *tables, index = export(result, "lal", draws=3)
    assert sorted(index.parent.glob("*.dat")) == tables
    draws = pd.read_csv(index)
    for name, radius_km in zip(draws["file"], draws["R1.4_km"], strict=True):
        eos = simulation.SimNeutronStarEOSFromFile(str(index.with_name(name)))
        found = simulation.SimNeutronStarRadius(1.4 * lal.MSUN_SI, simulation.CreateSimNeutronStarFamily(eos))
        assert found / 1000 == pytest.approx(radius_km, abs=0.02)
    assert draws["log_p1"].nunique() == 3


def test_a_users_files_are_not_lost(result, tmp_path):
    (catalogue := tmp_path / "events.csv").write_text("mine")
    with pytest.raises(InputError, match=r"events\.csv: exists already"):
        export(result, "csv", out=tmp_path)
    with pytest.raises(InputError, match="is a file"):
        export(result, "csv", out=catalogue, overwrite=True)
    with pytest.raises(InputError, match="is the result itself"):
        export(result, "arviz", out=result.path, overwrite=True)
    assert list(tmp_path.iterdir()) == [catalogue] and catalogue.read_text() == "mine"
    assert catalogue in export(result, "csv", out=tmp_path, overwrite=True)
    assert catalogue.read_text().startswith("name,")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"format": "bilby"}, "there are arviz, getdist, csv, lal"),
        ({"format": "csv", "method": "both"}, "only calibrated and paper"),
        ({"format": "lal", "draws": 0}, "--draws must be from 1"),
        ({"format": "lal", "draws": 10**9}, "--draws must be from 1"),
    ],
)
def test_bad_choices_are_named(result, arguments, cause):
    with pytest.raises(InputError, match=cause):
        export(result, **arguments)
