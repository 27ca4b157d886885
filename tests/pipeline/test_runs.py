"""Whole runs: what is written, what is reused, and what is refused."""

import json
import shutil

import h5py
import numpy as np
import pytest

import pmeos_mpi as pm
from pmeos_mpi.formats import rows as rows_module
from pmeos_mpi.formats.eos_tables import write_lal_table
from pmeos_mpi.formats.exports import FORMATS, export
from pmeos_mpi.pipeline import api, stacking
from pmeos_mpi.pipeline.analysis import event_blocks, run_job
from pmeos_mpi.pipeline.catalogue_output import write_catalogue

QUICK = {"methods": ["calibrated", "paper"], "sampler": {"ess": 10, "walkers": 16}}


def write_events(folder, count, order=slice(None)):
    """A CSV catalogue of sample files, whose first events are the same whatever the count."""
    lines = []
    for index in range(count):
        rng = np.random.default_rng(index)
        mass = rng.normal(1.16, 0.05)
        if not (path := folder / f"{index}.txt").exists():
            np.savetxt(
                path, np.r_[rng.normal(3000, 60, 100), rng.uniform(1500, 4000, 300)][rng.permutation(400)]
            )
        lines.append(f"e{index},{index}.txt,{mass},20,0,O{index % 2 + 4}")
    header = "name,fpeak_samples,chirp_mass_source,snr,redshift,run"
    (folder / "events.csv").write_text("\n".join([header, *lines[order]]))
    return {"catalogue": str(folder / "events.csv"), "fpeak_prior": "uniform"}


def counted(monkeypatch, module, name):
    calls, original = [], getattr(module, name)
    monkeypatch.setattr(module, name, lambda *args: calls.append(args) or original(*args))
    return calls


def test_results_have_the_documented_layout(analyst, tmp_path):
    result = analyst.run(QUICK | {"events": write_events(tmp_path, 40), "eos": {"compare": ["SFHx", "DD2"]}})
    summary = json.loads((result.path.parent / "summary.json").read_text())
    assert summary == result.summary and summary["events"] == 40
    for method in summary["methods"].values():
        low, median, high = method["radius_km"]["1.6"]
        assert low < median < high and method["ess"] >= 10
        assert method["compared_eos"][1]["log_bayes_factor_against_first"] < -3
    with h5py.File(result.path) as file:
        assert file.attrs["format_version"] == 1
        assert file["paper/event_log_likelihood"].shape == (40, 4, 200)
        assert file["paper/event_log_likelihood"][()].sum(axis=0) == pytest.approx(
            file["paper/log_likelihood"][()], abs=1e-4
        )
        assert file["paper/radius_km"].attrs["units"] == "km"
    posterior = result.posterior("paper")
    stars = pm.solve_stars(posterior[["log_p1", "gamma1", "gamma2", "gamma3"]], masses=[1.4])
    assert posterior["R1.4_km"].to_numpy() == pytest.approx(stars.radius_km[:, 0], rel=1e-4)
    assert result.events()[["name", "run"]].iloc[-1].tolist() == ["e39", "O5"]
    top = summary["methods"]["calibrated"]["diagnostics"]["most_informative_events"][0]
    assert top["name"] == result.events().set_index("name")["information_nats"].idxmax()


def test_a_new_prior_or_sample_size_repeats_no_event_integral(analyst, tmp_path, monkeypatch):
    job = QUICK | {"events": write_events(tmp_path, 9)}
    analyst.run(job)
    calls = [counted(monkeypatch, stacking, name) for name in ("_paper_term", "_calibrated_term")]
    analyst.run(
        job
        | {
            "radii": {"prior": "riley"},
            "sampler": {"ess": 20, "walkers": 16},
            "relation": {"error_scale": 0.5},
        }
    )
    assert calls == [[], []]
    analyst.target(job | {"population": {"component_mass": [1.4, 0.1]}})
    assert list(map(len, calls)) == [0, 1]


def test_only_added_events_are_read_wherever_they_stand(analyst, tmp_path, monkeypatch):
    analyst.target({"events": write_events(tmp_path, 70)})
    calls = counted(monkeypatch, rows_module, "read_fpeak_samples")
    job = {"events": write_events(tmp_path, 75, order=slice(None, None, -1))}
    reused = analyst.target(job)[1]["log_likelihood"]
    assert sorted(path.name for path, _ in calls) == [f"{index}.txt" for index in range(70, 75)]
    shutil.rmtree(analyst.folder / "stages/events")
    shutil.rmtree(analyst.folder / "stages/reading")
    for folder in analyst.folder.glob("stages/calibrated*"):
        shutil.rmtree(folder)
    np.testing.assert_array_equal(analyst.target(job)[1]["log_likelihood"], reused)
    assert len(calls) == 80


