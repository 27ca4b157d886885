"""File names that say which process made them, so that what a killed process left can be told apart."""

import os
import socket
from pathlib import Path
from typing import NamedTuple


class Owner(NamedTuple):
    host: str
    pid: int

    @property
    def is_local(self) -> bool:
        return self.host == socket.gethostname()

    def has_ended(self) -> bool:
        """True only if that is certain, which it never is for another host."""
        if not self.is_local:
            return False
        try:
            os.kill(self.pid, 0)
        except OSError as error:
            return isinstance(error, ProcessLookupError)
        return False


def owned_name(kind: str, ending: str = "") -> str:
    """A new hidden file name."""
    return f".{kind}@{socket.gethostname()}@{os.getpid()}@{os.urandom(4).hex()}{ending}"


def owned_files(folder: Path, kind: str, recursive: bool = False) -> dict[Path, Owner]:
    paths = (folder.rglob if recursive else folder.glob)(f".{kind}@*@[0-9]*@*")
    return {path: Owner(path.name.split("@")[1], int(path.name.split("@")[2])) for path in paths}
