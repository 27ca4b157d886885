import signal
import sys
import time
from dataclasses import dataclass

import h5py
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

from pmeos_mpi.errors import RunError
from pmeos_mpi.runtime.atomic import atomic_path, remove_abandoned
from pmeos_mpi.runtime.store import Store, digest
from tests.runtime.launching import Launch, program, rounds, run

ARRAYS = {"chain": np.arange(24.0).reshape(2, 3, 4), "step": np.array(7), "names": np.array([b"a", b"bc"])}
_dtypes = st.sampled_from(["f8", "f4", "i8", "u4", "?", "S3"])
_arrays = hnp.arrays(_dtypes, hnp.array_shapes(min_dims=0, min_side=0))


def _same(found, expected):
    return digest(found) == digest(expected)


@given(st.dictionaries(st.sampled_from(["a", "b/c", "b/d"]), _arrays), st.booleans())
def test_arrays_come_back_as_saved(tmp_path_factory, arrays, on_disk):
    store = Store(tmp_path_factory.mktemp("store") if on_disk else None)
    store.save("stage/key", arrays)
    loaded = store.load("stage/key")
    assert loaded.keys() == arrays.keys()
    for name in arrays:
        np.testing.assert_array_equal(loaded[name], arrays[name], strict=True)


@pytest.mark.parametrize("on_disk", [True, False])
def test_keys_are_listed_computed_once_and_removed(tmp_path, on_disk):
    store = Store(tmp_path if on_disk else None)
    for key in ("a/2", "a/1", "ab/1"):
        assert _same(store.cached(key, lambda: ARRAYS), ARRAYS)
    assert store.cached("a/1", pytest.fail, names=["step"]) == {"step": 7}
    assert store.keys("a/") == ["a/1", "a/2"]
    store.remove("a/1")
    assert store.load("a/1") is None
    assert store.keys() == ["a/2", "ab/1"]


def test_an_entry_is_plain_hdf5(tmp_path):
    Store(tmp_path).save("key", ARRAYS)
    with h5py.File(tmp_path / "key.h5") as file:
        np.testing.assert_array_equal(file["chain"], ARRAYS["chain"])


def test_no_damage_gives_other_numbers(tmp_path):
    store, path = Store(tmp_path), tmp_path / "key.h5"
    store.save("key", ARRAYS)
    whole = path.read_bytes()
    noticed = 0
    for position in range(0, len(whole), 5):
        path.write_bytes(whole[:position])
        assert store.load("key") is None
        damaged = bytearray(whole)
        damaged[position] ^= 1 << position % 8
        path.write_bytes(damaged)
        loaded = store.load("key")
        assert loaded is None or _same(loaded, ARRAYS)  # Some bytes are padding.
        noticed += loaded is None
    assert noticed > 100


def test_damaged_work_is_redone_with_a_warning(tmp_path, caplog):
    (tmp_path / "key.h5").write_text("not HDF5")
    assert _same(Store(tmp_path).cached("key", lambda: ARRAYS), ARRAYS)
    assert "key.h5 is damaged" in caplog.text
    assert _same(Store(tmp_path).load("key"), ARRAYS)


@pytest.mark.parametrize("seed", rounds(2))
def test_a_kill_while_saving_leaves_a_whole_entry(tmp_path, seed):
    with Launch(*program("save_for_ever", tmp_path)) as launch:
        launch.until((tmp_path / "state.h5").exists)
        time.sleep(np.random.default_rng(seed).uniform(0, 0.05))
        launch.send(signal.SIGKILL, [launch.pid])
    assert len(set(Store(tmp_path).load("state")["count"])) == 1
    remove_abandoned(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["state.h5"]


def test_a_failed_write_keeps_the_earlier_file(tmp_path):
    path = tmp_path / "summary.json"
    path.write_text("earlier")
    with pytest.raises(RunError, match=r"summary\.json: Disk quota exceeded"), atomic_path(path) as temporary:
        temporary.write_text("lat")
        raise OSError(122, "")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_a_file_still_being_written_is_not_cleared_away(tmp_path):
    with atomic_path(tmp_path / "file") as temporary:
        temporary.write_text("text")
        remove_abandoned(tmp_path)
    assert (tmp_path / "file").read_text() == "text"


def test_a_digest_ignores_spelling_and_process():
    assert digest({"a": 1, "b": [2.0]}) == digest({"b": (np.int32(2),), "a": 1.0})
    assert digest(np.eye(3)[:, :2]) == digest(np.asfortranarray(np.eye(3)[:, :2]))
    script = "from pmeos_mpi.runtime.store import digest; print(digest({'a': 0.1, 'b': 'c'}))"
    assert run(sys.executable, "-c", script).strip() == digest({"a": 0.1, "b": "c"})


def test_a_digest_tells_different_inputs_apart():
    @dataclass
    class Settings:
        seed: int

    values = [None, "", "1", 1, 1 + 1e-15, [1], [[1]], {"1": 1}, {1: 1}, b"1", Settings(1), Settings(2)]
    values += [np.zeros(2), np.zeros((2, 1)), np.zeros(2, int), np.zeros(4, "f4"), ["a", "b"], ["ab"]]
    assert len({digest(value) for value in values}) == len(values)
    with pytest.raises(TypeError):
        digest(object())
