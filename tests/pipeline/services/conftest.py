"""A real Podman and a real one-node Slurm, each the tests' own: set up in scratch folders and stopped at the end."""

import os
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[3]
BASE = "localhost/stainwise-test-base:1"

CONTAINERS_CONF = """
[containers]
default_ulimits = ["nofile=4096:4096", "nproc=4096:4096"]
netns = "host"
[engine]
runtime = "runc"
cgroup_manager = "cgroupfs"
events_logger = "file"
"""
STORAGE_CONF = """
[storage]
driver = "overlay"
graphroot = "{cache}/images"
runroot = "/run/stainwise-tests"
"""
SLURM_CONF = """
ClusterName=tests
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
JobAcctGatherType=jobacct_gather/linux
JobAcctGatherFrequency=task=1
JobAcctGatherParams=OverMemoryKill
KillWait=2
ReturnToService=2
NodeName=node NodeHostname={host} NodeAddr=127.0.0.1 CPUs=2 RealMemory=16000
PartitionName=tests Nodes=node Default=YES State=UP
"""


@contextmanager
def daemon(command, environment, log):
    with log.open("w") as output:
        process = subprocess.Popen(command, env=environment, stdout=output, stderr=subprocess.STDOUT)
    try:
        yield
    finally:
        process.terminate()
        try:
            process.wait(20)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()


def wait_until(ready, logs, seconds=90):
    deadline = time.monotonic() + seconds
    while not ready():
        assert time.monotonic() < deadline, "\n".join(log.read_text() for log in logs.glob("*.log"))
        time.sleep(0.2)


def output_of(command, environment, timeout=120):
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=timeout)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def import_base(folder, environment):
    """A slim Debian made with no registry, which trusts the certificates that this machine trusts."""
    if subprocess.run(["podman", "image", "exists", BASE], env=environment).returncode == 0:
        return
    certificates = os.environ.get("SSL_CERT_FILE", "/etc/ssl/certs/ca-certificates.crt")
    slim = [f"--dpkgopt=path-exclude=/usr/share/{kind}/*" for kind in ("doc", "info", "locale", "man")]
    hooks = [
        f"--customize-hook=upload {certificates} /etc/pip.crt",
        """--customize-hook=printf '[global]\\ncert = /etc/pip.crt\\ntimeout = 180\\n' > "$1/etc/pip.conf" """,
    ]
    archive = folder / "base.tar"
    output_of(["mmdebstrap", "--variant=minbase", *slim, *hooks, "bookworm", archive], environment, 900)
    output_of(["podman", "import", archive, BASE], environment, 600)
    archive.unlink()


@contextmanager
def podman_service(cache):
    with tempfile.TemporaryDirectory(prefix="podman-") as name:  # short, since it holds a socket
        folder = Path(name)
        (folder / "containers.conf").write_text(CONTAINERS_CONF)
        (folder / "storage.conf").write_text(STORAGE_CONF.format(cache=cache))
        settings = {
            "CONTAINERS_CONF": f"{folder}/containers.conf",
            "CONTAINERS_STORAGE_CONF": f"{folder}/storage.conf",
            "DOCKER_HOST": f"unix://{folder}/api.socket",
        }
        environment = os.environ | settings
        import_base(folder, environment)
        with daemon(
            ["podman", "system", "service", "--time=0", settings["DOCKER_HOST"]], environment, folder / "api.log"
        ):
            wait_until((folder / "api.socket").exists, folder)
            try:
                yield settings
            finally:
                output_of(["podman", "rm", "--all", "--force", "--time=0"], environment)


@pytest.fixture(scope="session")
def engine(require, cache):
    """The environment in which `podman` and `docker` reach the tests' own image store."""
    require("podman", "runc", "docker", "mmdebstrap", root=True)
    with podman_service(cache) as settings:
        yield settings


@pytest.fixture(scope="session")
def images(engine):
    """Builds and smoke-tests every image from this checkout, and gives each one's size in MB."""
    command = [sys.executable, ROOT / "containers/build.py", "--base", BASE, "--network", "host", "--prune"]
    lines = output_of(command, os.environ | engine, timeout=2400).splitlines()
    return {name: int(size) for name, size, _ in map(str.split, lines)}


def free_ports(count):
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


@pytest.fixture
def slurm(require):
    """The environment in which `sbatch` reaches a cluster that kills jobs for memory."""
    require("munged", "slurmctld", "slurmd", "sbatch", root=True)
    with tempfile.TemporaryDirectory(prefix="slurm-") as name, ExitStack() as stack:
        folder = Path(name)
        for part in ("state", "spool"):
            (folder / part).mkdir()
        host = socket.gethostname().partition(".")[0]
        (folder / "slurm.conf").write_text(SLURM_CONF.format(folder=folder, host=host, ports=free_ports(2)))
        (folder / "munge.key").write_bytes(os.urandom(128))
        (folder / "munge.key").chmod(0o600)
        settings = {"SLURM_CONF": f"{folder}/slurm.conf"}
        environment = os.environ | settings

        def start(*command):
            stack.enter_context(daemon(command, environment, folder / f"{command[0]}.log"))

        def says(*command):
            return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=60).stdout.strip()

        files = [f"--{kind}-file={folder}/munge.{kind}" for kind in ("key", "pid", "seed")]
        start("munged", "--foreground", "--force", f"--socket={folder}/munge.socket", *files)
        wait_until((folder / "munge.socket").exists, folder)
        start("slurmctld", "-D")
        start("slurmd", "-D", "-N", "node")
        wait_until(lambda: says("sinfo", "--noheader", "--format=%T") == "idle", folder)
        try:
            yield settings
        finally:
            says("scancel", "--partition=tests")
            wait_until(lambda: not says("squeue", "--noheader"), folder)
