"""Types the manual's commands as a reader would, with stand-ins for what a test cannot have."""

import os
import re
import subprocess
import sys
from pathlib import Path

from tests.portal.support import PASSWORD
from tests.support import free_port, wait_until

ADDRESS = re.compile(r"(?:://(?:[^@/\s]*@)?|(?<=\w)@|--host )([^/\s\"']+)")


class Terminal:
    """One shell. A server that it starts runs on, as if in another tab."""

    def __init__(self, installation, cxr, stand_ins):
        self.installation, self.cxr = installation, cxr
        self.stand_ins = stand_ins  # a pattern in the manual, and what is typed in its place
        settings = installation.home / ".curlrc"
        settings.write_text("fail-with-body\nno-progress-meter\nnoproxy = *\n")
        installation.env["CURL_HOME"] = str(installation.home)
        installation.env["PATH"] = f"{Path(sys.executable).parent}:{os.environ['PATH']}"

    def type(self, command):
        """What the command prints. It must succeed."""
        rest = command
        for pattern, stand_in in self.stand_ins.items():
            rest, command = re.sub(pattern, "", rest), re.sub(pattern, stand_in, command)
        assert not ADDRESS.findall(rest), f"Give the address in `{command}` a stand-in"

        if not re.match(r"cxr (?!admin)", command):
            return self._shell(command)
        name, *arguments = self._shell(f"printf '%s\\n' {command}").splitlines()[1:]
        if name == "serve":
            server = self.installation.serve(*arguments, "--no-demo")
            self.stand_ins[r"http://127\.0\.0\.1:8000"] = server.url
        elif name == "worker":
            self.installation.start_worker(*arguments)
        elif name == "listen":
            self._listen(arguments)
        else:
            quick = ["--preset=smoke", "--folds=2"] if name == "train" else []
            done = self.cxr(name, *quick, *arguments)
            assert done.exit_code == 0, f"{command}\n{done.stderr}"
            return done.stdout
        return ""

    def _listen(self, arguments):
        listener = self.installation.start("listen", *arguments, "--port", free_port())
        wait_until(lambda: "Listening" in listener.output or listener.popen.poll() is not None)
        assert listener.popen.poll() is None, listener.output

    def _shell(self, command):
        """Its variables and its folder carry over to the next command."""
        state = self.installation.home / "variables"
        done = subprocess.run(
            ["bash", "-aeo", "pipefail", "-c", f'{command}\nenv -0 >"$0"', state],
            env=self.installation.env,
            input=f"{PASSWORD}\n" * 2,
            start_new_session=True,  # or a password would be asked of the real terminal
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, f"{command}\n{done.stdout}{done.stderr}"
        env = dict(line.split("=", 1) for line in state.read_text().split("\0") if line)
        if key := re.search(r"^cxrc_\w+$", done.stdout, re.M):
            env["KEY"] = key[0]  # the reader copies the key that they are shown
        self.installation.env = env
        os.chdir(env["PWD"])
        return done.stdout
