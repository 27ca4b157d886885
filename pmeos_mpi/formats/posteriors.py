"""Where Bilby, PESummary and LALInference keep a posterior and its priors."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import h5py
import numpy as np

from pmeos_mpi.errors import InputError
from pmeos_mpi.formats.files import content_suffix, read_bytes
from pmeos_mpi.formats.hdf5 import HDF5_SUFFIXES, columns_of, open_hdf5, table_of
from pmeos_mpi.formats.tables import Table, read_table

_SAMPLES = ("posterior_samples", "mcmc_chains")
_MAX_PRIOR_BYTES = 16 * 2**20


class RecordedPrior(NamedTuple):
    kind: str  # the name of Bilby's class
    arguments: Mapping[str, Any]


@contextmanager
def open_posterior(
    path: Path, label: str | None, expect: tuple[str, ...]
) -> Iterator[tuple[list[Table], dict[str, RecordedPrior]]]:
    """A table for each chain, and the priors by parameter. A file with no labels ignores `label`."""
    if path.suffix.lower() in HDF5_SUFFIXES:
        with open_hdf5(path) as file:
            yield _parsed(path, file, label)
    elif content_suffix(path) == ".json":
        try:
            document = json.loads(read_bytes(path))
        except (ValueError, RecursionError) as error:
            raise InputError(f"{path}: not valid JSON: {error}") from None
        yield _parsed(path, document, label)
    else:
        yield [read_table(path, expect=expect)], {}


def _parsed(path: Path, root: Any, label: str | None) -> tuple[list[Table], dict[str, RecordedPrior]]:
    """JSON objects and HDF5 groups are both mappings, and each program nests them alike."""
    try:
        if "posterior" in root:  # Bilby
            posterior = root["posterior"]
            content = posterior.get("content", posterior) if isinstance(posterior, dict) else posterior
            return [_table(path, content)], _priors(root.get("priors"))
        if "lalinference" in root and not any(key in root["lalinference"] for key in _SAMPLES):
            root, label = root["lalinference"], label if len(root["lalinference"]) > 1 else None
        run = root if any(key in root for key in _SAMPLES) else _labelled(path, root, label)
        if not isinstance(run, Mapping):
            return [_table(path, run)], {}
        chains = [run["posterior_samples"]] if "posterior_samples" in run else run["mcmc_chains"].values()
        return [_table(path, chain) for chain in chains], _priors(run.get("priors", {}).get("analytic"))
    except (AttributeError, KeyError, TypeError, ValueError, RecursionError) as error:
        raise InputError(f"{path}: not laid out as a Bilby or PESummary result ({error})") from None


def _labelled(path: Path, root: Mapping[str, Any], label: str | None) -> Any:
    runs = {
        name: node
        for name, node in root.items()
        if (isinstance(node, Mapping) and any(key in node for key in _SAMPLES))
        or (isinstance(node, h5py.Dataset) and node.dtype.names and "posterior" in name)  # as in GWTC-1
    }
    if not runs:
        raise InputError(f"{path}: holds no Bilby, PESummary or LALInference posterior")
    if label is None and len(runs) == 1:
        return next(iter(runs.values()))
    if label not in runs:
        cause = "has several labels" if label is None else f"has no label {label!r}"
        raise InputError(f"{path}: {cause}; set inspiral_label to one of {', '.join(runs)}")
    return runs[label]


def _table(path: Path, node: Any) -> Table:
    if "parameter_names" in (node if isinstance(node, Mapping) else ()):
        if isinstance(node, dict):
            return Table(path, node["parameter_names"], list(zip(*node["samples"], strict=True)))
        raise InputError(
            f"{path}: written by a PESummary too old to read; write it again with summarycombine"
        )
    if isinstance(node, dict):
        return Table(path, list(node), [list(cells) for cells in node.values()])
    return table_of(path, columns_of(node))


def _priors(node: Any) -> dict[str, RecordedPrior]:
    """From Bilby's JSON, or from the printed form that PESummary keeps. Nothing is evaluated."""
    if isinstance(node, h5py.Dataset):
        node = json.loads(text) if (text := _text(node)).startswith("{") else None
    priors = {}
    for name, prior in (node or {}).items():
        printed = _text(prior) if isinstance(prior, h5py.Dataset | list | str) else ""
        if isinstance(prior, dict) and "__name__" in prior:
            priors[name] = RecordedPrior(str(prior["__name__"]), dict(prior.get("kwargs", {})))
        elif call := re.match(r"(?:\w+\.)*(\w+)\(", printed):
            arguments = re.findall(r"\b(\w+)=(?:np\.\w+\()?(-?\.?\d[\d.e+-]*)", printed)
            priors[name] = RecordedPrior(call[1], dict(arguments))
    return priors


def _text(node: Any) -> str:
    if isinstance(node, h5py.Dataset):
        node = node[()] if node.size and node.nbytes <= _MAX_PRIOR_BYTES else ""
    first = next(iter(np.ravel(np.asarray(node, object))), "")
    return first.decode() if isinstance(first, bytes) else str(first)
