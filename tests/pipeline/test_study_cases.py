"""What a case can set for itself: its universes, inference and sweep, and the removal of a key."""

import pytest

from pmeos_mpi.errors import InputError
from pmeos_mpi.pipeline.study_file import load_study

HEAD = """
[simulate]
events = 10
amplitude = 3
[study]
universes = 2
sweep.radii.prior_mass = [1.4, 1.6]
[[study.cases]]
name = "plain"
[[study.cases]]
name = "own"
"""


def load(tmp_path, case):
    (file := tmp_path / "study.toml").write_text(HEAD + case)
    return load_study(file)


def test_a_case_has_its_own_plan(tmp_path):
    study = load(tmp_path, 'universes = 3\ninference = "Reweight"\nsweep.simulate.events = [5, 6]')
    found = [
        (
            cell.labels["case"],
            cell.sampled,
            cell.job.radii.prior_mass,
            cell.job.simulate.events,
            cell.job.seed,
        )
        for cell in study.cells
    ]
    assert found == [
        *(("plain", True, mass, 10, seed) for mass in (1.4, 1.6) for seed in (1, 2)),
        *(("own", False, mass, count, seed) for mass in (1.4, 1.6) for count in (5, 6) for seed in (1, 2, 3)),
    ]


def test_false_takes_a_key_or_a_table_away(tmp_path):
    assert load(tmp_path, "simulate.amplitude = false").cells[-1].job.simulate.amplitude == 1
    cells = load(tmp_path, "simulate = false").cells
    assert (cells[0].job.simulate.events, cells[-1].job.simulate) == (10, None)


@pytest.mark.parametrize(
    ("case", "message"),
    [
        ("universes = 0", r"line 12, study.cases.2.universes"),
        ("sweep.seed = [1, 1]", r"study.cases.2.sweep.seed: must be a list of different values"),
        ("universes = 60000", "120,004 cells are over the limit"),
        ("simulate.amplitud = false", "is 'amplitude' meant"),
    ],
)
def test_a_bad_case_is_named(tmp_path, case, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path, case)
