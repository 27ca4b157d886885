import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of public data, which is not part of the project."""
    if not os.environ.get("PMEOS_DATA"):
        pytest.skip("needs PMEOS_DATA")
    return Path(os.environ["PMEOS_DATA"]).resolve()


@pytest.fixture(scope="session")
def reference():
    """The folder of independently computed answers."""
    return Path(__file__).parent / "reference"


class Analyst:
    """Runs jobs, given as dicts, in one store, so that the tests share the bank of prior EoS."""

    def __init__(self, folder):
        from pmeos_mpi.pipeline.workspace import Workspace
        from pmeos_mpi.runtime.store import Store

        self.folder, self.workspace, self.runs = folder, Workspace.quiet(Store(folder / "stages")), 0

    def inputs(self, job):
        from pmeos_mpi.pipeline.inputs import read_inputs
        from pmeos_mpi.pipeline.job import make_job

        return read_inputs(make_job(job, self.folder / "job.toml"))

    def target(self, job):
        """The posterior by the job's first method, what was found on the way, and the bank."""
        from pmeos_mpi.pipeline import analysis, stacking, targets

        inputs, workspace = self.inputs(job), self.workspace
        blocks = analysis.event_blocks(workspace, inputs, targets.true_eos(workspace, inputs))
        stacks, bank = stacking.stack_events(workspace, inputs, blocks), targets.prior_bank(workspace, inputs)
        return *targets.build_target(workspace, inputs, bank, stacks, inputs.job.methods[0]), bank

    def radii(self, job):
        """(4 masses, 5/50/95 %), by reweighting the bank, which has no sampling noise to hide a difference in."""
        from pmeos_mpi.inference.weights import normalised, quantiles

        posterior, _, bank = self.target(job)
        weight = normalised(posterior.log_prior(bank.features) + posterior.log_likelihood(bank.features))
        return quantiles(bank.features[:, :4], weight)

    def run(self, job):
        """The whole run, without its report."""
        from pmeos_mpi import load
        from pmeos_mpi.pipeline.analysis import run_job

        self.runs += 1
        run_job(self.workspace, self.inputs(job), self.folder / f"run{self.runs}", False)
        return load(self.folder / f"run{self.runs}")


@pytest.fixture(scope="session")
def analyst(tmp_path_factory):
    return Analyst(tmp_path_factory.mktemp("analyst"))


@pytest.fixture
def set_b(data):
    return {"catalogue": str(data / "set_b/events.csv"), "fpeak_prior": "pooled", "redshift": "none"}


@pytest.fixture
def write_catalogue(tmp_path):
    """Writes columns as an HDF5 catalogue, with names, and returns a job's [events] table for it."""
    import h5py
    import numpy as np

    def write(file="events.h5", **columns):
        count = max(
            len(values) for name, values in columns.items() if np.ndim(values) and name != "frequency_hz"
        )
        with h5py.File(tmp_path / file, "w") as hdf5:
            for name, values in ({"name": np.arange(count).astype("S")} | columns).items():
                hdf5[name] = values if np.ndim(values) else np.full(count, values)
        return {"catalogue": str(tmp_path / file), "fpeak_prior": "uniform"}

    return write
