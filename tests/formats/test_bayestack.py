from collections import Counter

import numpy as np
import pandas as pd
import pytest
import typer
from typer.testing import CliRunner

from pmeos_mpi.cli.import_bayestack import import_bayestack
from pmeos_mpi.errors import InputError
from pmeos_mpi.formats.catalogue import read_catalogue

GRID = np.linspace(1500, 4000, 11)
LIST = """distance,mass1,mass2,mchirp,inclination,ifos,snr
100.004,1.3,1.3,1.13,1,H1-L1,20
100.001,1.5,1.5,1.31,1,H1-L1,25
300,1.4,1.4,1.22,1,H1-L1,9
"""


def command(*arguments):
    app = typer.Typer()
    app.command()(import_bayestack)
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def add_folder(folder, first_hz=2000):
    folder.mkdir(parents=True)
    for detector in ("H1", "L1"):
        name = f"signal_recovered_whitened_waveform_fpeaks_min_1000_max_5000_{detector}.dat"
        (folder / name).write_text("# peaks\n" + "".join(f"{first_hz + step} 0\n" for step in range(10)))


def test_set_c_with_its_repeated_rows(data, tmp_path):
    event_list = data / "bayestack/Aplus_4yr_events.csv"
    listed, seen = pd.read_csv(event_list), Counter()
    for row in listed.itertuples():
        seen[row.distance] += 1
        repeat = f"-{seen[row.distance]}" if seen[row.distance] > 1 else ""
        add_folder(tmp_path / f"runs/sfhx_{row.mstr}_Aplus_{row.distance:.2f}{repeat}Mpc", 2000 + row.Index)
    result = command(tmp_path / "runs", event_list, "--out", tmp_path / "job/events.csv")
    assert "45 rows of the list repeat an earlier row" in result.stderr
    assert "Matched 357 of the list's 357 events." in result.stderr

    events = read_catalogue(tmp_path / "job/events.csv").rows(0, 357).read(GRID)
    assert np.array_equal(events.samples_hz[events.sample_offsets[:-1]], 2000 + np.arange(357))
    assert (events.chain_copies == 2).all() and not events.redshift.any()
    assert events.chirp_mass_error == pytest.approx(0.004 * events.chirp_mass / 1.188 * 32.4 / listed.snr)
    assert len(read_catalogue(tmp_path / "job/events.csv", select={"mchirp": {"max": 1.254}})) == 200


def test_set_b_gets_the_masses_and_snrs_that_bayestack_gave_it(data, tmp_path):
    set_b = pd.read_csv(data / "set_b/events.csv").query("run == 'O5'")
    set_b.index = [f"sfhx_{name[3:]}Mpc" for name in set_b.name]
    for name in set_b.index:
        add_folder(tmp_path / name)
    command(tmp_path, data / "bayestack/O5_events_updated.csv", "--out", tmp_path / "e.csv")
    imported = pd.read_csv(tmp_path / "e.csv", index_col="name").loc[set_b.index]
    for column in ("chirp_mass_source", "snr"):
        assert np.allclose(imported[column], set_b[column], rtol=1e-12)


def test_what_cannot_be_matched_is_reported(tmp_path):
    (tmp_path / "list.csv").write_text(LIST)
    runs = tmp_path / "runs [1]"
    for name in ("sfhx_150150_100.00Mpc", "sfhx_1301325_100.00Mpc", "sfhx_140140_77.00Mpc", "plots"):
        add_folder(runs / name)
    (runs / "sfhx_140140_300.00Mpc").mkdir()
    add_folder(runs / "sly_140140_300.00Mpc")
    with pytest.raises(InputError, match="sfhx, sly; choose one with --eos"):
        command(runs, tmp_path / "list.csv")
    arguments = (runs, tmp_path / "list.csv", "--eos", "SFHx", "--out")
    with pytest.raises(InputError, match="is the input"):
        command(*arguments, tmp_path / "list.csv", "--overwrite")
    (mine := tmp_path / "mine.csv").write_text("mine")
    with pytest.raises(InputError, match="exists already"):
        command(*arguments, mine)
    assert mine.read_text() == "mine"
    command(*arguments, mine, "--overwrite")
    command(*arguments, mine)  # which would change nothing
    assert len(read_catalogue(mine)) == 2

    result = command(runs, tmp_path / "list.csv", "--eos", "SFHx")
    for line in (
        "plots: not named",
        "77.00Mpc: no row of the list is at 77 Mpc",
        "300.00Mpc: a folder, with none of BayesWave's files",
        "have no folder: 3",
        "Matched 2 of the list's 3",
    ):
        assert line in result.stderr
    (tmp_path / "e.csv").write_text(result.stdout)
    events = read_catalogue(tmp_path / "e.csv").rows(0, 2).read(GRID)
    assert events.chirp_mass == pytest.approx([(1.3 * 1.325) ** 0.6 / 2.625**0.2, 1.5 / 2**0.2])
    assert pd.read_csv(tmp_path / "e.csv").snr.tolist() == [20, 25]
