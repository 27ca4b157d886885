"""Simulated events, written as an HDF5 catalogue."""

import json
from functools import partial
from pathlib import Path

import numpy as np

from pmeos_mpi.arrays import Arrays
from pmeos_mpi.errors import InputError
from pmeos_mpi.formats.hdf5 import open_hdf5
from pmeos_mpi.physics.cosmology import luminosity_distance_mpc
from pmeos_mpi.pipeline.blocks import SimulatedBlock
from pmeos_mpi.pipeline.inputs import Inputs
from pmeos_mpi.pipeline.output import plain
from pmeos_mpi.pipeline.simulated import simulated_blocks
from pmeos_mpi.pipeline.summary import describe_truth
from pmeos_mpi.pipeline.targets import true_eos
from pmeos_mpi.pipeline.workspace import Workspace
from pmeos_mpi.runtime.blocks import map_blocks
from pmeos_mpi.runtime.collective import write_file
from pmeos_mpi.runtime.store import Store, digest

CATALOGUE_FILE = "events.h5"


def _columns(block: SimulatedBlock) -> Arrays:
    measured, truth = block.observe()
    columns = {
        "name": measured.name,
        "chirp_mass": measured.chirp_mass,
        "chirp_mass_error": measured.chirp_mass_error,
    }
    if measured.distance_fractional_error.any():
        columns["luminosity_distance"] = distance_mpc = luminosity_distance_mpc(measured.redshift)
        columns["luminosity_distance_error"] = distance_mpc * measured.distance_fractional_error
    else:
        columns["redshift"] = measured.redshift
    if block.universe.samples:
        columns["fpeak_samples"] = measured.samples_hz.reshape(len(measured.name), -1)
        if block.universe.bayes_factors:
            columns["log_bayes_factor"] = measured.log_bayes_factor
    else:
        columns["fpeak_log_likelihood"] = measured.log_curves
    return {name: values[: block.stop - block.start] for name, values in (columns | truth).items()}


def _key(block: SimulatedBlock) -> str:
    return f"unwritten/{digest(block.key)}"


def _stored(store: Store, names: list[str] | None, block: SimulatedBlock) -> Arrays:
    return store.cached(_key(block), partial(_columns, block), names)


def write_catalogue(workspace: Workspace, inputs: Inputs, folder: Path, overwrite: bool) -> Path:
    pool, store, path, band = workspace.pool, workspace.store, folder / CATALOGUE_FILE, inputs.band
    truth = true_eos(workspace, inputs)
    assert truth is not None
    blocks = pool.on_root(lambda: simulated_blocks(inputs, truth.stars().radius_km[0]))
    identity, count = digest([block.key for block in blocks]), blocks[-1].stop

    def is_written() -> bool:
        if overwrite or not path.exists():
            return False
        with open_hdf5(path) as file:
            if file.attrs.get("simulation") != identity:
                raise InputError(
                    f"{path} holds other events. Choose another --out, or replace it with --overwrite."
                )
        return True

    if pool.on_root(is_written):
        return path
    with workspace.progress.stage("simulating", count) as bar:
        map_blocks(
            pool, partial(_stored, store, []), blocks, bar, [block.stop - block.start for block in blocks]
        )
    first = pool.on_root(partial(_stored, store, None, blocks[0]))
    records = {"job": inputs.job.resolved(), "truth": plain(describe_truth(truth)[0])}
    attrs = {"band_hz": np.array([band.low, band.high]), "simulation": identity}
    with workspace.progress.stage("writing", count) as bar:
        write_file(
            pool,
            path,
            {} if "fpeak_samples" in first else {"frequency_hz": band.values},
            {"/": attrs | {name: json.dumps(value) for name, value in records.items()}},
            {name: ((count, *rows.shape[1:]), rows.dtype) for name, rows in first.items()},
            [(block.start, block.stop, partial(_stored, store, None, block)) for block in blocks],
        )
        bar.update(count)
    pool.map(store.remove, map(_key, blocks))
    return path
