"""The neutron-star equation of state from the post-merger gravitational waves of many mergers."""

from importlib import import_module
from typing import Any

# Imported on first use, so that `pmeos --help` does not wait for NumPy and numba.
_PUBLIC = {
    "run": "pipeline.api",
    "study": "pipeline.api",
    "load": "formats.results",
    "Result": "formats.results",
    "solve_stars": "physics.stars",
    "InputError": "errors",
    "RunError": "errors",
    "Stopped": "errors",
}
__all__ = list(_PUBLIC)


def __getattr__(name: str) -> Any:
    if name not in _PUBLIC:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_PUBLIC[name]}"), name)
