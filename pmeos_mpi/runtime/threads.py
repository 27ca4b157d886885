"""One thread a rank. The ranks already fill the cores, and threaded sums can round differently."""

import os

THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMBA_NUM_THREADS",
)


def limit_threads() -> None:
    """Default every thread count to one. The libraries read them once, so call this before NumPy loads."""
    for name in THREAD_VARIABLES:
        os.environ.setdefault(name, "1")
