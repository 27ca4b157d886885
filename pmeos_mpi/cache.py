"""What is worked out once for an installation, and kept outside any run's folder."""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np
import platformdirs

from pmeos_mpi.arrays import Floats


def cache_root() -> Path:
    return Path(os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_path("pmeos_mpi"))


def cached_array(name: str, compute: Callable[[], Floats]) -> Floats:
    """`name` must change whenever the array would. A file that is missing or cut short is made again."""
    path = cache_root() / f"{name}.npy"
    with suppress(OSError, ValueError, EOFError):
        return np.load(path)
    array = compute()
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        # Ranks that do this at once each rename a whole file of their own.
        np.save(temporary := path.with_name(f".{os.urandom(8).hex()}.npy"), array)
        temporary.replace(path)
    return array
