"""Runs every shell and Python sample in the manual, on synthetic phantoms and loopback servers.

Training gets the `smoke` preset and two folds. Servers get a free port and no demo.
"""

import json
import re
import shutil
from contextlib import ExitStack
from pathlib import Path

import pytest
from django.contrib.auth.models import User

from cxr_phantoms import write_phantoms
from cxrcore.registry import discover
from portal.accounts.services import create_project
from portal.accounts.tokens import create_token
from portal.clinic.services import clinics, publishing
from portal.datasets.services import import_paths
from portal.experiments.bundles import store_bundle
from tests.docs.pages import ROOT, blocks
from tests.docs.terminal import Terminal
from tests.inference.films import chest, dicom
from tests.portal.servers import Postgres
from tests.portal.support import Installation
from tests.support import free_port, require_program

SHELL = blocks("sh", "console")
# The commands that are left out, and why. test_pages.py still checks their names and options.
NOT_RUN = {
    r"cxr download ": "It needs the internet. test_download.py has a server of its own",
    r"docker compose ": "It needs a Docker engine. test_deployment.py validates the file",
    r"(\w+=\S+ )?(\S*/)?python -m benchmarks": "It needs real radiographs, and takes up to hours",
    r"(\w+=\S+ )?\./run test|\.ci/run": "It runs these tests",
}
NOT_CODE = {"", "csv", "json", "nginx", "toml"}


@pytest.fixture(scope="module")
def desk(tmp_path_factory, phantoms, boxed_phantoms, classifier_run):
    """The files that the manual names. The pages share them, so a repeated study resumes."""
    desk = tmp_path_factory.mktemp("desk")
    image = next(phantoms.glob("Pneumonia/*"))
    (desk / "chest.dcm").write_bytes(dicom(chest()))
    other = write_phantoms(desk / "other-hospital", 12, seed=1, boxes=True)
    links = {
        "DATA": phantoms,
        "ward": phantoms,
        "nih": boxed_phantoms,
        "covid-lesions": other,
        "IMAGE": image,
        "IMAGE_OR_FOLDER": image.parent,
        "scan.dcm": desk / "chest.dcm",
        "RUN": classifier_run,
        "docs": ROOT / "docs",
    }
    for name, target in links.items():
        (desk / name).symlink_to(target)
    (desk / "docker").mkdir()
    (desk / "scans").mkdir()
    shutil.copy(image, desk / "scans/a.png")
    (desk / "scans/befunde.csv").write_text("Bild;Befund\na.png;Pneumonie\n")
    return desk


@pytest.fixture(scope="module")
def portal(tmp_path_factory, django_db_blocker, phantoms, classifier_run):
    """A portal in use, for the samples that start none: its address, and its reader's variables."""
    with Installation(tmp_path_factory.mktemp("portal")) as site:
        server = site.serve("--no-demo", "--no-worker")
        with django_db_blocker.unblock(), site.joined():
            user = User.objects.get()
            project = create_project("Ward", user)
            import_paths(project, "Ward 4", [phantoms], user)
            publishing.publish(store_bundle(project, classifier_run / "final"), "chest-xray")
            key = clinics.issue_key(clinics.add_clinic(project, "North"))
            variables = {"KEY": key, "TOKEN": create_token(user, "Manual")}
        yield server.url, {"CXR_HOME": str(site.home), **variables}


@pytest.fixture
def terminal(block, desk, tmp_path, cxr, monkeypatch, request):
    (site := tmp_path / "site-packages").mkdir()
    monkeypatch.syspath_prepend(site)
    monkeypatch.chdir(desk)
    discover.cache_clear()
    variables = {"CUDA_VISIBLE_DEVICES": "0"}  # enough for a GPU worker to start
    stand_ins = {
        r"\S*pip install": f"python -m pip install --no-index --no-build-isolation -t {site}",
        r"--preset (paper|default)": "--folds 0",
        r"--host 0\.0\.0\.0": "--host 127.0.0.1",
        r"@pacs\.example\.org:104": f"@127.0.0.1:{free_port()}",
        r"@(pacs\.example\.org|10\.0\.0\.21)": "@127.0.0.1",
        r"https://cxr\.example\.org": "https://localhost",
    }
    if "curl" in block.text:
        require_program("curl")
    if re.search(r"curl|cxr admin|cxr listen", block.text) and "cxr serve" not in block.text:
        url, in_use = request.getfixturevalue("portal")
        stand_ins[r"http://127\.0\.0\.1:8000"] = url
        variables |= in_use
    with ExitStack() as stack:
        if "postgres://" in block.text:
            stand_ins[r"postgres://\S+"] = stack.enter_context(Postgres()).new_database()
        installation = stack.enter_context(Installation(tmp_path / "home", **variables))
        yield Terminal(installation, cxr, stand_ins)
    discover.cache_clear()


def cases(samples):
    services = pytest.mark.services
    return [
        pytest.param(block, id=block.place, marks=services if "postgres://" in block.text else ())
        for block in samples
    ]


def is_run(command):
    return not any(re.match(pattern, command) for pattern in NOT_RUN)


@pytest.mark.parametrize("block", cases(SHELL))
def test_the_shell_sample_runs(block, terminal):
    for command in filter(is_run, block.commands()):
        printed = terminal.type(command)
        if "predict" in command:  # a refused image is an answer too, so the exit status is 0
            assert re.search(r'"status": ?"ok"|\d%', printed), printed
    if block.language == "console":
        shown = json.loads(re.sub(r"^\$ .*", "", block.text, flags=re.M))
        assert json.loads(printed)[0].keys() == shown[0].keys()


@pytest.mark.parametrize("block", cases(blocks("python")))
def test_the_python_sample_runs(block, desk, monkeypatch, capsys):
    monkeypatch.chdir(desk)
    exec(compile(block.text, block.place, "exec"), {"__name__": Path(block.place).stem})
    assert ("status='ok'" in capsys.readouterr().out) == (".predict(" in block.text)


def test_no_sample_is_in_a_language_that_is_passed_over():
    assert {block.language for block in blocks()} <= {"sh", "console", "python", *NOT_CODE}


def test_every_reason_for_not_running_is_still_needed():
    commands = [command for block in SHELL for command in block.commands()]
    assert [p for p in NOT_RUN if not any(re.match(p, command) for command in commands)] == []
