import h5py
import numpy as np
import pytest

from pmeos_mpi.errors import InputError
from pmeos_mpi.formats.samples import read_fpeak_samples

BAND = (1500, 4000)
CHAIN = np.random.default_rng(1).uniform(1000, 5000, 200).round(2)
INSIDE = CHAIN[(CHAIN >= 1500) & (CHAIN <= 4000)]
BAYESWAVE = "signal_recovered_whitened_waveform_fpeaks_min_{}_max_5000_{}.dat"


def write_hdf5(path, values):
    with h5py.File(path, "w") as file:
        file["posterior/amplitude"], file["posterior/f_peak"] = values / 1e24, values


def write_csv(path, values, header):
    np.savetxt(path, np.c_[np.arange(len(values)), values], "%.5f", ",", header=header, comments="")


WRITERS = {
    "plain.txt": np.savetxt,
    "zipped.txt.gz": np.savetxt,
    "two.dat": lambda path, values: np.savetxt(path, np.c_[values, -values], header="frequency log_l"),
    "named.csv": lambda path, values: write_csv(path, values, "step,f_peak"),
    "pandas.csv": lambda path, values: write_csv(path, values, ",frequency"),
    "frames.csv": lambda path, values: write_csv(path, values, "f_peak_source,f_peak_detector"),
    "flat.npy": np.save,
    "columns.npy": lambda path, values: np.save(path, np.c_[values, -values]),
    "records.npy": lambda path, values: np.save(path, np.rec.fromarrays([-values, values], names="a,fpeak")),
    "group.h5": write_hdf5,
}


@pytest.mark.parametrize("unit_hz", [1, 1000])
@pytest.mark.parametrize("name", WRITERS)
def test_every_format_and_unit_gives_the_same_samples(tmp_path, name, unit_hz):
    WRITERS[name](tmp_path / name, CHAIN / unit_hz)
    samples, copies = read_fpeak_samples(tmp_path / name, BAND)
    assert np.array_equal(samples, INSIDE) and copies == 1


@pytest.mark.parametrize("given", [".", BAYESWAVE.format(1000, "*")])
def test_bayeswave_files_give_what_bayestack_keeps_of_them(tmp_path, given):
    expected = []
    for detector, shift in (("H1", 0), ("L1", 1)):
        rows = [f"{f + shift:.6f} " + "1800.0\t" * (index % 3) for index, f in enumerate(CHAIN)]
        rows[3], rows[7], rows[9] = "", "nan nan", "0"
        path = tmp_path / BAYESWAVE.format(1000, detector)
        path.write_text("\n".join(["# peak 1, peak 2 and so on", *rows]))
        first = np.genfromtxt(path, skip_header=1, usecols=0, filling_values=0)
        expected += first[(first >= 1500) & (first <= 4000)].tolist()
    np.savetxt(tmp_path / BAYESWAVE.format(2000, "H1"), CHAIN)
    samples, copies = read_fpeak_samples(tmp_path / given, BAND)
    assert samples.tolist() == expected and copies == 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("f_peak\n2000\nnan\n2100\n", "line 3, column f_peak: 'nan' is not a finite number"),
        ("900\n950\n", "no f_peak samples in the band, 1500 to 4000 Hz; the values run from 900 to 950"),
        ("2000\n2100\n", "too few"),
        ("2000\n" * 20, "identical"),
        ("f_peak,weight\n2000,1\n2100,2\n", "resample"),
        ("f_peak_source\n2000\n2100\n", "source frame"),
        ("".join(f"{row} 2500.5\n" for row in range(3000)), "counts the rows"),
        ("".join(f"2,{row:03}\n" for row in range(0, 900, 30)), "decimal commas or separators"),
        ("".join(f"2 {row:03}\n" for row in range(0, 900, 30)), "thousands separator"),
    ],
    ids=range(9),
)
def test_unusable_samples_are_refused_with_the_cause(tmp_path, text, message):
    (tmp_path / "s.txt").write_text(text)
    with pytest.raises(InputError, match=f"s.txt.*{message}"):
        read_fpeak_samples(tmp_path / "s.txt", BAND)


def test_an_npy_file_is_never_unpickled(tmp_path):
    np.save(tmp_path / "s.npy", CHAIN.astype(object))
    with pytest.raises(InputError, match="not a NumPy array of numbers"):
        read_fpeak_samples(tmp_path / "s.npy", BAND)


def test_set_b_reads_as_numpy_reads_it(data):
    paths = sorted((data / "set_b/fpeak").iterdir())
    assert len(paths) == 109
    for path in paths:
        assert np.array_equal(read_fpeak_samples(path, BAND)[0], np.loadtxt(path, skiprows=1))
