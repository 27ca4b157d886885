"""Sums over all events. Each block's term is stored, and terms are added in the order of the blocks."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial
from typing import Any

import numpy as np

from pmeos_mpi.arrays import Arrays
from pmeos_mpi.inference.events import Events
from pmeos_mpi.pipeline.blocks import Block
from pmeos_mpi.pipeline.workspace import Workspace, stage_key
from pmeos_mpi.runtime.blocks import map_blocks
from pmeos_mpi.runtime.store import Store, digest

_BLOCKS_A_GROUP = 64  # whose terms one rank adds


def add_all(terms: list[Arrays]) -> Arrays:
    return {name: np.sum([term[name] for term in terms], axis=0) for name in terms[0]}


@dataclass(frozen=True)
class Reduction:
    """`term(events, *inputs)` gives the arrays named in `summed`, and may give others with a row an event."""

    name: str
    term: Callable[..., Arrays]
    inputs: tuple[Any, ...]
    summed: tuple[str, ...]
    add: Callable[[list[Arrays]], Arrays] = add_all
    keep_rows: bool = True

    @cached_property
    def _digest(self) -> str:
        return digest(self.inputs, self.keep_rows)

    def key(self, blocks: Iterable[Block], kind: str = "") -> str:
        return stage_key(self.name + kind, self._digest, [block.key for block in blocks])

    def load(
        self, store: Store, block: Block, names: Iterable[str], events: Callable[[], Events] | None = None
    ) -> Arrays:
        def compute() -> Arrays:
            arrays = self.term(events() if events else Events.from_arrays(block.load(store)), *self.inputs)
            return arrays if self.keep_rows else {name: arrays[name] for name in self.summed}

        return store.cached(self.key([block]), compute, names)


def totals(
    workspace: Workspace, stage: str, blocks: Sequence[Block], reductions: list[Reduction]
) -> dict[str, Arrays]:
    """Each reduction's sum, by its name, from one pass over the events."""
    pool, store = workspace.pool, workspace.store
    sums = {reduction.name: workspace.load(reduction.key(blocks, "_total")) for reduction in reductions}
    if left := [reduction for reduction in reductions if sums[reduction.name] is None]:
        with workspace.progress.stage(stage, blocks[-1].stop) as bar:
            sizes = [block.stop - block.start for block in blocks]
            map_blocks(pool, partial(_store_terms, store, left), blocks, bar, sizes)
            groups = [
                blocks[first : first + _BLOCKS_A_GROUP] for first in range(0, len(blocks), _BLOCKS_A_GROUP)
            ]
            by_group = map_blocks(pool, partial(_add_terms, store, left), groups)
            for reduction, parts in zip(left, zip(*by_group, strict=True), strict=True):
                sums[reduction.name] = total = reduction.add(list(parts))
                workspace.save(reduction.key(blocks, "_total"), total)
    return {name: total for name, total in sums.items() if total is not None}


def _store_terms(store: Store, reductions: list[Reduction], block: Block) -> None:
    events = cache(lambda: Events.from_arrays(block.load(store)))
    for reduction in reductions:
        reduction.load(store, block, (), events)


def _add_terms(store: Store, reductions: list[Reduction], blocks: Sequence[Block]) -> list[Arrays]:
    return [each.add([each.load(store, block, each.summed) for block in blocks]) for each in reductions]
