"""A real SLURM of one node, on loopback, with its own configuration, key and ports."""

import getpass
import os
import socket
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from tests.runtime.launching import run, wait_for

_CONFIGURATION = """\
ClusterName=pmeos
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={controller_port}
SlurmdPort={node_port}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser={user}
SlurmdUser={user}
# A requeued job waits until its credential has expired, by default for two minutes.
AuthInfo=socket={folder}/munge.socket,cred_expire=5
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
# The node claims more processors than the machine may have.
SlurmdParameters=config_overrides
NodeName={host} NodeAddr=127.0.0.1 CPUs=16 RealMemory=64000
PartitionName=main Nodes={host} Default=YES
"""


@pytest.fixture(scope="session")
def slurm():
    # Not under pytest's own folder: munged wants a short path that everyone may enter.
    with tempfile.TemporaryDirectory(prefix="slurm-") as name, ExitStack() as stack:
        folder = Path(name)
        folder.chmod(0o755)
        controller_port, node_port = _free_ports()
        (folder / "slurm.conf").write_text(
            _CONFIGURATION.format(
                host=socket.gethostname().partition(".")[0],
                user=getpass.getuser(),
                folder=folder,
                controller_port=controller_port,
                node_port=node_port,
            )
        )
        patch = stack.enter_context(pytest.MonkeyPatch.context())
        patch.setenv("SLURM_CONF", str(folder / "slurm.conf"))
        patch.setenv("PATH", os.environ["PATH"] + ":/usr/sbin")

        run("mungekey", f"--keyfile={folder}/munge.key-file")
        files = [
            f"--{kind}={folder}/munge.{kind}" for kind in ("socket", "key-file", "pid-file", "seed-file")
        ]
        stack.enter_context(_daemon(folder, "munged", "--foreground", *files))
        wait_for((folder / "munge.socket").exists, 20)
        stack.enter_context(_daemon(folder, "slurmctld", "-D"))
        stack.enter_context(_daemon(folder, "slurmd", "-D"))
        wait_for(lambda: "idle" in run("sinfo", "--noheader", "--format=%T").split(), 60)
        yield
        run("scancel", "--partition=main")
        wait_for(lambda: not run("squeue", "--noheader"), 60)


def _free_ports():
    with socket.create_server(("127.0.0.1", 0)) as first, socket.create_server(("127.0.0.1", 0)) as second:
        return first.getsockname()[1], second.getsockname()[1]


@contextmanager
def _daemon(folder, *command):
    log = folder / f"{command[0]}.log"
    with log.open("w") as file, subprocess.Popen(command, stdout=file, stderr=subprocess.STDOUT) as process:
        try:
            yield
        except BaseException:
            print(log.read_text())
            raise
        finally:
            process.terminate()
