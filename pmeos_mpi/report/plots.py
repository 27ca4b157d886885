"""A page's figures: drawn over the pool, saved in DIR/figures, and embedded in the page."""

from base64 import b64encode
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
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


def _remove(folder: Path, names: Iterable[str]) -> None:
    for path in (folder / FIGURES / f"{name}.{suffix}" for name in names for suffix in ("png", "pdf")):
        with writing(path):
            path.unlink(missing_ok=True)


def draw_plots(plots: list[Plot], folder: Path, pool: Pool, possible: Iterable[str] = ()) -> None:
    """Of the `possible` names, any that is not drawn now is an earlier result's, and is removed."""
    pool.map(partial(_draw, folder.absolute()), plots)
    pool.on_root(partial(_remove, folder, set(possible) - {plot.name for plot in plots}))
