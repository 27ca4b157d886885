import re
from pathlib import Path

import pytest

from pmeos_mpi.errors import InputError
from pmeos_mpi.pipeline import api
from pmeos_mpi.pipeline.inputs import DATA
from pmeos_mpi.pipeline.job import Job, Settings, load_job

ROOT = Path(__file__).parents[2]


def written(tmp_path, text):
    (tmp_path / "job.toml").write_bytes(text.encode())
    return tmp_path / "job.toml"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("seed = 1\n[sampler]\nes = 5", r"line 3, sampler\.es: unknown key; is 'ess' meant"),
        ("[simulat]\nevents = 5", r"line 1, simulat: unknown key; is 'simulate' meant"),
        ("[simulate]\nnetwork = 'LISA'", r"line 2, simulate\.network: .*'ET\+CE' \(given 'LISA'\)"),
        ("[simulate]\nevents = 1e9", r"simulate\.events: .*less than or equal to 10000000"),
        ("[simulate]\nevents = true", r"simulate\.events: .*integer"),
        ("[simulate]\namplitude = nan", r"simulate\.amplitude: .*finite"),
        ("[simulate]\neos = 'SFHy'", r"SFHy.*line 2, simulate\.eos"),
        ("[simulate]\neos = [34, 2, 2, 2]", r"maximum mass is .*simulate\.eos"),
        ("[simulate]\nyears = 0.1\nevents = 5000", r"years = 0.1 gives \d+ detections, but events = 5000"),
        ("[simulate]\nf_peak = 'nearest'", r"simulate: library goes with"),
        ("[simulate]\nnetwork = ET", r"line 2.*put text in quotes"),
        ("[simulate]\n[events]\ncatalogue = 'a'", r"\[events\] or \[simulate\], not both"),
        ("[events]\nfpeak_prior = 'uniform'", r"events\.catalogue: required"),
        ("[events]\ncatalogue = 'none.csv'", r"none\.csv: no such file .*line 2, events\.catalogue"),
        ("[events]\ncatalogue = '${UNSET_HERE}/a.csv'", r"UNSET_HERE is not set"),
        ("[radii]\nrange_km = [15, 9]", r"radii\.range_km: must be two rising"),
        ("methods = []", r"methods: name 'calibrated'"),
        (
            "[[constraints]]\nkind = 'pulsar_mass'\nmass = 2\nmass_error = 0.1\n[[constraints]]\nknd = 1",
            r"line 6",
        ),
    ],
)
def test_a_bad_job_names_the_place_and_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=message) as error:
        api.check(written(tmp_path, text))
    assert "job.toml" in str(error.value)


def test_all_problems_are_listed_together(tmp_path):
    with pytest.raises(InputError) as error:
        load_job(written(tmp_path, "sead = 1\n[eos]\nmin_max_mass = 'two'\n[radii]\nprior_mass = 2"))
    assert len(error.value.args) == 3


def test_a_job_as_people_type_it(tmp_path):
    clean = 'methods = ["paper"]\n[simulate]\nevents = 1000\nnetwork = "ET+CE"\n[relation]\n"1.6" = "a"'
    typed = "\ufeffMethods = 'Paper'\r\n\r\n[SIMULATE]\r\nEvents = 1e3\r\nnetwork = 'et+ce'\r\n[relation]\r\n1.6 = 'a'"
    assert load_job(written(tmp_path, typed)).resolved() == load_job(written(tmp_path, clean)).resolved()


def test_the_starting_job_shows_the_true_defaults(tmp_path):
    text = re.sub(r"(?ms)^# \[+(events|constraints)\]+.*?\n\n", "", (DATA / "job.toml").read_text())
    shown = load_job(written(tmp_path, re.sub(r"(?m)^# (\w+ = )", r"\1", text)))
    defaults = load_job(written(tmp_path, "[simulate]\nevents = 357\n[eos]\nmax_sound_speed = 1.1"))
    assert shown == defaults
    assert api.check(DATA / "job.toml") == "357 simulated events, by calibrated"


def test_every_key_is_documented():
    documented = (ROOT / "docs/jobs.md").read_text()
    for table in (
        Job,
        *Settings.__subclasses__(),
        *(c for s in Settings.__subclasses__() for c in s.__subclasses__()),
    ):
        if table.__module__ == Job.__module__:
            for name, field in table.model_fields.items():
                assert re.search(rf"[`\[\"]{re.escape(field.alias or name)}[`\]\"]", documented), name


@pytest.mark.parametrize("path", sorted(ROOT.glob("jobs/**/*.toml")), ids=lambda path: path.stem)
def test_the_shipped_jobs_are_sound(path, request):
    if "PMEOS_DATA" in path.read_text():
        request.getfixturevalue("data")
    assert "events" in api.check(path)
