"""Checkpoints of every release keep opening. The keys and the stored chain are those that 0.1.0 gave."""

from pathlib import Path

import numpy as np
import pytest

from pmeos_mpi.inference.chain import Chain
from pmeos_mpi.inference.densities import Grid
from pmeos_mpi.inference.radius_curves import RadiusCurve
from pmeos_mpi.inference.target import Model, Target, only
from pmeos_mpi.pipeline.blocks import SimulatedBlock
from pmeos_mpi.pipeline.reductions import Reduction
from pmeos_mpi.pipeline.workspace import stage_key
from pmeos_mpi.runtime.store import Store
from pmeos_mpi.simulation.mergers import Survey
from pmeos_mpi.simulation.remnants import OnCurve
from pmeos_mpi.simulation.universe import Universe


def test_stages_are_found_under_the_same_keys():
    band, radii = Grid(1500.0, 4000.0, 501), Grid(9, 15, 200)
    universe = Universe(1, "A+", OnCurve(np.array([3000.0, 2000, 0]), 75.0), band)
    block = SimulatedBlock(
        0, 2, universe, Survey("A+", (1.33, 0.09), 0.5, 0, 8), np.array([b"a", b"b"]), True
    )
    target = Target(Model(1.8, 1.1), radii, (), ((only(1.6), RadiusCurve.flat(radii)),))
    assert block.key == "simulated/d35956216367fce551d6f8b9-2"
    assert Reduction("paper", dict, (np.ones(501), band), ()).key([block]) == "paper/be62521a442076fb4d9eb690"
    assert stage_key("chain", target, 1, 2000, 64) == "chain/c9795ed84aeb4e60151da4a7"


def test_a_chain_goes_on_from_where_it_stood():
    def normal(points):
        return np.c_[np.zeros(len(points)), -0.5 * np.sum(points**2, axis=1), points[:, 0]]

    stored = Store(Path(__file__).parent / "stored").load("chain_0.1.0")
    chain = Chain(normal, stored, 320)
    assert (chain.steps, chain.snapshots) == (8, 4)
    for _ in range(200):
        chain.advance()
    for name in ("parameters", "values", "stones"):
        np.testing.assert_array_equal(chain.state()[name][:4], stored[name])
    assert chain.kept("parameters").std(axis=(0, 1)) == pytest.approx(1, abs=0.06)
    np.testing.assert_array_equal(chain.kept("values")[..., 2], chain.kept("parameters")[..., 0])
