import numpy as np

from pmeos_mpi.cache import cached_array


def test_an_array_is_made_once_and_again_if_its_file_is_damaged(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    assert cached_array("a", lambda: np.ones(100))[0] == 1
    assert cached_array("a", lambda: np.zeros(100))[0] == 1
    (path,) = (tmp_path / "cache").iterdir()
    for size in (500, 0):
        path.write_bytes(path.read_bytes()[:size])
        assert cached_array("a", lambda size=size: np.full(100, size))[-1] == size


def test_a_cache_that_cannot_be_written_costs_only_time(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "file"))
    assert cached_array("a", lambda: np.ones(3)).tolist() == [1, 1, 1]
