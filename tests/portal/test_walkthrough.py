"""From a zip of synthetic radiographs to a clinic's answer, through a real server and worker."""

import shutil

import pytest
from playwright.sync_api import expect

from tests.portal.support import sign_in

pytestmark = pytest.mark.browser
expect.set_options(timeout=60_000)
TRAINING = 600_000  # milliseconds, for a very busy machine


def test_from_an_upload_to_a_clinics_prediction(installation, new_page, phantoms, tmp_path):
    server = installation.serve("--no-demo")
    page = new_page(server.url)
    sign_in(page, "admin", server.password)
    page.goto("/new-project")
    page.get_by_label("Name").fill("Ward")
    page.get_by_label("Name").press("Enter")

    page.get_by_role("link", name="Datasets", exact=True).click()
    page.get_by_role("link", name="Import a dataset").click()
    page.locator("#files").set_input_files(
        shutil.make_archive(tmp_path / "synthetic", "zip", phantoms)
    )
    page.get_by_role("button", name="Upload").click()
    page.get_by_role("button", name="Import 60 images").click()
    page.locator(".gallery a").first.click()
    expect(page.locator("cxr-viewer canvas").first).to_be_visible()

    page.get_by_role("link", name="Experiments", exact=True).click()
    page.get_by_role("link", name="New experiment").click()
    page.get_by_role("radio", name="darkcovidnet-modified").check()
    page.wait_for_url("**model=darkcovidnet-modified**")
    page.get_by_role("radio", name="smoke").check()
    page.wait_for_url("**preset=smoke**")
    page.get_by_label("Folds", exact=True).fill("2")
    page.get_by_role("button", name="Launch").click()
    expect(page.get_by_role("row", name="Fold 1 Done")).to_be_visible(timeout=TRAINING)
    expect(page.locator("#loss .main-svg").first).to_be_visible()

    expect(page.locator("[data-score=accuracy]")).to_be_visible(timeout=TRAINING)
    for name in ("COVID-19", "No finding", "Pneumonia"):
        expect(page.locator("[data-table=classes]")).to_contain_text(name)
    counts = page.locator(".r-matrix a").all_inner_texts()
    assert sum(int(count.split()[0]) for count in counts) == 60

    page.get_by_role("link", name="Publish").click()
    page.get_by_label("Name", exact=True).fill("triage")
    page.get_by_role("button", name="Publish").click()
    page.get_by_role("link", name="Clinics and keys").click()
    page.get_by_label("New clinic").fill("North")
    page.get_by_role("button", name="Add clinic").click()
    key = page.locator(".secret code").inner_text().strip()

    image = min((phantoms / "Pneumonia").iterdir())
    upload = {"image": {"name": image.name, "mimeType": "image/png", "buffer": image.read_bytes()}}
    assert page.request.post("/api/v1/predict", multipart=upload).status == 401
    headers = {"Authorization": f"Bearer {key}"}
    result = page.request.post("/api/v1/predict", multipart=upload, headers=headers).json()
    assert (result["status"], result["file"], result["model"]["name"]) == (
        "ok",
        image.name,
        "triage",
    )
    assert result["label"] == max(result["probabilities"], key=result["probabilities"].get)
    assert server.stop() == 0
