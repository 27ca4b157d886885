"""The public data of the paper's study: which files are missing, and where each is published."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pmeos_mpi.errors import InputError, raise_any
from pmeos_mpi.formats.files import resolve_path
from pmeos_mpi.pipeline.paper_settings import SAMPLES_KEYS, PaperSettings
from pmeos_mpi.pipeline.settings_file import place

_DATA = "${PMEOS_DATA}/"
_BAYESTACK = "github.com/criswellalexander/bayestack"
_PUBLISHED = {
    r"set_b/": f"Criswell et al. 2023: zenodo.org/record/7007630, or tutorial/tutorial_outputs of {_BAYESTACK}",
    r"bayestack/.*_event_parameters": f"nr_files of {_BAYESTACK}",
    r"bayestack/": f"observing_run_sims of {_BAYESTACK}",
    r"eos/": "CompOSE, compose.obspm.fr",
}


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)


def require_samples(file: Path, settings: PaperSettings) -> None:
    raise_any(
        [
            f"{place(file, 'study', 'paper', key)}: {path}: no such file or folder"
            for key in SAMPLES_KEYS.values()
            for text in getattr(settings, key)
            if not (path := resolve_path(text, file.parent)).exists()
        ]
    )


def require_data(file: Path, settings: Any) -> None:
    """One message for all the files under $PMEOS_DATA that `settings` name and that are not there."""
    names = sorted({text.removeprefix(_DATA) for text in _texts(settings) if text.startswith(_DATA)})
    try:
        folder = resolve_path(_DATA, file.parent)
    except InputError:
        missing, cause = names, "PMEOS_DATA is not set; it must name a folder that holds"
    else:
        missing, cause = [name for name in names if not (folder / name).exists()], f"{folder} lacks"
    if missing:
        lines = [f"{file}: {cause} these files of the paper's study (docs/paper.md says how to get them):"]
        for name in missing:
            source = next((text for start, text in _PUBLISHED.items() if re.match(start, name)), None)
            lines.append(f"  {name}, from {source}" if source else f"  {name}")
        raise InputError("\n".join(lines))
