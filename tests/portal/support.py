"""Real `cxr` processes for tests."""

import os
import re
import signal
import subprocess
import sys
import urllib.request
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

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
        self.env = {**os.environ, "CXR_HOME": str(home), "PYTHONPATH": str(ROOT), **env}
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

    def admin(self, *arguments, check=True):
        done = subprocess.run(
            [CXR, "admin", *map(str, arguments)], env=self.env, capture_output=True, text=True
        )
        assert not (check and done.returncode), done.stdout + done.stderr
        return done


def sign_in(page, username, password=PASSWORD):
    page.goto("/sign-in")
    page.get_by_label("Username").fill(username)
    page.get_by_label("Password").fill(password)
    page.get_by_role("button", name="Sign in").click()
    page.wait_for_url(lambda url: "/sign-in" not in url)
