"""Signals become a flag, which long stages poll where they can save their work."""

import os
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

_received: dict[int, float] = {}  # when each signal first came


def stop_requested() -> bool:
    """Whether this process has been signalled. Ranks must `pool.agree` on it before they act."""
    return bool(_received)


def terminated_at() -> float:
    """When SIGTERM came, by `time.monotonic`; infinity if it has not."""
    return _received.get(signal.SIGTERM, float("inf"))


@contextmanager
def catching_signals() -> Iterator[None]:
    """Within this block SIGUSR1, SIGTERM and Ctrl-C only request a stop. A second Ctrl-C exits at once."""
    if threading.current_thread() is not threading.main_thread() or signal.getsignal(signal.SIGUSR1) is _note:
        yield
        return
    previous = {
        number: signal.signal(number, _note) for number in (signal.SIGUSR1, signal.SIGTERM, signal.SIGINT)
    }
    try:
        yield
    finally:
        for number, handler in previous.items():
            # None stands for a handler set outside Python, which cannot be put back.
            signal.signal(number, signal.SIG_DFL if handler is None else handler)
        _received.clear()


@contextmanager
def terminable() -> Iterator[None]:
    """Let SIGTERM end the process in a block that has nothing to save and may wait on a dead rank."""
    if (
        threading.current_thread() is not threading.main_thread()
        or signal.getsignal(signal.SIGTERM) is not _note
    ):
        yield
        return
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, _note)


def _note(number: int, _frame: object) -> None:
    if number == signal.SIGINT and number in _received:
        os._exit(128 + number)
    _received.setdefault(number, time.monotonic())
