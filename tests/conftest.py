"""Synthetic data and trained models, made once and shared by every test process."""

import os
import shutil
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from filelock import FileLock
from hypothesis import HealthCheck, settings

settings.register_profile(
    "quick",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=30,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("quick")


def pytest_collection_modifyitems(items):
    """The portal has the longest tests. Started first, none is left to run alone at the end."""
    items.sort(key=lambda item: not item.nodeid.startswith("tests/portal/"))


@pytest.fixture(scope="session")
def shared_folder(tmp_path_factory):
    base = tmp_path_factory.getbasetemp()
    return base.parent if "PYTEST_XDIST_WORKER" in os.environ else base


@pytest.fixture(scope="session", autouse=True)
def _private_cache(shared_folder):
    os.environ["CXR_CACHE"] = str(shared_folder / "cache")


@pytest.fixture(scope="session")
def once(shared_folder):
    """`once(name, make)` is a folder that `make` has filled, in this process or another."""

    def get(name, make):
        folder, done = shared_folder / name, shared_folder / f"{name}.done"
        with FileLock(shared_folder / f"{name}.lock"):
            if not done.exists():
                shutil.rmtree(folder, ignore_errors=True)
                make(folder)
                done.touch()
        return folder

    return get


@pytest.fixture(scope="session")
def phantoms(once):
    from cxr_phantoms import write_phantoms

    return once("phantoms", lambda folder: write_phantoms(folder, 60))


@pytest.fixture(scope="session")
def boxed_phantoms(once):
    from cxr_phantoms import write_phantoms

    return once("boxed-phantoms", lambda folder: write_phantoms(folder, 60, boxes=True))


def _smoke_run(data, model, out):
    from cxrcore.datasets import read_dataset
    from cxrcore.registry import get_plugin
    from cxrcore.studies.plan import plan_study
    from cxrcore.studies.run import run_study

    run_study(plan_study(read_dataset(data), get_plugin(model).recipe("smoke", folds=2)), out)


@pytest.fixture(scope="session")
def classifier_run(once, phantoms):
    return once("classifier-run", lambda out: _smoke_run(phantoms, "darkcovidnet-modified", out))


@pytest.fixture(scope="session")
def detector_run(once, boxed_phantoms):
    return once("detector-run", lambda out: _smoke_run(boxed_phantoms, "timm-detector", out))


@pytest.fixture
def cxr(capsys, monkeypatch):
    """Runs the command line in this process."""
    from cxrcore.cli import main

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["cxr", *map(str, arguments)])
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main()
        stdout, stderr = capsys.readouterr()
        code = stop.value.code
        if isinstance(code, str):
            code, stderr = 1, f"{stderr}{code}\n"
        return SimpleNamespace(exit_code=code or 0, stdout=stdout, stderr=stderr)

    return run


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("CXR_DATA"):
        pytest.skip("CXR_DATA names no folder of real radiographs")
    return Path(os.environ["CXR_DATA"])
