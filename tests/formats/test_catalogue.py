import pickle
import shutil
from dataclasses import asdict

import h5py
import numpy as np
import pandas as pd
import pytest
from astropy.cosmology import Planck15
from astropy.table import Table

from pmeos_mpi.errors import InputError
from pmeos_mpi.formats.catalogue import read_catalogue

GRID = np.linspace(1500, 4000, 101)
EVENTS = {
    "name": ["<script>", "=1+1", "GWé, 007"],
    "run": ["O4", "O5", "O5"],
    "chirp_mass_source": [1.188, 1.25, 1.1],
    "snr": [32.4, 10.0, 8.5],
    "redshift": [0.01, 0.1, 0.25],
    "log_bayes_factor": [4.0, np.nan, -0.5],
}
CHAINS = [np.random.default_rng(count).uniform(1500, 4000, count).round(1) for count in (30, 50, 40)]
PADDED = np.array([np.pad(chain, (0, 50 - len(chain)), constant_values=np.nan) for chain in CHAINS])
CURVES = np.random.default_rng(0).normal(size=(3, 101)).astype(np.float32).astype(float)


def measured(path, **options):
    catalogue = read_catalogue(path, **options)
    return catalogue.rows(0, len(catalogue)).read(GRID)


def as_text(path, columns, **options):
    pd.DataFrame(columns).to_csv(path, index=False, **options)
    return path


def as_hdf5(path, columns):
    with h5py.File(path, "w") as file:
        file.update(columns)
    return path


def as_astropy(path, columns):
    Table(columns | {"name": [name.encode() for name in columns["name"]]}).write(path, path="events")
    return path


def with_files(folder, suffix=".txt", write=np.savetxt):
    for row, chain in enumerate(CHAINS):
        write(folder / f"{row}{suffix}", chain)
    return EVENTS | {"fpeak_samples": [f"{row}{suffix}" for row in range(3)]}


def write_bayeswave(folder, chain):
    folder.mkdir()
    name = "signal_recovered_whitened_waveform_fpeaks_min_1000_max_5000_H1.dat"
    np.savetxt(folder / name, np.c_[np.r_[1100, chain], np.r_[chain, 0]], header="peaks")


FORMATS = {
    "csv": lambda at: as_text(at / "e.csv", with_files(at)),
    "tsv, npy": lambda at: as_text(at / "e.tsv", with_files(at, ".npy", np.save), sep="\t"),
    "decimal commas": lambda at: as_text(at / "e.csv", with_files(at), sep=";", decimal=","),
    "gzip, kHz": lambda at: as_text(
        at / "e.csv.gz", with_files(at, ".dat", lambda path, chain: np.savetxt(path, chain / 1000))
    ),
    "bayeswave": lambda at: as_text(at / "e.csv", with_files(at, "_run", write_bayeswave)),
    "hdf5, hdf5": lambda at: as_hdf5(
        at / "e.h5", with_files(at, ".h5", lambda path, chain: as_hdf5(path, {"samples": chain}))
    ),
    "hdf5 array": lambda at: as_hdf5(at / "e.h5", EVENTS | {"fpeak_samples": PADDED}),
    "hdf5 array, kHz": lambda at: as_hdf5(at / "e.h5", EVENTS | {"fpeak_samples": PADDED / 1000}),
    "astropy": lambda at: as_astropy(at / "e.hdf5", with_files(at)),
    "astropy array": lambda at: as_astropy(at / "e.hdf5", EVENTS | {"fpeak_samples": PADDED}),
}


@pytest.mark.parametrize("write", FORMATS.values(), ids=FORMATS)
def test_the_same_events_in_every_format_give_the_same_measurements(tmp_path, write):
    path = write(tmp_path)
    fields = asdict(measured(path))
    assert fields.pop("chirp_mass_error") == pytest.approx([0.004, 0.01363636, 0.01411765], rel=1e-6)
    expected = {
        "name": [name.encode() for name in EVENTS["name"]],
        "chirp_mass": EVENTS["chirp_mass_source"],
        "detector_frame": [False] * 3,
        "redshift": EVENTS["redshift"],
        "redshift_error": [0] * 3,
        "distance_fractional_error": [0] * 3,
        "log_bayes_factor": EVENTS["log_bayes_factor"],
        "samples_hz": np.concatenate(CHAINS),
        "sample_offsets": [0, 30, 80, 120],
        "chain_copies": [1] * 3,
        "log_curves": np.empty((0, 101)),
        "inspiral": {},
    }
    np.testing.assert_equal(fields, expected)
    catalogue = read_catalogue(path, select={"run": "O5"})
    assert catalogue.has_samples and catalogue.other_columns()["run"].tolist() == [b"O5", b"O5"]
    assert np.array_equal(catalogue.rows(1, 2).read(GRID).samples_hz, CHAINS[2])


