"""The command, as a user starts it."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def pmeos(*arguments, ranks=1):
    launcher = ["mpiexec", "-n", str(ranks)] if ranks > 1 else []
    command = [*launcher, sys.executable, "-m", "pmeos_mpi", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=300)


def test_help_loads_no_heavy_library():
    code = "import sys, pmeos_mpi.cli.main; print({'numpy', 'numba', 'pydantic', 'h5py'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
    assert "import-bayestack" in pmeos("--help").stdout


def test_the_quickstart_on_two_ranks(tmp_path):
    finished = pmeos("run", ROOT / "jobs/quickstart.toml", "--out", tmp_path, ranks=2)
    assert finished.returncode == 0, finished.stderr
    assert finished.stdout.count("357 simulated events") == 1
    summary = json.loads((tmp_path / "summary.json").read_text())
    low, _, high = summary["methods"]["calibrated"]["radius_km"]["1.6"]
    assert low < summary["truth"]["radius_km"]["1.6"] < high < low + 1
    assert min(method["ess"] for method in summary["methods"].values()) >= 2000
    assert "<img" in (tmp_path / "report.html").read_text()


HEADER = "name,fpeak_samples,chirp_mass_source,snr,redshift\n"


@pytest.mark.parametrize(
    ("key", "catalogue", "message"),
    [
        ("catalog", "", "line 2, events.catalog: unknown key"),
        ("catalogue", HEADER + "a,lost.txt,1.2,9,0", "lost.txt"),
        ("catalogue", "name,fpeak_samples,snr,redshift\na,good.txt,9,0", "chirp_mass_source"),
        ("catalogue", HEADER + "a,good.txt,1.2,9,0\na,good.txt,1.2,9,0", "line 3"),
        ("catalogue", HEADER + "a,good.txt,nan,9,0", "line 2"),
        (
            "catalogue",
            HEADER + "".join(f"{i},good.txt,1.2,9,0\n" for i in range(40)) + "b,high.txt,1.2,9,0",
            "high.txt",
        ),
    ],
    ids=["misspelt key", "missing file", "missing column", "duplicate name", "NaN", "no samples in band"],
)
def test_bad_input_is_reported_once_with_status_2(tmp_path, key, catalogue, message):
    for name, first in (("good.txt", 2000), ("high.txt", 5000)):
        (tmp_path / name).write_text("\n".join(str(first + 7 * i % 500) for i in range(100)))
    (tmp_path / "events.csv").write_text(catalogue)
    (tmp_path / "job.toml").write_text(f'[events]\n{key} = "events.csv"\nfpeak_prior = "uniform"')
    refused = pmeos("run", tmp_path / "job.toml", "--out", tmp_path / "out", ranks=2)
    assert refused.returncode == 2
    assert sum(message in line for line in refused.stderr.splitlines()) == 1, refused.stderr
    assert "Traceback" not in refused.stderr and not (tmp_path / "out/results.h5").exists()


def test_a_usage_error_is_reported_once():
    refused = pmeos("run", "job.toml", ranks=2)
    assert refused.returncode == 2 and refused.stderr.count("--out") == 1


def test_one_process_never_loads_mpi():
    code = (
        "import sys, pmeos_mpi.pipeline.api, pmeos_mpi.pipeline.studies; print('mpi4py.MPI' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
