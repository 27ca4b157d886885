"""Prefixes that run a command on a real file system that is full, closed to it, or without locks."""

import os
import shutil
import subprocess

import pytest

# The mount is private to the command, so what it leaves there is copied back.
_SMALL_DISK = """
folder=$1 room=$2; shift 2
cp -a "$folder" "$folder.copy"
mount -t tmpfs -o size=1g tmpfs "$folder"
cp -a "$folder.copy/." "$folder"
mount -o "remount,size=$(($(df -k --output=used "$folder" | tail -1) + room))k" "$folder"
"$@" && status=0 || status=$?
rm -r "$folder.copy"; cp -a "$folder" "$folder.copy"
umount --lazy "$folder"
find "$folder" -mindepth 1 -delete; cp -a "$folder.copy/." "$folder"; rm -r "$folder.copy"
exit "$status"
"""


def with_room(folder, kilobytes):
    return [
        *_usable("unshare", "--map-root-user", "--mount"),
        "sh",
        "-ec",
        _SMALL_DISK,
        "sh",
        folder,
        kilobytes,
    ]


def bound_by_permissions():
    """Root gives up its right to write anywhere."""
    return (
        [] if os.geteuid() else _usable("setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override")
    )


def without_locks():
    """Every flock fails, in C libraries too, as on NFS with no lock daemon."""
    options = ["--follow-forks", "--seccomp-bpf", "--quiet=all", "--output=/dev/null"]
    return _usable("strace", *options, "--trace=flock", "--inject=flock:error=ENOLCK")


def _usable(*prefix):
    if not shutil.which(prefix[0]) or subprocess.run([*prefix, "true"], capture_output=True).returncode:
        pytest.skip(f"needs {prefix[0]}, and the right to use it")
    return list(prefix)
