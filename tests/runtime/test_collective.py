"""`make test-cluster` runs these again, with parallel h5py."""

import re
from itertools import pairwise

import h5py
import numpy as np
import pytest

from tests.runtime.disks import with_room, without_locks
from tests.runtime.launching import datasets, mpiexec, program, run


@pytest.mark.parametrize(
    ("ranks", "edges"),
    [(1, [0, 4, 9]), (2, [0, 4, 5, 9]), (3, [0, 1]), (3, [0, 3, 3, 7, 8]), (2, [0])],
    ids=["one rank", "uneven", "more ranks than rows", "an empty block", "no rows"],
)
def test_the_file_is_the_same_however_it_is_shared(tmp_path, ranks, edges):
    output = run(*mpiexec(ranks), *program("write_rows", tmp_path / "out.h5", *edges))
    _assert_written(tmp_path / "out.h5", edges[-1])
    writers = ranks if h5py.get_config().mpi else 1
    assert sorted(re.findall(r"rank .*", output)) == sorted(
        f"rank {i % writers} loads {start}:{stop}" for i, (start, stop) in enumerate(pairwise(edges))
    )


def test_a_colon_in_the_path(tmp_path):
    run(*mpiexec(2), *program("write_rows", tmp_path / "12:30/out.h5", 0, 2, 4))
    _assert_written(tmp_path / "12:30/out.h5", 4)


def test_without_locks(tmp_path):
    run(*without_locks(), *mpiexec(2), *program("write_rows", tmp_path / "out.h5", 0, 2, 4))
    _assert_written(tmp_path / "out.h5", 4)


@pytest.mark.parametrize("kilobytes", [4, 200], ids=["in the layout", "in the rows"])
def test_a_full_disk_leaves_the_earlier_file(tmp_path, kilobytes):
    path = tmp_path / "out.h5"
    run(*program("write_rows", path, 0, 3))
    output = run(
        *with_room(tmp_path, kilobytes), *mpiexec(2), *program("write_rows", path, 0, 900, 1800), status=1
    )
    assert output.count(f"cannot write {path}: ") == 1
    assert "No space left on device" in output
    assert "Traceback" not in output
    _assert_written(path, 3)


def _assert_written(path, rows):
    assert list(path.parent.iterdir()) == [path]
    found = datasets(path)
    assert found.keys() == {"a/grid", "a/rows", "labels", "names"}
    np.testing.assert_array_equal(
        found["a/rows"], np.add.outer(np.arange(rows), np.arange(500) / 2).astype("f4"), strict=True
    )
    assert found["names"].tolist() == [b"%d" % row for row in range(rows)]
    assert found["a/grid"].tolist() == [0, 1, 2]
    assert found["labels"][0].decode() == "α"
    with h5py.File(path) as file:
        assert [dict(file[name].attrs) for name in ("/", "a/rows", "empty")] == [
            {"job": "text"},
            {"unit": "km"},
            {"count": 2},
        ]
