"""A fixed cast of users, jobs run in-process, a browser, and real server processes."""

import os
import tempfile
from pathlib import Path

import pytest
from django.contrib.auth.models import User
from django.db import connections
from django.test import Client

from portal import environment
from portal.accounts.models import Membership, Project
from portal.jobs import services
from portal.jobs.models import Job
from portal.jobs.run import execute
from tests.portal.servers import S3, Postgres, Redis
from tests.portal.support import PASSWORD, Installation
from tests.support import require_program


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture(scope="session")
def redis():
    with Redis() as server:
        yield server


@pytest.fixture(scope="session")
def s3():
    with S3() as server:
        yield server


@pytest.fixture(scope="session")
def django_db_modify_db_settings(request):
    database = connections["default"].settings_dict
    if database["ENGINE"].endswith("postgresql"):
        url = request.getfixturevalue("postgres").new_database()
        database |= environment.database(url, Path()) | {"CONN_MAX_AGE": 0}


@pytest.fixture(autouse=True)
def _own_files(settings, tmp_path_factory):
    """Ids start again in each test, so files and caches must too."""
    home = tmp_path_factory.mktemp("home")
    default = {**settings.STORAGES["default"], "OPTIONS": {"location": str(home / "files")}}
    settings.STORAGES = {**settings.STORAGES, "default": default}
    settings.CXR_HOME = home
    settings.CACHE_DIR = home / "cache"
    settings.SCRATCH_DIR = home / "scratch"


@pytest.fixture
def project(db):
    return Project.objects.create(name="Chest study", slug="chest")


def _person(name, project, role):
    user = User.objects.create_user(name, password=PASSWORD)
    Membership.objects.create(project=project, user=user, role=role)
    return user


@pytest.fixture
def manager(project):
    return _person("maria", project, "manager")


@pytest.fixture
def reader(project):
    return _person("ravi", project, "reader")


@pytest.fixture
def reader2(project):
    return _person("rosa", project, "reader")


@pytest.fixture
def viewer(project):
    return _person("victor", project, "viewer")


@pytest.fixture
def other_project(db):
    return Project.objects.create(name="Another study", slug="other")


@pytest.fixture
def outsider(other_project):
    """Manages another project, and has no part in `project`."""
    return _person("otto", other_project, "manager")


@pytest.fixture
def administrator(db):
    return User.objects.create_superuser("ada", password=PASSWORD)


@pytest.fixture
def client_for():
    def signed_in(user):
        client = Client()
        client.force_login(user)
        return client

    return signed_in


@pytest.fixture
def run_jobs(tmp_path_factory):
    """Run queued jobs, and those they queue, in this process. A failure fails the test."""

    def run(check=True):
        ran = []
        while waiting := Job.objects.filter(state="queued").order_by("pk").first():
            job = services.claim(waiting.pk, "test")
            with tempfile.TemporaryDirectory(dir=tmp_path_factory.getbasetemp()) as folder:
                execute(job, Path(folder))
            if ended := Job.objects.filter(pk=job.pk).first():
                assert not (check and ended.state == "failed"), ended.log
                ran.append(ended)
        return ran

    return run


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    # Playwright keeps an event loop in this thread, which Django mistakes for async code.
    os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"] = "1"
    chromium = require_program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def new_page(browser):
    """Opens pages. Script errors, policy violations and requests to other hosts fail the test."""
    contexts, problems = [], []

    def open_page(base_url, **options):
        context = browser.new_context(
            **{"base_url": base_url, "viewport": {"width": 1360, "height": 860}, **options}
        )
        context.set_default_timeout(60_000)
        contexts.append(context)
        own = (base_url, "data:", "blob:")
        context.on("request", lambda r: r.url.startswith(own) or problems.append(r.url))
        context.on("weberror", lambda error: problems.append(str(error.error)))
        context.on(
            "console", lambda m: "Content Security Policy" in m.text and problems.append(m.text)
        )
        return context.new_page()

    yield open_page
    for context in contexts:
        context.close()
    assert not problems


@pytest.fixture
def page_for(live_server, new_page, client_for):
    """A browser page that is signed in as a user, on a server that shares the test's database."""

    def signed_in(user, **options):
        page = new_page(live_server.url, **options)
        cookies = client_for(user).cookies.values()
        page.context.add_cookies(
            [{"name": c.key, "value": c.value, "url": live_server.url} for c in cookies]
        )
        return page

    return signed_in


@pytest.fixture
def installation(tmp_path):
    """An empty CXR_HOME in which to start real `cxr` processes."""
    with Installation(tmp_path / "installation") as installation:
        yield installation