def test_curves_are_the_same_from_files_and_from_hdf5(tmp_path):
    for row, curve in enumerate(CURVES):
        np.savetxt(tmp_path / f"{row}.txt", np.c_[GRID, curve], header="frequency_hz log_likelihood_ratio")
    text = as_text(tmp_path / "e.csv", EVENTS | {"fpeak_likelihood": ["0.txt", "1.txt", "2.txt"]})
    arrays = {"fpeak_log_likelihood": CURVES.astype(np.float32), "frequency_hz": GRID}
    hdf5 = as_hdf5(tmp_path / "e.h5", EVENTS | arrays)
    np.testing.assert_equal(asdict(measured(text)), asdict(measured(hdf5)))
    assert not read_catalogue(hdf5).has_samples
    rows = pickle.loads(pickle.dumps(read_catalogue(hdf5).rows(0, 3)))  # as another rank gets them
    assert np.array_equal(rows.take([2, 0]).read(GRID).log_curves, CURVES[[2, 0]])
    assert rows.read(GRID[20:60]).log_curves == pytest.approx(CURVES[:, 20:60])


def test_each_row_may_state_its_event_in_its_own_way(tmp_path):
    with_files(tmp_path)
    (tmp_path / "p.dat").write_text("mc_source redshift\n1.1 0.1\n1.3 0.2\n")
    (tmp_path / "fixed.dat").write_text("mc\n1.3\n1.1\n")
    (tmp_path / "e.csv").write_text(
        "name,fpeak_samples,chirp_mass,chirp_mass_error,redshift,redshift_error,"
        "luminosity_distance,luminosity_distance_error,inspiral_samples\n"
        f"distance,0.txt,1.4,0.01,,,{Planck15.luminosity_distance(0.2).value},100,\n"
        "redshift,1.txt,1.3,0.02,0.05,0.001,999,99,\n"
        "posterior,[12].txt,,,,,,,p.dat\n"
        "host,2.txt,,,0.2,,,,fixed.dat\n"
    )
    events = measured(tmp_path / "e.csv", distance_prior="euclidean")
    assert events.chirp_mass == pytest.approx([1.4, 1.3, 1.2, 1.0])
    assert events.chirp_mass_error == pytest.approx([0.01, 0.02, 0.1, 0.1 / 1.2])
    assert events.detector_frame.tolist() == [True, True, False, False]
    assert events.redshift == pytest.approx([0.2, 0.05, 0.15, 0.2], rel=1e-5)
    assert events.redshift_error == pytest.approx([0, 0.001, 0.05, 0])
    assert events.distance_fractional_error == pytest.approx([100 / 1012.3, 0, 0, 0], rel=1e-3)
    assert events.chain_copies.tolist() == [1, 1, 2, 1] and list(events.inspiral) == [2, 3]
    plain = measured(tmp_path / "e.csv", redshift="none")
    assert not plain.redshift.any() and plain.chirp_mass == pytest.approx([1.4, 1.3, 1.2, 1.2])


