"""Cheap job functions that real workers import."""

import os
import resource
import signal
import subprocess
import time
from pathlib import Path

from cxrcore.errors import CxrError
from cxrcore.progress import Progress
from portal import storage
from portal.accounts.trail import record


def note(run, text="noted"):
    with run.finish():
        record(run.job.project, None, text, run.job.pk)


def wait_for(run, gate):
    """Stands for a long fold: it has a helper process, and ends when the gate's file appears."""
    helper = subprocess.Popen(["sleep", "600"])
    run.log(f"pids {os.getpid()} {helper.pid} on GPU [{os.environ['CUDA_VISIBLE_DEVICES']}]")
    while not Path(gate).exists():
        run.progress(Progress("Waiting", 1, 2))
        time.sleep(0.05)
    note(run)


def hang(run):
    """Never reports progress, so only its supervisor can stop it."""
    run.log(f"pids {os.getpid()} {subprocess.Popen(['sleep', '600']).pid} on GPU []")
    time.sleep(600)


def refuse(run):
    raise CxrError("The folder holds no images.")


def crash_in_commit(run):
    with run.finish():
        record(run.job.project, None, "noted", run.job.pk)
        raise ValueError("a bug")


def exhaust_memory(run):
    resource.setrlimit(resource.RLIMIT_AS, (2**32, 2**32))
    bytearray(2**33)


def die_in_commit(run, number=signal.SIGKILL):
    """SIGKILL is how the kernel ends a process when memory runs out."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    print("last words", flush=True)
    with run.finish():
        record(run.job.project, None, "noted", run.job.pk)
        os.kill(os.getpid(), number)


def fill_disk(run):
    Path("/dev/full").write_bytes(b"weights")


def outgrow_disk_while_storing(run):
    resource.setrlimit(resource.RLIMIT_FSIZE, (2**24, 2**24))
    storage.put("results/weights", bytes(2**25))
