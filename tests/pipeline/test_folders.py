"""A run or study writes over nothing but an earlier one of its own kind, and that only on request."""

import pytest

import pmeos_mpi as pm
from pmeos_mpi.pipeline.folders import guard_folder


@pytest.fixture
def study(tmp_path):
    (tmp_path / "study.toml").write_text("[study.sweep]\nseed = [1, 2]")
    return tmp_path / "study.toml"


def test_a_run_and_a_study_never_share_a_folder(tmp_path, study):
    for name, kind, start, job in (
        ("study.json", "study", pm.run, {}),
        ("results.h5", "run", pm.study, study),
    ):
        (out := tmp_path / kind).mkdir()
        (out / name).write_text("theirs")
        with pytest.raises(pm.InputError, match=f"holds a {kind}, and cannot hold"):
            start(job, out, overwrite=True)
        assert [path.name for path in out.iterdir()] == [name]


def test_a_users_own_report_is_replaced_only_on_request(tmp_path):
    (tmp_path / "report.html").write_text("mine")
    with pytest.raises(pm.InputError, match=r"holds report\.html.*--overwrite"):
        pm.run({}, tmp_path)
    assert (tmp_path / "report.html").read_text() == "mine"
    guard_folder(tmp_path, "run", overwrite=True)
    (tmp_path / "status.json").touch()  # so the report is that of a run whose results.h5 was deleted
    guard_folder(tmp_path, "run", overwrite=False)


def test_slips_in_the_arguments_are_named(tmp_path, study):
    with pytest.raises(pm.InputError, match="is a file, where a folder is needed"):
        pm.run({}, study)
    with pytest.raises(pm.InputError, match="goes to `pmeos study`"):
        pm.run(study, tmp_path / "out")
