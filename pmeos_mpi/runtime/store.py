"""Arrays kept under the hash of their inputs. Checkpoints, resuming and reuse are all this one mechanism."""

import dataclasses
import hashlib
import io
import json
import logging
import os
import shutil
import zlib
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path, PurePath
from typing import Any

import h5py
import numpy as np

from pmeos_mpi.arrays import Arrays
from pmeos_mpi.runtime.atomic import atomic_path, writing

_DIGEST_LENGTH = 24


def digest(*parts: Any) -> str:
    """A hash of nested values, the same in every process. Dict order does not matter, and 1 equals 1.0."""
    return hashlib.sha256(json.dumps(_plain(parts)).encode()).hexdigest()[:_DIGEST_LENGTH]


def file_digest(path: Path | str) -> str:
    """The SHA-256 of a file's contents."""
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _plain(value: Any) -> Any:
    match value:
        case np.generic():
            return _plain(value.item())
        case float() if value.is_integer():
            return int(value)
        case None | str() | int() | float():
            return value
        case bytes():
            return {"bytes": value.hex()}
        case PurePath():
            return str(value)
        case list() | tuple():
            return [_plain(item) for item in value]
        case Mapping():
            return {"dict": sorted((json.dumps(_plain(key)), _plain(item)) for key, item in value.items())}
        case np.ndarray() if value.dtype.hasobject:
            return _plain(value.tolist())
        case np.ndarray():
            return {"array": [str(value.dtype), value.shape, hashlib.sha256(_bytes_of(value)).hexdigest()]}
        case _ if dataclasses.is_dataclass(value):
            fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
            return {type(value).__name__: _plain(fields)}
    raise TypeError(f"cannot hash a {type(value).__name__}")


def _bytes_of(array: np.ndarray) -> memoryview:
    return array.ravel().view(np.uint8).data


class Store:
    """One HDF5 file a key under `root`, or, with no root, a dict in this process."""

    def __init__(self, root: Path | str | None) -> None:
        self.root = None if root is None else Path(root)
        self._memory: dict[str, Arrays] = {}

    def save(self, key: str, arrays: Arrays) -> None:
        if self.root is None:
            self._memory[key] = _copy(arrays, arrays)
            return
        # Built in memory, so that HDF5 never meets a lock or a full disk. The 1.10 format checksums all of
        # its own structure, and our CRCs cover the data.
        image = io.BytesIO()
        with h5py.File(image, "w", libver=("v110", "v110")) as file:
            checksums = {}
            for name, array in arrays.items():
                file[name] = array = np.asarray(array)
                checksums[name] = zlib.crc32(_bytes_of(array))
            file.attrs["crc32"] = np.bytes_(json.dumps(checksums))
        # A new entry torn by a power cut is noticed and redone, but one that replaces another must not be torn.
        with atomic_path(self._path(key), durable=os.path.exists(self._path(key))) as temporary:
            temporary.write_bytes(image.getbuffer())

    def load(self, key: str, names: Iterable[str] | None = None) -> Arrays | None:
        """The arrays saved under `key`, or only those named. None if they are missing or damaged."""
        if self.root is None:
            saved = self._memory.get(key)
            return None if saved is None else _copy(saved, saved if names is None else names)
        try:
            with h5py.File(self._path(key), "r", locking=False) as file:
                checksums = json.loads(file.attrs["crc32"])
                arrays = {name: file[name][...] for name in (checksums if names is None else names)}
            if any(zlib.crc32(_bytes_of(array)) != checksums[name] for name, array in arrays.items()):
                raise ValueError("wrong checksum")
        except (FileNotFoundError, NotADirectoryError):
            return None
        except (OSError, KeyError, ValueError, RuntimeError) as error:  # h5py reports damage as any of these.
            logging.getLogger(__name__).warning(
                "%s is damaged, so its work is redone: %s", self._path(key), error
            )
            return None
        return arrays

    def cached(self, key: str, compute: Callable[[], Arrays], names: Iterable[str] | None = None) -> Arrays:
        """`load`, computing and saving first if need be."""
        names = None if names is None else list(names)
        if (arrays := self.load(key, names)) is None:
            arrays = compute()
            self.save(key, arrays)
        # In C order either way, since sums over other layouts round differently.
        return {name: np.asarray(arrays[name], order="C") for name in (arrays if names is None else names)}

    def keys(self, prefix: str = "") -> list[str]:
        """The saved keys that start with `prefix`, sorted."""
        keys: Iterable[str] = self._memory
        if self.root is not None:
            paths = (self.root / prefix.rpartition("/")[0]).rglob("[!.]*.h5")
            keys = (path.relative_to(self.root).as_posix().removesuffix(".h5") for path in paths)
        return sorted(key for key in keys if key.startswith(prefix))

    def remove(self, key: str) -> None:
        if self.root is None:
            self._memory.pop(key, None)
            return
        with writing(self._path(key)):
            self._path(key).unlink(missing_ok=True)

    def within(self, folder: str) -> "Store":
        """A store of its own, which can be cleared on its own."""
        return Store(self.root and self.root / folder)

    def clear(self) -> None:
        self._memory.clear()
        if self.root is not None:
            shutil.rmtree(self.root, ignore_errors=True)

    def _path(self, key: str) -> Path:
        assert self.root is not None
        return self.root / f"{key}.h5"


def _copy(arrays: Arrays, names: Iterable[str]) -> Arrays:
    return {name: np.array(arrays[name], order="C") for name in names}
