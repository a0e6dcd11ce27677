"""What `pip install` gets: every file that the packages need, and every library."""

import ast
import re
import sys
import tomllib
import zipfile
from importlib.metadata import packages_distributions
from pathlib import Path

from hatchling.builders.wheel import WheelBuilder

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
PACKAGES = [
    ROOT / "cxrcore",
    ROOT / "portal",
    *ROOT.glob("plugins/cxr_*"),
    *ROOT.glob("fixtures/cxr_*"),
]
# Dependencies that no module imports, and what needs each.
INDIRECT = {
    "django-storages": "the S3 backend, named in the settings",
    "onnx": "torch.onnx.export",
    "plotly": "the pages, for its plotly.min.js",
    "psycopg2-binary": "Django's PostgreSQL backend",
    "pyjpegls": "pydicom, for JPEG-LS",
    "pylibjpeg": "pydicom, for JPEG and JPEG 2000",
    "whitenoise": "the middleware, named in the settings",
}


def name_of(requirement):
    return re.match(r"[\w-]+", requirement)[0].lower().replace("_", "-")


def imported_by(file):
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module.partition(".")[0]


def test_the_wheel_holds_every_template_style_script_and_config(tmp_path):
    [wheel] = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    packed = {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name}
    files = {
        file.relative_to(package.parent).as_posix()
        for package in PACKAGES
        for file in package.rglob("*")
        if file.is_file() and file.suffix != ".pyc" and not file.name.startswith(".")
    }
    assert {".html", ".css", ".js", ".svg", ".yaml"} <= {Path(name).suffix for name in files}
    assert packed == files


def test_the_dependencies_are_the_libraries_in_use():
    modules = {m for folder in PACKAGES for f in folder.rglob("*.py") for m in imported_by(f)}
    modules -= {*sys.stdlib_module_names, *(package.name for package in PACKAGES)}
    homes = packages_distributions()
    used = {name_of(homes[module][0]) for module in modules} | INDIRECT.keys()
    assert used == set(map(name_of, PROJECT["dependencies"]))


def test_every_dependency_is_pinned():
    pinned = re.findall(r"^([\w-]+)==", (ROOT / "requirements.txt").read_text(), re.M)
    wanted = PROJECT["dependencies"] + PROJECT["optional-dependencies"]["dev"]
    assert set(map(name_of, wanted)) <= set(pinned)
