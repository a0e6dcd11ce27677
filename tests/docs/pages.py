"""The manual's pages, and the samples in them."""

import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
FENCE = re.compile(r"^ *```(\w*)\n(.*?)^ *```", re.S | re.M)


@dataclass
class Block:
    place: str
    language: str
    text: str

    def commands(self):
        """Each whole shell command, with `./run` spelled as the `cxr` command that it runs."""
        text = self.text.replace("\\\n", "")
        if self.language == "console":
            text = "\n".join(re.findall(r"^\$ (.*)", text, re.M))
        command = ""
        for line in text.splitlines():
            command += re.sub(r"(^| +)#.*", "", line) + "\n"
            if subprocess.run(["bash", "-nc", command], capture_output=True).returncode == 0:
                if command.strip():
                    yield as_cxr(command.strip())
                command = ""
        assert not command, f"{self.place} is not valid shell"


def as_cxr(command):
    return "cxr serve" if command == "./run" else re.sub(r"^\./run (?!test)", "cxr ", command)


def blocks(*languages):
    """The fenced blocks in these languages, or all of them."""
    found = []
    for page in PAGES:
        text = page.read_text()
        for fence in FENCE.finditer(text):
            line = text.count("\n", 0, fence.start()) + 1
            if fence[1] in languages or not languages:
                found.append(Block(f"{page.name}:{line}", fence[1], fence[2]))
    return found


def prose(page):
    return FENCE.sub("", page.read_text())
