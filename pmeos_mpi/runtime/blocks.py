"""A long stage as many tasks that each save their own work, so that it can stop between any two."""

import time
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, NamedTuple

from pmeos_mpi.errors import InputError, Stopped, raise_any
from pmeos_mpi.runtime.pool import Pool, T
from pmeos_mpi.runtime.progress import Bar
from pmeos_mpi.runtime.signals import stop_requested

# Ranks wait for each other after a round, so rounds of quick tasks grow, up to these limits.
_ROUND_SECONDS = 1.0
_MOST_TASKS_A_WORKER = 16
_STOPPED = "stopped by a signal. The work so far is saved: the same command resumes it."


class _Refused(NamedTuple):
    problems: tuple[str, ...]


def stop_if_asked(pool: Pool, save: Callable[[], None] = lambda: None) -> None:
    """If any rank has been signalled, all of them save and stop."""
    if pool.agree(stop_requested()):
        save()
        raise Stopped(_STOPPED)


def map_blocks(
    pool: Pool,
    fn: Callable[[Any], T],
    tasks: Iterable[Any],
    bar: Bar | None = None,
    sizes: Sequence[float] | None = None,
) -> list[T]:
    """`pool.map` in rounds. Each task moves `bar` by its size (default 1). A signal on any rank stops all."""
    tasks = list(tasks)
    results: list[Any] = []
    each = 1
    while len(results) < len(tasks):
        stop_if_asked(pool)
        start = time.monotonic()
        results += pool.map(partial(_attempt, fn), tasks[len(results) : len(results) + each * pool.workers])
        slow = pool.agree(time.monotonic() - start > _ROUND_SECONDS)
        each = max(each // 2, 1) if slow else min(2 * each, _MOST_TASKS_A_WORKER)
        if bar is not None:
            bar.update(len(results) if sizes is None else sum(sizes[: len(results)]))
    raise_any([problem for result in results if isinstance(result, _Refused) for problem in result.problems])
    return results


def _attempt(fn: Callable[[Any], T], task: Any) -> T | _Refused:
    stop_if_asked(Pool())  # alone, since the ranks are at different tasks
    try:
        return fn(task)
    except InputError as error:
        return _Refused(error.args)