def test_a_finished_result_is_replaced_only_on_request(analyst, tmp_path):
    job = {"methods": ["paper"], "sampler": QUICK["sampler"], "events": write_events(tmp_path, 3)}

    def run(job, overwrite=False):
        run_job(analyst.workspace, analyst.inputs(job), tmp_path / "out", overwrite)
        return (tmp_path / "out/results.h5").read_bytes()

    first = run(job)
    (tmp_path / "0.txt").touch()
    assert run(job | {"checkpoint": {"every_seconds": 1}}) == first
    with pytest.raises(pm.InputError, match=r"differs in seed.*--overwrite"):
        run(job | {"seed": 2})
    shutil.copy(tmp_path / "1.txt", tmp_path / "0.txt")
    with pytest.raises(pm.InputError, match="differs in what its events' files hold"):
        run(job)
    assert (tmp_path / "out/results.h5").read_bytes() == first
    assert run(job, overwrite=True) != first


@pytest.mark.parametrize("settings", [{}, {"samples": 500, "distance_error": 0.2}], ids=["curves", "samples"])
def test_simulated_events_serve_as_a_catalogue(analyst, tmp_path, settings):
    job = {"simulate": {"events": 70, "network": "ET", "median_snr": 3, "max_redshift": 0.5} | settings}
    path = write_catalogue(analyst.workspace, analyst.inputs(job), tmp_path, False)
    again = {
        "events": {"catalogue": str(path), "fpeak_prior": "uniform"},
        "population": {"max_redshift": 0.5},
    }
    assert np.ptp(analyst.radii(job)[2]) < 1.5
    assert analyst.radii(again) == pytest.approx(analyst.radii(job), abs=1e-3)
    with pytest.raises(pm.InputError, match="holds other events"):
        write_catalogue(analyst.workspace, analyst.inputs(job | {"seed": 2}), tmp_path, False)


def test_every_input_format_gives_the_same_posterior(analyst, tmp_path, write_catalogue):
    import pandas as pd

    events = write_events(tmp_path, 12)
    table = pd.read_csv(events["catalogue"])
    samples = np.array([np.loadtxt(tmp_path / name) for name in table["fpeak_samples"]])
    expected = analyst.radii({"events": events})
    assert np.ptp(expected[2]) < 3
    columns = {name: table[name].to_numpy() for name in ("chirp_mass_source", "snr", "redshift")}
    assert analyst.radii({"events": write_catalogue(fpeak_samples=samples, **columns)}) == pytest.approx(
        expected, abs=1e-4
    )
    for index, chain in enumerate(samples):
        np.save(tmp_path / f"{index}.npy", chain / 1000)
    table.assign(fpeak_samples=[f"{index}.npy" for index in range(12)]).to_csv(
        tmp_path / "a.tsv", sep="\t", index=False
    )
    assert analyst.radii({"events": events | {"catalogue": str(tmp_path / "a.tsv")}}) == pytest.approx(
        expected, abs=1e-4
    )


def test_inspiral_samples_and_their_summary_give_the_same_posterior(analyst, tmp_path):
    import pandas as pd
    from astropy.cosmology import Planck15

    rng, grid = np.random.default_rng(0), np.geomspace(0.01, 3, 2000)
    grid_mpc = Planck15.luminosity_distance(grid).value
    table = pd.read_csv(write_events(tmp_path, 12)["catalogue"])[["name", "fpeak_samples"]]
    table["chirp_mass"] = rng.normal(1.157, 0.04, 12) * 1.1
    for name, mass in zip(table["name"], table["chirp_mass"], strict=True):
        # A likelihood that is normal in ln d, under a prior of d², is log-normal about d exp(3σ²).
        distance = 475 * np.exp(rng.normal(3 * 0.2**2, 0.2, 6000))
        columns = {
            "mc": rng.normal(mass, 0.001, 6000),
            "dist": distance,
            "redshift": np.interp(distance, grid_mpc, grid),
        }
        pd.DataFrame(columns).to_csv(tmp_path / f"{name}.dat", sep="\t", index=False)
    summary = {"chirp_mass_error": 0.001, "luminosity_distance": 475, "luminosity_distance_error": 95}
    table.assign(**summary).to_csv(tmp_path / "summary.csv", index=False)
    table.drop(columns="chirp_mass").assign(inspiral_samples=table["name"] + ".dat").to_csv(
        tmp_path / "full.csv", index=False
    )
    events = {"fpeak_prior": "uniform", "distance_prior": "euclidean"}
    expected = analyst.radii({"events": events | {"catalogue": str(tmp_path / "summary.csv")}})
    assert np.ptp(expected[2]) < 3
    assert analyst.radii({"events": events | {"catalogue": str(tmp_path / "full.csv")}}) == pytest.approx(
        expected, abs=0.02
    )


