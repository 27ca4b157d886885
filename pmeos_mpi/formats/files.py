"""Finding users' files, and reading their bytes within stated limits."""

import glob
import gzip
import os
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pmeos_mpi.errors import InputError

MAX_FILE_BYTES = 256 * 2**20


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turns a missing, damaged or forbidden file into an InputError that names it."""
    try:
        if not path.is_file():
            raise InputError(f"{path}: {'not a regular file' if path.exists() else 'no such file'}")
        yield
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path}: cannot be read: {error}") from None


def read_bytes(path: Path, max_bytes: int = MAX_FILE_BYTES) -> bytes:
    """The file's content, unzipped if it is named .gz."""
    if content_suffix(path) in (".pkl", ".pickle"):
        raise InputError(f"{path}: a pickle can run code, so it is never loaded; save it in another format")
    with reading(path), gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as stream:
        stream.seek(max_bytes)  # measures gzip content without keeping it
        if stream.read(1):
            raise InputError(f"{path}: its content is over the limit of {max_bytes / 2**20:g} MiB")
        stream.seek(0)
        return stream.read()


def content_suffix(path: Path) -> str:
    """The suffix in lower case, looking through .gz."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def resolve_path(text: str, folder: Path) -> Path:
    """A path as typed in a file in `folder`, with ${VAR} and ~ expanded."""
    expanded = os.path.expanduser(os.path.expandvars(text.replace("\\", "/")))
    if unset := re.search(r"\$\{(\w+)\}", expanded):
        raise InputError(f"{text}: the environment variable {unset[1]} is not set")
    return folder / expanded


def matching_files(pattern: Path) -> list[Path]:
    """The file of this name, or else the files that it matches, in order."""
    if os.path.isfile(pattern):
        return [pattern]
    if os.path.exists(pattern):
        raise InputError(f"{pattern}: not a regular file")
    # Brackets in the name of a folder that exists are not wildcards.
    root = next(parent for parent in pattern.parents if os.path.isdir(parent))
    rest = str(pattern.relative_to(root))
    if files := [root / name for name in sorted(glob.glob(rest, root_dir=root)) if (root / name).is_file()]:
        return files
    raise InputError(f"{pattern}: {'no such file' if glob.escape(rest) == rest else 'matches no file'}")
