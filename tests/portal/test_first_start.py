"""One whole visit to a new installation, under strace, and what it leaves behind."""

import io
import ipaddress
import re
import signal
import zipfile
from types import SimpleNamespace

import psutil
import pytest
import requests

from cxr_phantoms import phantom
from cxrcore.registry import get_plugin
from portal import storage
from portal.accounts.models import Project
from portal.datasets.services import actions, uploads
from portal.datasets.services.surveying import Options
from portal.experiments.services import launch
from portal.jobs.models import ACTIVE, Job
from tests.portal.support import Installation, is_gone
from tests.support import require_program, wait_until

PLANTED = {
    "PatientName": "Quixote^Alonso",
    "PatientID": "MRN-90210",
    "PatientBirthDate": "15470929",
    "PatientAddress": "Somewhere in La Mancha",
    "AccessionNumber": "ACC-7781",
    "InstitutionName": "Toboso General",
    "ReferringPhysicianName": "Panza^Sancho",
    "ImageComments": "Brought in by Dulcinea",
    "StudyInstanceUID": "1.2.826.0.1.3680043.8.498.16051615",
}
# Libraries look for these, and behave better under them than they do for users.
GIVEAWAYS = ("CI", "PYTEST_CURRENT_TEST", "PYTEST_VERSION", "HF_HUB_OFFLINE")


def identifiable_dicom(seed):
    import pydicom

    film = pydicom.Dataset()
    film.set_pixel_data(phantom(seed, "Pneumonia", 256)[0], "MONOCHROME2", 8)
    film.SOPClassUID = pydicom.uid.DigitalXRayImageStorageForPresentation
    film.SeriesInstanceUID = pydicom.uid.generate_uid()
    film.update({"Modality": "DX", "BodyPartExamined": "CHEST", "ViewPosition": "PA", **PLANTED})
    film.private_block(0x0009, "VENDOR", create=True).add_new(1, "LO", PLANTED["PatientName"])
    film.save_as(data := io.BytesIO(), enforce_file_format=True)
    return data.getvalue()


def settle():
    wait_until(lambda: not Job.objects.filter(state__in=ACTIVE).exists(), 1200)
    assert not [job.log for job in Job.objects.exclude(state="done")]


def import_and_export_dicom(project):
    files = {f"Pneumonia/{seed}.dcm": identifiable_dicom(seed) for seed in range(3)}
    files["Pneumonia/cut short.dcm"] = identifiable_dicom(3)[:2000]
    manifest = [[name, len(data), 0] for name, data in files.items()]
    intake = actions.open_upload(project, "Ward", manifest, None)
    uploads.store_part(intake, 0, b"".join(files.values()))
    actions.close_upload(intake, None)
    settle()
    actions.start_import(intake.dataset, Options(), None)
    settle()
    return intake.dataset, [actions.start_export(intake.dataset, "csv", None)]


def train_on_local_weights(project, folder):
    import timm
    from safetensors.torch import save_file

    save_file(timm.create_model("test_resnet").state_dict(), file := folder / "own.safetensors")
    recipe = get_plugin("timm-classifier").recipe(
        "smoke", folds=0, epochs=1, pretrained=True, weights=str(file), device="cpu"
    )
    launch(project, project.datasets.get(name="Synthetic phantoms"), recipe, None)


@pytest.fixture(scope="module")
def visit(tmp_path_factory, django_db_blocker):
    folder = tmp_path_factory.mktemp("visit")
    trace = folder / "trace"
    calls = "trace=connect,sendto,sendmsg,sendmmsg,bind"
    strace = [
        require_program("strace"),
        "-f",
        "--seccomp-bpf",
        "-qq",
        "-s0",
        "-e",
        calls,
        "-o",
        trace,
    ]
    with Installation(folder / "home") as site, django_db_blocker.unblock():
        site.env = {name: value for name, value in site.env.items() if name not in GIVEAWAYS}
        site.env["CXR_CACHE"] = str(site.home / "cache")
        server = site.serve(through=strace)
        with site.joined():
            settle()
            project = Project.objects.get()
            demo = project.experiments.get()
            train_on_local_weights(project, site.home / "incoming")
            ward, exports = import_and_export_dicom(project)
            storage.fetch_folder(demo.bundle.prefix, folder / "model")
            site.admin("publish_model", folder / "model", "--reason", "To try the demo.")
            key = site.admin("add_clinic", "North").stdout.split()[-1]
            web = requests.Session()
            web.trust_env = False
            answer = web.post(
                f"{server.url}/api/v1/predict",
                files={"image": ("film.dcm", identifiable_dicom(4))},
                headers={"Authorization": f"Bearer {key}"},
            ).json()
            token = re.search(r'csrf-token" content="(\w+)', web.get(f"{server.url}/sign-in").text)[
                1
            ]
            form = {"username": "admin", "password": server.password, "csrfmiddlewaretoken": token}
            web.post(f"{server.url}/sign-in", form)
            settle()
            found = SimpleNamespace(
                answer=answer,
                accuracy=demo.results.summary["accuracy"],
                dashboard=web.get(server.url + demo.get_absolute_url()),
                imported=ward.items.count(),
                exported=[storage.StoredFile(export.key).read_bytes() for export in exports],
            )
        site.admin("backup", site.home / "backup.zip")
        family = psutil.Process(server.popen.pid).children(recursive=True)
        family[0].send_signal(signal.SIGINT)
        found.exit_code = server.popen.wait(120)
        found.left = [process.pid for process in family if not is_gone(process.pid)]
        found.home, found.output, found.trace = site.home, server.output, trace.read_text()
        yield found


def test_the_demo_trains_and_the_printed_password_opens_its_results(visit):
    assert visit.accuracy > 0.5
    assert visit.dashboard.status_code == 200
    assert "/sign-in" not in visit.dashboard.url
    assert "synthetic" in visit.dashboard.text.lower()
    assert visit.answer["status"] == "ok"


def test_import_training_prediction_and_serving_reach_nothing_beyond_loopback(visit):
    addresses = re.findall(r'(?:inet_addr\(|inet_pton\(AF_INET6, )"([^"]+)"', visit.trace)
    assert "127.0.0.1" in addresses  # the portal's own socket, so the trace does see them
    assert [a for a in addresses if not ipaddress.ip_address(a).is_loopback] == []
    assert "htons(53)" not in visit.trace  # a resolver on loopback would pass a name on


def test_planted_identifiers_are_in_no_row_file_log_export_or_backup(visit):
    def contents(name, data):
        yield name, data
        if data.startswith(b"PK"):
            with zipfile.ZipFile(io.BytesIO(data)) as archive:
                for member in archive.namelist():
                    yield from contents(f"{name}/{member}", archive.read(member))

    files = [file for file in visit.home.rglob("*") if file.is_file()]
    everything = dict(pair for f in files for pair in contents(str(f), f.read_bytes()))
    everything |= {"answer": str(visit.answer).encode()}
    assert visit.imported == 3
    assert all(export in everything.values() for export in visit.exported)
    planted = [value.partition("^")[0].encode() for value in PLANTED.values()]
    assert all(value in identifiable_dicom(0) for value in planted)
    assert [name for name, data in everything.items() if any(v in data for v in planted)] == []


def test_ctrl_c_leaves_no_process_and_no_complaint(visit):
    assert (visit.exit_code, visit.left) == (0, [])
    assert not re.findall(r".*(?:Traceback|Warning|WARNING|ERROR).*", visit.output)
    assert visit.home.joinpath("secret.key").stat().st_mode & 0o077 == 0
