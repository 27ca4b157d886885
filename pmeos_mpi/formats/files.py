"""Users' files as bytes, within stated limits."""

import gzip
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
    with reading(path), gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as stream:
        stream.seek(max_bytes)  # measures gzip content without keeping it
        if stream.read(1):
            raise InputError(f"{path}: its content is over the limit of {max_bytes / 2**20:g} MiB")
        stream.seek(0)
        return stream.read()


def content_suffix(path: Path) -> str:
    """The suffix in lower case, looking through .gz."""
    return Path(path.name.lower().removesuffix(".gz")).suffix
