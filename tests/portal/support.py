"""Real `cxr` processes for tests."""

import os
import re
import signal
import subprocess
import sys
import urllib.request
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import psutil
from django.conf import settings
from django.db import connections
from django.db.utils import ConnectionHandler
from django.test import override_settings

from portal import environment
from tests.support import free_port, wait_until

PASSWORD = "a-password-for-tests"
ROOT = Path(__file__).parents[2]
CXR = str(Path(sys.executable).with_name("cxr"))


@dataclass
class Process:
    popen: subprocess.Popen
    log: Path
    url: str = ""

    @property
    def output(self):
        return self.log.read_text()

    @property
    def password(self):
        """The administrator's, as a first start prints it."""
        return re.search(r"Password: (\S+)", self.output)[1]

    def stop(self):
        """Ctrl-C, as a terminal sends it."""
        if self.popen.poll() is None:
            os.killpg(self.popen.pid, signal.SIGINT)
        return self.popen.wait(120)

    def kill(self):
        with suppress(ProcessLookupError):
            os.killpg(self.popen.pid, signal.SIGKILL)
        self.popen.wait()


class Installation:
    def __init__(self, home, **env):
        self.home = home
        home.mkdir(parents=True, exist_ok=True)
        self.env = {**os.environ, "CXR_HOME": str(home), "PYTHONPATH": str(ROOT)}
        self.env |= {"OMP_NUM_THREADS": "1", "AWS_EC2_METADATA_DISABLED": "true", **env}
        self.env.pop("DJANGO_ALLOW_ASYNC_UNSAFE", None)
        self.processes = []

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        for process in self.processes:
            process.kill()
            print(process.popen.args, process.output, sep="\n")

    def start(self, *arguments, through=()):
        log = self.home / f"process-{len(self.processes)}.log"
        with log.open("w") as file:
            popen = subprocess.Popen(
                [*through, CXR, *map(str, arguments)],
                env=self.env,
                stdin=subprocess.DEVNULL,
                stdout=file,
                stderr=file,
                start_new_session=True,
            )
        self.processes.append(Process(popen, log))
        return self.processes[-1]

    def serve(self, *arguments, through=()):
        """`cxr serve`, once it is ready. Pass "--no-demo" unless the test is about the demo."""
        port = free_port()
        server = self.start("serve", "--port", port, *arguments, through=through)
        server.url = f"http://127.0.0.1:{port}"

        def ready():
            assert server.popen.poll() is None, server.output
            with suppress(OSError):
                return urllib.request.urlopen(f"{server.url}/healthz", timeout=30).status == 200

        wait_until(ready, 240)
        return server

    def start_worker(self, *arguments):
        worker = self.start("worker", *arguments)

        def ready():
            assert worker.popen.poll() is None, worker.output
            return "Taking jobs" in worker.output

        wait_until(ready, 240)
        return worker

    @contextmanager
    def joined(self):
        """Point this thread's Django at the installation's database, broker and storage."""
        database = environment.database(self.env.get("DATABASE_URL", ""), self.home / "db.sqlite3")
        files = environment.storage(self.env.get("CXR_STORAGE_URL", ""), self.home / "files")
        broker = self.env.get("CELERY_BROKER_URL", f"sqla+sqlite:///{self.home}/broker.sqlite3")
        own = connections["default"]
        connections["default"] = ConnectionHandler({"default": database})["default"]
        try:
            with (
                mock.patch.dict(os.environ, CELERY_BROKER_URL=broker),
                override_settings(STORAGES={**settings.STORAGES, "default": files}),
            ):
                yield
        finally:
            connections["default"].close()
            connections["default"] = own

    def admin(self, *arguments, check=True):
        done = subprocess.run(
            [CXR, "admin", *map(str, arguments)], env=self.env, capture_output=True, text=True
        )
        assert not (check and done.returncode), done.stdout + done.stderr
        return done


def is_gone(pid):
    """A zombie counts: in a container there may be no init to collect it."""
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def sign_in(page, username, password=PASSWORD):
    page.goto("/sign-in")
    page.get_by_label("Username").fill(username)
    page.get_by_label("Password").fill(password)
    page.get_by_role("button", name="Sign in").click()
    page.wait_for_url(lambda url: "/sign-in" not in url)
