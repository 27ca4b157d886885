"""`pmeos doctor`."""

import os
import platform
import shutil
import sys
from collections import Counter


def doctor() -> None:
    """Show which MPI is in use, how many ranks there are, and whether HDF5 is parallel."""
    from importlib.metadata import version

    import h5py

    from pmeos_mpi.errors import InputError
    from pmeos_mpi.runtime.pool import open_pool
    from pmeos_mpi.runtime.slurm import srun_plugin
    from pmeos_mpi.runtime.threads import THREAD_VARIABLES
    from pmeos_mpi.runtime.world import mpi_library

    pool = open_pool()
    hosts = Counter(pool.map(lambda _: platform.node(), range(pool.size)))
    try:
        library = mpi_library()
        mpi = f"{library} (under SLURM: srun --mpi={srun_plugin(library)})"
    except InputError as error:
        mpi = f"one process only: {error}"
    writers = "parallel: every rank writes" if h5py.get_config().mpi else "serial: rank 0 writes"
    threads = [f"{name}={os.environ[name]}" for name in THREAD_VARIABLES if os.environ.get(name, "1") != "1"]
    libraries = ("numpy", "scipy", "numba", "h5py", "mpi4py", "schwimmbad", "ptemcee")
    facts = {
        "pmeos_mpi": version("pmeos_mpi"),
        "Python": f"{platform.python_version()} ({sys.executable})",
        "libraries": ", ".join(f"{name} {version(name)}" for name in libraries),
        "MPI": mpi,
        "ranks": f"{pool.size} ({', '.join(f'{count} on {host}' for host, count in hosts.items())})",
        "threads": ", ".join(threads) or "1 a rank",
        "HDF5": f"{h5py.version.hdf5_version}, {writers} the results file",
        "mpiexec": shutil.which("mpiexec") or "not found",
        "sbatch": shutil.which("sbatch") or "not found",
    }
    if pool.is_master():
        print("\n".join(f"{name:<11}{fact}" for name, fact in facts.items()))
