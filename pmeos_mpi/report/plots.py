"""A page's figures: drawn over the pool, saved in DIR/figures, and embedded in the page."""

from base64 import b64encode
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING

from pmeos_mpi.runtime.atomic import writing
from pmeos_mpi.runtime.pool import Pool

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FIGURES = "figures"


@dataclass(frozen=True)
class Plot:
    name: str  # of its files
    title: str
    caption: str
    draw: Callable[[], "Figure"]  # picklable, for a user's pool

    def embedded(self, folder: Path) -> str:
        return (
            "data:image/png;base64,"
            + b64encode((folder / FIGURES / f"{self.name}.png").read_bytes()).decode()
        )


def _draw(folder: Path, plot: Plot) -> None:
    from pmeos_mpi.report.style import save, styled

    with styled():
        save(plot.draw(), folder / FIGURES / plot.name)


def _remove_others(folder: Path, patterns: Iterable[str], names: list[str]) -> None:
    for pattern, suffix in product(patterns, ("png", "pdf")):
        for path in (folder / FIGURES).glob(f"{pattern}.{suffix}"):
            if path.stem not in names:
                with writing(path):
                    path.unlink()


def draw_plots(plots: list[Plot], folder: Path, pool: Pool, possible: Iterable[str] = ()) -> None:
    """A figure whose name fits a `possible` pattern, and is not drawn now, is an earlier result's: it is removed."""
    pool.map(partial(_draw, folder.absolute()), plots)
    pool.on_root(partial(_remove_others, folder, possible, [plot.name for plot in plots]))