def test_pooled_is_refused_for_informative_events(analyst, tmp_path):
    events = write_events(tmp_path, 20) | {"fpeak_prior": "pooled"}
    np.savetxt(tmp_path / "7.txt", np.random.default_rng(0).normal(2500, 30, 400))
    for start in (analyst.target, api.check):
        with pytest.raises(pm.InputError, match=r"'pooled' suits only weak events.*e7"):
            start({"events": events})


def test_samples_need_their_prior_named(analyst, tmp_path):
    with pytest.raises(pm.InputError, match="fpeak_prior is required"):
        analyst.inputs({"events": {"catalogue": write_events(tmp_path, 2)["catalogue"]}})


def test_check_lists_bad_rows_and_bad_files_in_one_pass(tmp_path):
    events = write_events(tmp_path, 50)
    text = (tmp_path / "events.csv").read_text()
    (tmp_path / "events.csv").write_text(text.replace("e3,", "e2,").replace("e5,5.txt", "e5,lost.txt"))
    (tmp_path / "45.txt").write_text("\n".join(map(str, range(5000, 5100))))
    with pytest.raises(pm.InputError) as error:
        api.check({"events": events, "radii": {"prior": "lost.csv"}})
    for cause in ("'e2'", "lost.txt", "45.txt", "lost.csv"):
        assert cause in str(error.value)


def test_a_chain_that_cannot_converge_fails_and_can_go_on(analyst):
    job = {"seed": 77, "sampler": {"ess": 50, "walkers": 16}}
    with pytest.raises(pm.RunError, match="not converged in max_steps = 20"):
        analyst.run(job | {"sampler": job["sampler"] | {"max_steps": 20}})
    assert analyst.run(job).summary["methods"]["calibrated"]["ess"] >= 50


def test_impossible_limits_are_refused(analyst):
    with pytest.raises(pm.InputError, match="next to no EoS"):
        analyst.run({"eos": {"min_max_mass": 3}, "radii": {"range_km": [9, 10]}})


def test_a_schwimmbad_pool_gives_the_same_numbers(analyst, tmp_path):
    from schwimmbad import MultiPool

    job = {"sampler": QUICK["sampler"], "simulate": {"events": 70, "amplitude": 10}}
    with MultiPool(2) as pool:
        result = pm.run(job, out=tmp_path, pool=pool, quiet=True)
    assert result.summary == pm.load(tmp_path).summary == analyst.run(job).summary


def test_event_lists_and_tables_of_one_name_are_told_apart(analyst, tmp_path):
    for folder, count in (("a", 2), ("b", 3)):
        rows = ["mass1,mass2,mchirp,distance,snr,inclination,ifos", *["1.4,1.3,1.17,100,20,0.5,H1"] * count]
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "list.csv").write_text("\n".join(rows))
        write_lal_table(tmp_path / folder / "eos.dat", [34.4, count + 1, 3, 2.8])
    lists, tables = ([str(tmp_path / each / name) for each in "ab"] for name in ("list.csv", "eos.dat"))
    inputs = analyst.inputs({"simulate": {"event_list": lists}, "eos": {"compare": tables}})
    (block,) = event_blocks(analyst.workspace, inputs, inputs.true_eos)
    assert block.stop == len(set(block.names)) == 5
    assert [eos.name for eos in inputs.compare] == tables


def test_an_eos_may_be_four_numbers_as_text(analyst):
    inputs = analyst.inputs({"simulate": {"eos": "34.4,3.0,3.0,2.8"}, "eos": {"compare": "34.5, 3, 3, 3"}})
    assert (inputs.true_eos.parameters, inputs.compare[0].parameters) == ((34.4, 3, 3, 2.8), (34.5, 3, 3, 3))


def test_a_replaced_result_takes_its_exports_with_it(analyst, tmp_path):
    job = {"methods": ["paper"], "sampler": QUICK["sampler"]}
    run_job(analyst.workspace, analyst.inputs(job), tmp_path, False)
    exported = [path for format in FORMATS for path in export(pm.load(tmp_path), format, draws=2)]
    (notes := tmp_path / "exports/csv/paper_notes.csv").touch()
    run_job(analyst.workspace, analyst.inputs(job), tmp_path, True)
    assert all(path.exists() for path in exported)
    run_job(analyst.workspace, analyst.inputs(job | {"seed": 2}), tmp_path, True)
    assert list(tmp_path.glob("exports/*/*")) == [notes]
