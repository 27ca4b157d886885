"""Oversized files are refused, and large ones read, by a process whose memory is capped."""

import gzip
import os
import subprocess
import sys

import h5py
import numpy as np
import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limit on address space")

CAPPED = """
import resource, sys
resource.setrlimit(resource.RLIMIT_AS, (600 * 2**20,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
from pathlib import Path
import numpy as np
from pmeos_mpi.errors import InputError
from pmeos_mpi.formats.catalogue import read_catalogue
from pmeos_mpi.formats.inspiral import read_inspiral
from pmeos_mpi.formats.samples import read_fpeak_samples

for path in map(Path, sys.argv[1:]):
    try:
        if path.name.startswith("samples"):
            read_fpeak_samples(path, (1500, 4000))
        elif path.name.startswith("inspiral"):
            read_inspiral(path)
        else:
            events = read_catalogue(path)
            last = events.rows(len(events) - 100, len(events))
            print(len(events), len(set(last.keys())), last.read(np.linspace(500, 4000, 701)).log_curves.shape)
    except InputError as error:
        print(error)
"""


def capped(paths):
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    done = subprocess.run(
        [sys.executable, "-c", CAPPED, *paths], capture_output=True, text=True, env=environment
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


def test_input_past_a_limit_is_refused(tmp_path):
    for name in ("events.csv", "samples.txt", "inspiral.json"):
        with (tmp_path / name).open("wb") as file:
            file.truncate(2**33)  # sparse
    (tmp_path / "samples.txt.gz").write_bytes(gzip.compress(b"2000\n" * 2**20) * 200)
    (tmp_path / "rows.csv.gz").write_bytes(gzip.compress(b"name\n" + b"a\n" * 10_000_001, 1))
    (tmp_path / "line.csv").write_bytes(b"name\n" + b"a," * 2**20)
    (tmp_path / "wide.csv").write_bytes(b"name" + b",a" * 10_000 + b"\nb" + b",1" * 10_000)
    (tmp_path / "cells.csv").write_bytes(
        b"name" + b",a" * 9999 + (b"\nb" + b",1" * 9999) * 30 + b"\nb" * 10**4
    )
    np.lib.format.open_memmap(tmp_path / "samples.npy", "w+", "f4", (10_000_001,))
    for name, column in (("events.h5", "name"), ("samples.h5", "f_peak"), ("inspiral.h5", "posterior/mc")):
        with h5py.File(tmp_path / name, "w") as file:
            file.create_dataset(column, (10**10,), "f8")
    with h5py.File(tmp_path / "curves.h5", "w") as file:
        file.create_dataset("fpeak_log_likelihood", (2, 10**9), "f4")
    paths = sorted(tmp_path.iterdir())
    for path, message in zip(paths, capped(paths), strict=True):
        assert message.startswith(str(path)) and "the limit of" in message


def test_a_million_curves_are_not_loaded_to_read_a_few(tmp_path):
    events = 10**6
    with h5py.File(tmp_path / "events.h5", "w") as file:
        file["name"], file["frequency_hz"] = np.arange(events).astype("S7"), np.linspace(500, 4000, 701)
        for column, value in (("chirp_mass_source", 1.2), ("snr", 10), ("redshift", 0.1)):
            file.create_dataset(column, (events,), "f8", fillvalue=value)
        file.create_dataset("fpeak_log_likelihood", (events, 701), "f4")
    assert capped([tmp_path / "events.h5"]) == ["1000000 100 (100, 701)"]
