import re

import pytest
from playwright.sync_api import expect

from portal.datasets.models import Dataset
from portal.datasets.services import class_counts, uploads
from tests.portal.datasets.support import stored, url

pytestmark = pytest.mark.browser
PATIENTLY = {"timeout": 60_000}


def drop(page, *paths):
    """A real drop from the desktop, which no script can imitate for folders."""
    box = page.locator(".dropzone").bounding_box()
    data = {"items": [], "files": list(map(str, paths)), "dragOperationsMask": 1}
    session = page.context.new_cdp_session(page)
    for kind in ("dragEnter", "dragOver", "drop"):
        event = {"type": kind, "x": box["x"] + 20, "y": box["y"] + 20, "data": data}
        session.send("Input.dispatchDragEvent", event)


def test_a_dropped_folder_survives_a_lost_part_and_is_previewed_imported_and_edited(
    page_for, manager, run_jobs, ward, monkeypatch
):
    monkeypatch.setattr(uploads, "PART_BYTES", 50_000)
    for number in range(120):  # more than a browser lists at once
        (ward / "COVID-19" / f"._{number}").write_text("junk")
    page = page_for(manager)
    page.route("**/upload/1", lambda route: route.abort(), times=1)
    page.goto(url("upload"))
    drop(page, ward)
    expect(page.locator("#status")).to_contain_text("132 files", **PATIENTLY)
    expect(page.get_by_label("Dataset name")).to_have_value("ward")
    page.get_by_role("button", name="Upload").click()
    page.wait_for_url(re.compile(r"/datasets/\d+/$"))
    run_jobs()

    page.get_by_label("New name for No finding").fill("Normal")
    page.keyboard.press("Enter")  # ends the typing, and must not start the import
    page.get_by_role("button", name="Import 12 images").click()
    page.get_by_role("heading", name="Import ward").wait_for()
    run_jobs()
    page.wait_for_function("() => document.querySelector('.thumb img')?.naturalWidth === 128")
    assert not stored("uploads")

    page.get_by_label("Class", exact=True).select_option("Pneumonia")
    page.wait_for_url(re.compile(r"\?label=Pneumonia$"))
    ticks = page.locator("input[name=items]")
    ticks.nth(0).click()
    ticks.nth(2).click(modifiers=["Shift"])
    expect(page.locator("#selected")).to_have_text("3 selected")
    page.get_by_label("New class").fill("Mass")
    page.keyboard.press("Enter")
    page.get_by_text("Relabelled 3 images as Mass.").wait_for()
    expect(ticks).to_have_count(1)
    expected = {"COVID-19": 4, "Mass": 3, "Normal": 4, "Pneumonia": 1}
    assert class_counts(Dataset.objects.get()) == expected

    with page.expect_response("**/pixels") as pixels:
        page.locator(".thumb").click()
    assert pixels.value.ok


def test_a_refused_upload_says_why_and_can_be_sent_again(page_for, manager, dataset, few):
    page = page_for(manager)
    page.goto(url("upload"))
    page.locator("#folder").set_input_files(few)
    page.get_by_label("Dataset name").fill("Ward")
    page.get_by_role("button", name="Upload").click()
    expect(page.get_by_role("alert")).to_contain_text("already a dataset called Ward", **PATIENTLY)
    page.get_by_label("Dataset name").fill("Ward 2")
    page.get_by_role("button", name="Upload").click()
    page.get_by_role("heading", name="Preview Ward 2").wait_for()