def test_every_bad_row_is_listed_in_one_pass(tmp_path):
    with_files(tmp_path)
    (tmp_path / "low.txt").write_text("900\n950\n")
    (tmp_path / "nan.txt").write_text("2000\nnan\n")
    bad = {
        "a,1.2,10,0.1,1.txt": "duplicate name 'a', first used in line 2",
        ",1.2,10,0.1,1.txt": "no name",
        "b,NaN,10,0.1,1.txt": "no chirp_mass_source or chirp_mass",
        "c,12,10,0.1,1.txt": "outside 0.6 to 2.4",
        "d,1.2,loud,0.1,1.txt": "'loud' is not a finite number",
        "e,1.2,0,0.1,1.txt": "not positive",
        "f,1.2,10,-1,1.txt": "outside 0 to 30",
        "g,1.2,10,,1.txt": 'or set redshift = "none"',
        "h,1.2,10,0.1,9.txt": "9.txt: no such file",
        "i,1,2,10,0.1,1.txt": "6 cells",
    }
    lines = ["name,chirp_mass_source,snr,redshift,fpeak_samples", "a,1.2,10,0.1,0.txt", *bad]
    (tmp_path / "e.csv").write_text("\n".join([*lines, "j,1.2,10,0,low.txt", "k,1.2,10,0,nan.txt"]))
    with pytest.raises(InputError) as error:
        read_catalogue(tmp_path / "e.csv")
    assert len(error.value.args) == len(bad)
    for line, cause in enumerate(bad.values(), 3):
        assert any(f"e.csv, line {line}" in problem and cause in problem for problem in error.value.args)

    problems = []
    with pytest.raises(InputError, match=r"low.txt: no f_peak .*event 'j'\)\n.*nan.txt, line 2.*event 'k'"):
        measured(tmp_path / "e.csv", problems=problems)
    assert problems == list(error.value.args)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"snr": None, "snrr": [9] * 3}, "no column 'chirp_mass_error' or 'snr'; is 'snrr' meant"),
        ({"redshift": None, "luminosity_distance": [40] * 3}, "a distance needs one, 0 if exact"),
        ({"redshift_eror": [0.01] * 3}, "looks like 'redshift_error'"),
        ({"chirp_mass": [1.3] * 3, "chirp_mass_error": [0.01] * 3}, "fill only one"),
        ({"snr": [9, 9]}, "differ in their number of rows"),
        ({"frequency_hz": GRID[1:]}, "needs a dataset frequency_hz of 101"),
        ({"fpeak_samples": PADDED}, "keep one"),
        ({"fpeak_log_likelihood": CURVES * [[1], [np.nan], [1]]}, r"holds NaN.*'=1\+1'"),
        ({"fpeak_log_likelihood": CURVES * [[1], [np.nan], [1]], "frequency_hz": GRID + 1}, "holds NaN"),
    ],
)
def test_a_bad_catalogue_is_refused(tmp_path, change, message):
    columns = EVENTS | {"fpeak_log_likelihood": CURVES, "frequency_hz": GRID} | change
    path = as_hdf5(tmp_path / "e.h5", {name: cells for name, cells in columns.items() if cells is not None})
    with pytest.raises(InputError, match=message):
        measured(path)


@pytest.mark.parametrize(
    ("select", "rows"),
    [
        ({"run": ["O4", "O5"]}, [0, 1, 2]),
        ({"snr": 10}, [1]),
        ({"SNR": {"min": 10}}, [0, 1]),
        ({"run": "O5", "redshift": {"max": 0.1}}, [1]),
        ({"run": ["O4", "05"]}, "no row has run = '05'; its values include O4, O5"),
        ({"snr": {"minimum": 10}}, "takes numbers min and max"),
        ({"snr": {"min": 99}}, "no row meets"),
        ({"runs": "O4"}, "is 'run' meant"),
    ],
)
def test_subsets(tmp_path, select, rows):
    path = FORMATS["csv"](tmp_path)
    if isinstance(rows, str):
        with pytest.raises(InputError, match=rows):
            read_catalogue(path, select=select)
    else:
        assert measured(path, select=select).redshift.tolist() == [EVENTS["redshift"][row] for row in rows]


def test_a_range_does_not_drop_rows_that_it_cannot_judge(tmp_path):
    path = as_text(tmp_path / "e.csv", with_files(tmp_path) | {"mchirp": [1.2, "", 1.3]})
    with pytest.raises(InputError, match=r"line 3, column mchirp: an empty cell is not a number.*select"):
        read_catalogue(path, select={"mchirp": {"max": 1.254}})
    assert len(read_catalogue(path, select={"mchirp": {"max": 1.254}, "run": "O4"})) == 1


def test_a_key_changes_with_its_own_event_alone(tmp_path):
    def keys(path):
        return read_catalogue(path).rows(0, 3).keys()

    (folder := tmp_path / "a").mkdir()
    columns = with_files(folder)
    before = keys(as_text(folder / "e.csv", columns))
    assert np.array_equal(keys(shutil.copytree(folder, tmp_path / "moved") / "e.csv"), before)
    np.savetxt(folder / "0.txt", CHAINS[1])
    after = keys(as_text(folder / "e.csv", columns | {"snr": [32.4, 11, 8.5], "run": ["x"] * 3}))
    assert (after == before).tolist() == [False, False, True]

    before = keys(as_hdf5(folder / "e.h5", EVENTS | {"fpeak_samples": PADDED}))
    longer = np.c_[PADDED, [np.nan, 2000, np.nan]]
    after = keys(as_hdf5(folder / "e.h5", EVENTS | {"fpeak_samples": longer}))
    assert (after == before).tolist() == [True, False, True]


def test_sets_a_and_b(data):
    path = data / "set_b/events.csv"
    listed = pd.read_csv(path)
    assert np.allclose(measured(path).chirp_mass, listed.chirp_mass_source, rtol=1e-12, atol=0)
    assert len(read_catalogue(path, select={"run": "O4"})) == 26
    with pytest.raises(InputError, match="pmeos import-bayestack"):
        read_catalogue(data / "bayestack/O4_events_updated.csv")
