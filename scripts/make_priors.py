"""Make the built-in radius priors from jobs/priors: `python scripts/make_priors.py`, with PMEOS_DATA set."""

import json
import tempfile
from pathlib import Path

import numpy as np

import pmeos_mpi as pm
from pmeos_mpi.physics.relation import MASSES
from pmeos_mpi.pipeline.inputs import BUILT_IN_PRIORS
from pmeos_mpi.pipeline.job import load_job

ROOT = Path(__file__).parents[1]
DATA = ROOT / "pmeos_mpi/data"
LEVELS = (np.arange(1000) + 0.5) / 1000

signatures = []
for name in BUILT_IN_PRIORS:
    job = load_job(ROOT / f"jobs/priors/{name}.toml")
    with tempfile.TemporaryDirectory() as folder:
        radius_km = pm.run(job.file, folder).read("calibrated/posterior/radius_km")
    with open(DATA / f"prior_{name}.csv", "w", encoding="utf-8") as file:
        print(
            f"# Made by scripts/make_priors.py from jobs/priors/{name}.toml, with the samples of", file=file
        )
        print("#", "; ".join(str(constraint.name) for constraint in job.constraints), file=file)
        print(
            "# Each column holds evenly spaced quantiles of one radius, so a row is not one EoS.", file=file
        )
        print(",".join(f"R{mass}_km" for mass in MASSES), file=file)
        np.savetxt(file, np.quantile(radius_km, LEVELS, axis=0), "%.3f", ",")
    signatures += [constraint.load(job.file.parent).signature for constraint in job.constraints]
lines = dict.fromkeys(json.dumps(signature) for signature in signatures)
(DATA / "prior_sources.json").write_text("[\n " + ",\n ".join(lines) + "\n]\n")
