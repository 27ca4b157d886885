"""The ways in which a command can end early, each with its exit status."""

from collections.abc import Iterator
from contextlib import contextmanager


class PmeosError(Exception):
    """An outcome that is reported as one message, without a traceback."""

    exit_status = 1


class RunError(PmeosError):
    """Good input that could not be taken to a result: a full disk, a chain that does not converge."""


class InputError(PmeosError):
    """Bad input. Each argument is one problem, and names its file, place and cause."""

    exit_status = 2

    def __str__(self) -> str:
        return "\n".join(self.args)


class Stopped(PmeosError):
    """A signal arrived and the work so far is saved."""

    exit_status = 75


@contextmanager
def gathering(problems: list[str]) -> Iterator[None]:
    """Go on past bad input, so that one message can list all of it."""
    try:
        yield
    except InputError as error:
        problems += error.args


def raise_any(problems: list[str]) -> None:
    if problems:
        raise InputError(*dict.fromkeys(problems))
