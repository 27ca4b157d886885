"""The events, in fixed blocks that any rank can read or simulate, and that are kept once they are reduced.

A block's bounds depend only on its index, so no number depends on the count of ranks, and a longer catalogue
begins with the blocks of a shorter one.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from pmeos_mpi.arrays import Arrays
from pmeos_mpi.errors import gathering, raise_any
from pmeos_mpi.formats.catalogue import Catalogue
from pmeos_mpi.formats.rows import Rows
from pmeos_mpi.inference.densities import Grid
from pmeos_mpi.inference.events import merge_rows, reduce_events
from pmeos_mpi.inference.measurements import Measurements
from pmeos_mpi.pipeline.workspace import Workspace, stage_key
from pmeos_mpi.runtime.blocks import map_blocks
from pmeos_mpi.runtime.store import Store
from pmeos_mpi.simulation.mergers import Mergers, Survey
from pmeos_mpi.simulation.universe import Universe

# Small at first, so that a short catalogue still spreads over the ranks.
_FIRST_SIZE, _LAST_SIZE, _BLOCKS_A_SIZE = 32, 1024, 6
_READ_AT_ONCE = 128  # events whose samples are held together
COLUMN = "column_"  # the prefix of a stored array that only passes through to the results


def block_bounds(events: int) -> list[tuple[int, int]]:
    """The last block may reach past `events`."""
    bounds: list[tuple[int, int]] = []
    start = 0
    while start < events:
        size = min(_FIRST_SIZE << min(len(bounds) // _BLOCKS_A_SIZE, 16), _LAST_SIZE)
        bounds.append((start, start + size))
        start += size
    return bounds


@dataclass(frozen=True)
class CatalogueBlock:
    start: int
    stop: int
    key: str
    rows: Rows
    band: Grid
    donors: tuple[str, ...] = ()  # stored blocks of an earlier catalogue that hold some of these events

    @property
    def names(self) -> np.ndarray:
        return self.rows.name

    def load(self, store: Store, names: list[str] | None = None) -> Arrays:
        return store.cached(self.key, partial(self._reduce, store), names)

    def _reduce(self, store: Store) -> Arrays:
        keys, parts = self.rows.keys(), []
        missing = np.ones(len(keys), bool)
        for donor in filter(None, map(store.load, self.donors)):
            _, here, there = np.intersect1d(keys[missing], donor["key"], return_indices=True)
            parts.append(
                (np.flatnonzero(missing)[here], {name: array[there] for name, array in donor.items()})
            )
            missing[parts[-1][0]] = False
        problems: list[str] = []
        for rows in np.split(np.flatnonzero(missing), range(_READ_AT_ONCE, missing.sum(), _READ_AT_ONCE)):
            with gathering(problems):
                if len(rows):
                    events = reduce_events(self.rows.take(rows).read(self.band.values), self.band)
                    parts.append((rows, vars(events) | {"key": keys[rows]}))
        raise_any(problems)
        return merge_rows(parts)


@dataclass(frozen=True)
class SimulatedBlock:
    start: int
    stop: int
    universe: Universe
    mergers: Survey | Mergers
    names: np.ndarray  # of the whole block, of which the catalogue may take only the first
    keep: bool

    @property
    def key(self) -> str:
        return f"{self._whole_key}-{self.stop}"

    @property
    def _whole_key(self) -> str:
        return stage_key("simulated", self.universe, self.mergers, self.names, self.start)

    def observe(self) -> tuple[Measurements, Arrays]:
        return self.universe.observe(self.mergers, self.names, self.start)

    def load(self, store: Store, names: list[str] | None = None) -> Arrays:
        """Curves are quicker to simulate again than to store, so only their events' other columns are kept."""
        if self.keep and (self.universe.samples or (names is not None and "density" not in names)):
            whole = store.cached(self._whole_key, self._reduce, names)
        else:
            whole = self._reduce()
            if self.keep:
                store.save(self._whole_key, {name: whole[name] for name in whole if name != "density"})
        return {name: array[: self.stop - self.start] for name, array in whole.items()}

    def _reduce(self) -> Arrays:
        measured, truth = self.observe()
        columns = {COLUMN + name: values for name, values in truth.items()}
        return vars(reduce_events(measured, self.universe.band)) | columns


Block = CatalogueBlock | SimulatedBlock


def catalogue_blocks(workspace: Workspace, catalogue: Catalogue, band: Grid) -> list[CatalogueBlock]:
    """An event that an earlier run has reduced is not read again, wherever it now stands in the catalogue."""
    bounds = [(start, min(stop, len(catalogue))) for start, stop in block_bounds(len(catalogue))]
    rows = [catalogue.rows(*pair) for pair in bounds]
    event_keys = map_blocks(workspace.pool, Rows.keys, rows)
    folder = stage_key("events", band)
    keys = [stage_key(folder, each) for each in event_keys]
    donors = workspace.pool.on_root(partial(_find_donors, workspace.store, folder, keys, event_keys))
    return [
        CatalogueBlock(*pair, key, each, band, found)
        for pair, key, each, found in zip(bounds, keys, rows, donors, strict=True)
    ]


def _find_donors(
    store: Store, folder: str, keys: list[str], event_keys: list[np.ndarray]
) -> list[tuple[str, ...]]:
    stored = set(store.keys(f"{folder}/"))
    holder: dict[bytes, str] = {}
    for key in sorted(stored - set(keys)) if set(keys) - stored else ():
        holder |= dict.fromkeys((store.load(key, ["key"]) or {}).get("key", np.empty(0)).tolist(), key)
    return [tuple(sorted({holder[key] for key in each.tolist() if key in holder})) for each in event_keys]
