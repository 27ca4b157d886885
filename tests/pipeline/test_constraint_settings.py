import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
import pytest
from pydantic import ValidationError

from pmeos_mpi.errors import InputError
from pmeos_mpi.inference.constraints import PulsarMass
from pmeos_mpi.physics.polytrope import TABLE_1
from pmeos_mpi.physics.stars import solve_stars
from pmeos_mpi.pipeline.constraint_settings import ConstraintSettings

JOBS = Path(__file__).parents[2] / "jobs" / "priors"
STAR = {"kind": "mass_radius", "file": "star.csv", "sampling_prior": "flat_radius"}
PULSAR = {"kind": "pulsar_mass", "mass": 2, "mass_error": 0.04}


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"kind": "mass_radius", "file": "a"}, "needs sampling_prior, .*'flat_radius' or 'flat_compactness'"),
        ({**STAR, "sampling_prior": "flat_lambdas"}, "not 'flat_lambdas'"),
        ({**STAR, "kind": "mass_tidal", "sampling_prior": "flat_lambdas"}, "needs mass_prior"),
        ({**STAR, "mass": 2.0}, "takes no mass"),
        ({**STAR, "prior": "flat"}, "Extra inputs"),
        ({"kind": "pulsar_mass", "mass": 2.0, "file": "a"}, "takes no file; it needs mass_error"),
        ({**PULSAR, "mass_error": 0}, "greater than 0"),
        ({**PULSAR, "mass": float("nan")}, "finite"),
    ],
)
def test_bad_tables(table, message):
    with pytest.raises(ValidationError, match=message):
        ConstraintSettings(**table)


def test_a_pulsar_mass_needs_no_file_and_no_curve(tmp_path):
    settings = ConstraintSettings(**PULSAR)
    assert settings.path(tmp_path) is None
    assert settings.load(tmp_path) == PulsarMass(2, 0.04)
    assert not settings.load(tmp_path).needs_curve


def test_a_file_is_found_beside_the_job(tmp_path):
    settings = ConstraintSettings(**STAR, columns=["radius", "", "mass"])
    assert settings.path(tmp_path) == tmp_path / "star.csv"
    with pytest.raises(InputError, match=r"star\.csv: no such file"):
        settings.load(tmp_path)
    np.savetxt(tmp_path / "star.csv", np.random.default_rng(0).normal([12, 0, 1.4], 0.1, (400, 3)))
    assert settings.load(tmp_path).signature.means == pytest.approx((1.4, 12), abs=0.02)


def test_settings_do_not_import_numba():
    code = "import sys, pmeos_mpi.pipeline.constraint_settings; sys.exit('numba' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.usefixtures("data")
@pytest.mark.parametrize("job", ["riley", "miller"])
def test_the_priors_jobs_prefer_sfhx_to_sly4_as_the_paper_says(job):
    tables = tomllib.loads((JOBS / f"{job}.toml").read_text())["constraints"]
    stars = solve_stars([TABLE_1["SFHx"], TABLE_1["SLy4"]], curve=True)
    sfhx, sly4 = sum(ConstraintSettings(**table).load(JOBS).log_likelihood(stars) for table in tables)
    assert 0 < sfhx - sly4 < 5
