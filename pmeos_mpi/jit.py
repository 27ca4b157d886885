"""Numba compilation, with a cache that cannot go stale or be shared by different code.

Numba's own cache misses edits to a function called from another file, and two processes that add different
entries to one index can corrupt it. So a kernel has one fixed signature, and a cache folder named after its
sources and the processor.
"""

import hashlib
import inspect
import logging
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite.binding as llvm
import numba
import numpy as np
from numba.core.extending import _Intrinsic
from numba.extending import is_jitted

from pmeos_mpi.cache import cache_root

# No "nnan" or "ninf": NaN and -inf carry meaning here.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"contract", "reassoc", "arcp", "nsz"}}
# Numba's type stubs lack the options and settings used here.
_njit: Any = numba.njit
_config: Any = numba.config


def helper(function: Callable[..., Any]) -> Any:
    """A function that only kernels call. It is compiled into them."""
    return _njit(forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True, **_OPTIONS)(function)


def kernel(signature: str) -> Callable[[Callable[..., Any]], Any]:
    """A function that Python calls. It is compiled, or loaded from the cache, on import."""

    def compile_(function: Callable[..., Any]) -> Any:
        default = _config.CACHE_DIR
        _config.CACHE_DIR = str(_cache_folder(function.__module__))
        try:
            return _njit(signature, cache=True, no_cfunc_wrapper=True, **_OPTIONS)(function)
        finally:
            _config.CACHE_DIR = default

    return compile_


@cache
def _cache_folder(module: str) -> Path:
    digest = hashlib.sha256(f"{numba.__version__} {llvm.get_host_cpu_features().flatten()}".encode())
    for name in sorted(_modules_compiled_into(module) | {__name__}):
        digest.update(Path(inspect.getfile(sys.modules[name])).read_bytes())
        # Numbers imported from other files are frozen into the compiled code as well.
        for value in vars(sys.modules[name]).values():
            if isinstance(value, int | float | np.ndarray):
                digest.update(repr(np.asarray(value).tolist()).encode())
    folder = cache_root() / f"{module}-{digest.hexdigest()[:16]}"
    if not folder.exists():
        logging.getLogger(__name__).info("compiling %s for this processor (done once)", module)
    return folder


def _modules_compiled_into(module: str) -> set[str]:
    values = vars(sys.modules[module]).values()
    callees = {value.__module__ for value in values if is_jitted(value) or isinstance(value, _Intrinsic)}
    return {module}.union(*(_modules_compiled_into(callee) for callee in callees - {module}))
