"""An empty installation of the portal, and ways into it."""

import os
import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.processes import cxr


@contextmanager
def scratch_portal() -> Iterator[Any]:
    """Gives its one project. Import models inside it.

    This process and those it starts use SQLite and a temporary folder, never the user's own.
    """
    with TemporaryDirectory() as home:
        for name in ("DATABASE_URL", "CELERY_BROKER_URL", "CXR_STORAGE_URL", "CXR_PUBLIC_URL"):
            os.environ.pop(name, None)
        os.environ.update(CXR_HOME=home, CXR_CACHE=f"{home}/cache", CXR_LOG_LEVEL="WARNING")
        from portal.commands import manage

        manage(["cxr", "migrate", "--verbosity=0", "--skip-checks"])
        from portal.accounts.models import Project

        yield Project.objects.create(name="Benchmark", slug="benchmark")


def add_member(project: Any, role: str) -> Any:
    from django.contrib.auth.models import User

    user = User.objects.create_user(role)
    project.memberships.create(user=user, role=role)
    return user


def publish(project: Any, model: Path) -> str:
    """Gives the key of a clinic that may call the model without limit."""
    from portal.clinic.services.clinics import issue_key

    cxr("admin", "publish_model", model, "--reason", "A benchmark")
    return issue_key(project.clinics.create(name="Benchmark", requests_per_minute=10**6))


def session_cookies(user: Any) -> dict[str, str]:
    from django.test import Client

    client = Client()
    client.force_login(user)
    return {cookie.key: cookie.value for cookie in client.cookies.values()}


@contextmanager
def signed_in_page(user: Any) -> Iterator[Any]:
    """A tab of headless Chromium, on a server in this process."""
    import waitress
    from django.core.wsgi import get_wsgi_application
    from playwright.sync_api import sync_playwright

    server = waitress.create_server(get_wsgi_application(), host="127.0.0.1", port=0)
    threading.Thread(target=server.run, daemon=True).start()
    url = f"http://127.0.0.1:{server.effective_port}"
    cookies = session_cookies(user).items()
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        context = browser.new_context(base_url=url)
        context.add_cookies([{"name": name, "value": value, "url": url} for name, value in cookies])
        yield context.new_page()
