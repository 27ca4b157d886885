import numpy as np
import pandas as pd
import pytest

from pmeos_mpi.errors import InputError
from pmeos_mpi.formats.event_lists import read_event_list, read_fpeak_library


def test_set_c_keeps_its_repeated_rows_and_set_d_their_names(data):
    path = data / "bayestack/Aplus_4yr_events.csv"
    listed, events = pd.read_csv(path), read_event_list(path)
    assert len(set(events.name)) == 357
    assert np.allclose(events.distance_mpc, listed.distance, rtol=1e-12, atol=0)
    assert np.array_equal(events.detectors, listed.ifos)
    set_d = read_event_list(path, {"mchirp": {"max": 1.254}})
    assert len(set_d) == 200 and np.array_equal(set_d.name, events.name[listed.mchirp < 1.254])


@pytest.mark.parametrize("eos", ["sfhx", "sly4", "dd2"])
def test_libraries(data, eos):
    path = data / f"bayestack/{eos}_event_parameters.csv"
    listed = pd.read_csv(path)
    assert np.allclose(read_fpeak_library(path), listed[["m1", "m2", "fpeak"]].T, rtol=1e-12, atol=0)


def test_every_bad_row_is_listed(tmp_path):
    rows = [
        "-40,1.4,1.4,1.2,1,H1,9",
        "40,1.4,1.4,1.2,45,H1,9",
        "40,1.4,1.4,1.2,1,,9",
        "4,0,1.4,1.4,1.2,1,H1,9",
    ]
    (tmp_path / "e.csv").write_text("\n".join(["distance,mass1,mass2,mchirp,inclination,ifos,snr", *rows]))
    with pytest.raises(InputError) as error:
        read_event_list(tmp_path / "e.csv")
    causes = ["2, column distance", "3, column inclination", "4, column ifos", "5: 8 cells"]
    assert all(f"line {cause}" in str(error.value) for cause in causes) and len(error.value.args) == 4
