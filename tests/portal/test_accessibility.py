"""Every kind of page against WCAG 2.1 AA, in both themes, at a tablet's width.

Pages are found by following links through a project in full use, so a new one is covered at once.
"""

import html
import re
from collections import deque
from urllib.parse import urlsplit

import pytest
from django.urls import resolve

from portal.clinic.services import publishing
from portal.experiments.services import evaluate
from tests.portal.annotation import support as reading
from tests.portal.axe import source, violations
from tests.portal.clinic.conftest import api  # noqa: F401
from tests.portal.datasets.support import files_in, upload
from tests.portal.experiments.conftest import borrow, dataset, finished, start  # noqa: F401

pytestmark = pytest.mark.browser

# The API's reference page is Swagger UI's own work.
LINK = re.compile(r'<a\s[^>]*?href="(/(?!api/)[^"]*)"')
TABLET = {"width": 768, "height": 1024}
COLOUR_RULES = ["color-contrast", "link-in-text-block"]


@pytest.fixture
def busy(finished, start, api, phantoms, manager, reader, client_for, run_jobs):  # noqa: F811
    """A project with something on every page. Returns the addresses that no link leads to."""
    study = reading.start(finished.dataset, [manager, reader], sample=2, blind=False)
    for user, marks in [(manager, {"boxes": [reading.box()]}), (reader, {"finding": "none"})]:
        reading.save(client_for(user), reading.read_of(study, user), **marks)
    files = dict(list(files_in(phantoms).items())[:2]) | {"notes.png": b"not an image"}
    draft = upload(client_for(manager), "Awaiting a decision", files)
    publishing.publish(finished.bundle, "chest", reason="A test of the pages.")
    api.send_batch(files)
    evaluate(finished.bundle, finished.dataset, manager)
    both = f"experiment={finished.pk}&experiment={start().pk}"
    run_jobs()
    unlinked = [f"experiments/compare?{both}", "datasets/combine/", "nowhere"]
    return [draft.get_absolute_url(), *(f"/projects/chest/{path}" for path in unlinked)]


def one_page_of_each_view(client, first):
    pages, tried, waiting = {}, set(), deque([first])
    while waiting:
        address = waiting.popleft()
        view = resolve(urlsplit(address).path).view_name
        if view in tried:
            continue
        tried.add(view)
        response = client.get(address)
        is_page = response["Content-Type"].startswith("text/html") and not response.streaming
        if is_page and response.status_code == 200 and "Content-Disposition" not in response:
            pages[view] = address
            waiting += map(html.unescape, LINK.findall(response.text))
    return pages


def faults(page, address):
    page.emulate_media(color_scheme="light")
    page.goto(address)
    page.wait_for_function("() => !document.querySelector('.viewer-message:not(:empty)')")
    found = violations(page)
    page.emulate_media(color_scheme="dark")
    found += [f"(dark) {line}" for line in violations(page, COLOUR_RULES)]
    if (width := page.evaluate("() => document.documentElement.scrollWidth")) > TABLET["width"]:
        found.append(f"{width} px wide on a tablet")
    return [f"{address}: {line}" for line in found]


def test_every_page_passes_axe_and_fits_a_tablet(busy, manager, client_for, page_for):
    manager.is_superuser = True
    manager.save()
    ready = manager.memberships.get().project.datasets.ready().get()
    pages = one_page_of_each_view(client_for(manager), ready.get_absolute_url())
    assert {"datasets:item", "annotation:adjudicate", "experiments:case", "clinic:batch"} <= {
        *pages
    }

    # Without transitions, colours are final as soon as the theme changes.
    page = page_for(manager, reduced_motion="reduce", viewport=TABLET)
    page.add_init_script(source())
    found = [line for address in [*pages.values(), *busy] for line in faults(page, address)]
    page.context.clear_cookies()
    found += faults(page, "/sign-in")
    assert not found, "\n".join(found)
