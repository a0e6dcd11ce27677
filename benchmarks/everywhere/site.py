"""A real `cxr serve` with its workers, and a manager and a clinic who call it."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import psutil
import requests

from benchmarks.everywhere.inputs import Inputs
from benchmarks.processes import CXR, serving
from benchmarks.scratch_portal import add_member, publish, session_cookies


class Site:
    def __init__(self, project: Any, inputs: Inputs, process: psutil.Process, port: int) -> None:
        from django.conf import settings

        from portal.accounts.tokens import create_token

        self.project, self.inputs, self.process = project, inputs, process
        self.manager = add_member(project, "manager")
        self._url, self._session = f"http://127.0.0.1:{port}", requests.Session()
        self._session.trust_env = False  # no proxy stands between two local processes
        self._session.headers["X-CSRFToken"] = csrf = "a" * 32
        self._session.cookies.update(
            session_cookies(self.manager) | {settings.CSRF_COOKIE_NAME: csrf}
        )
        self._token = create_token(self.manager, "Benchmark")

    def call(self, method: str, path: str, **options: Any) -> requests.Response:
        response = self._session.request(method, self._url + path, **options)
        assert response.ok, response.text
        return response

    def page(self, method: str, path: str, **options: Any) -> requests.Response:
        return self.call(method, f"/projects/{self.project.slug}/{path}", **options)

    def api(self, method: str, path: str, **options: Any) -> Any:
        return self._json(method, f"projects/{self.project.slug}/{path}", self._token, options)

    def clinic(self, method: str, path: str, **options: Any) -> Any:
        return self._json(method, path, self._key, options)

    def warm_model(self) -> Any:
        """The published bundle, once the server has answered with it."""
        files = {"image": self.inputs.film(1).read_bytes()}
        assert self.clinic("POST", "predict", files=files, data={"dicom": True})["status"] == "ok"
        return self.project.bundles.earliest("pk")

    def finish_jobs(self) -> None:
        while self.project.jobs.filter(state__in=("queued", "running")).exists():
            time.sleep(0.1)
        assert not (failed := self.project.jobs.filter(state="failed").first()), failed.log

    def dataset(self, folder: Path) -> Any:
        """Uploaded, previewed and imported as the page does it, unless that has been done."""
        datasets = self.project.datasets.filter(name=folder.name)
        if not datasets.exists():
            self._upload(folder)
            self.finish_jobs()
            self.page("POST", f"datasets/{datasets.get().pk}/import/", data={"import": ""})
            self.finish_jobs()
        return datasets.get(state="ready")

    def evaluation(self, count: int) -> Any:
        """Asked for over REST, unless that has been done."""
        bundle, dataset = self.warm_model(), self.dataset(self.inputs.images(count))
        if not bundle.evaluations.filter(dataset=dataset).exists():
            self.api("POST", "evaluations", json={"bundle": bundle.pk, "dataset": dataset.pk})
            self.finish_jobs()
        return bundle.evaluations.get(dataset=dataset)

    @cached_property
    def _key(self) -> str:
        return publish(self.project, self.inputs.model())

    def _json(self, method: str, path: str, secret: str, options: dict[str, Any]) -> Any:
        headers = {"Authorization": f"Bearer {secret}"}
        return self.call(method, f"/api/v1/{path}", headers=headers, **options).json()

    def _upload(self, folder: Path) -> None:
        files = read_files(folder)
        manifest = [[name, len(data), 0] for name, data in files.items()]
        opened = self.page(
            "POST", "datasets/upload/", json={"name": folder.name, "files": manifest}
        )
        upload, everything = opened.json(), b"".join(files.values())
        url, step = upload["url"], upload["part_bytes"]
        for number in upload["missing"]:
            self.call(
                "PUT", f"{url}/{number}", data=everything[number * step : (number + 1) * step]
            )
        self.call("POST", url)


def read_files(folder: Path) -> dict[str, bytes]:
    paths = sorted(folder.rglob("*.*"))
    return {str(path.relative_to(folder.parent)): path.read_bytes() for path in paths}


@contextmanager
def running_site(project: Any, inputs: Inputs) -> Iterator[Site]:
    from portal.jobs.models import Worker

    with serving(CXR, "serve", "--no-demo", "--port") as (process, port):
        while Worker.objects.count() < 2 and process.poll() is None:  # the two CPU queues
            time.sleep(0.1)
        yield Site(project, inputs, process, port)
