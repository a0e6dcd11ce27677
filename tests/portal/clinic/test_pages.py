import io
import zipfile
from datetime import timedelta

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse
from django.utils import timezone
from playwright.sync_api import expect

from portal.clinic.models import Batch, Call, Clinic, Key, Release
from portal.clinic.services.usage import measure
from tests.inference.films import chest, noise, png


def test_another_projects_manager_reaches_nothing_through_their_own_project(
    release, api, outsider, client_for, run_jobs
):
    api.send_batch({"a.png": png(chest())})
    run_jobs()
    objects = {
        release.bundle: ["publish"],
        release: ["roll-back"],
        release.model: ["retire", "make-default"],
        Batch.objects.get(): ["batch", "batch-csv", "batch-report", "delete-batch"],
        api.clinic: ["clinic", "issue-key", "kept-images", "delete-images"],
        Key.objects.get(): ["revoke-key"],
    }
    client = client_for(outsider)
    for thing, views in objects.items():
        for view in views:
            assert (
                client.post(reverse(f"clinic:{view}", args=["other", thing.pk])).status_code == 404
            )
    assert client.get("/projects/other/clinic/usage/").context["requests"] == 0
    assert client.get(f"/projects/other/clinic/usage/?clinic={api.clinic.pk}").status_code == 302


def test_a_viewer_cannot_send_images(release, viewer, client_for):
    image = SimpleUploadedFile("a.png", png(chest()))
    response = client_for(viewer).post("/projects/chest/clinic/predict/", {"images": image})
    assert response.status_code == 403


def test_a_manager_can_take_or_delete_the_kept_images(release, api, manager, client_for):
    client, url = client_for(manager), api.clinic.get_absolute_url()
    client.post(url, {"requests_per_minute": 60, "keep_images": "on"})
    api.predict(png(chest()))

    def kept():
        return zipfile.ZipFile(io.BytesIO(client.get(f"{url}images/").getvalue())).namelist()

    assert len(kept()) == 1
    client.post(f"{url}images/delete/")
    assert kept() == []


def test_usage_counts_each_day_and_takes_exact_percentiles(project):
    def calls(days_ago, outcome, label, latencies):
        time = timezone.now() - timedelta(days_ago)
        fields = {"project": project, "time": time, "outcome": outcome, "label": label}
        return [Call(**fields, milliseconds=latency) for latency in latencies]

    Call.objects.bulk_create(
        calls(0, "ok", "a", range(1, 101))
        + calls(1, "ok", "b", [None] * 3)
        + calls(1, "rejected", "", [900])
        + calls(7, "ok", "a", [900])
    )
    usage = measure(Call.objects.all(), 7)
    assert (usage.total("ok"), usage.total("rejected", "error")) == (103, 1)
    assert (usage.latency(50), usage.latency(95), usage.latency(50, usage.days[-2])) == (
        50,
        95,
        None,
    )
    assert usage.labels["b"] == {usage.days[-2]: 3}


@pytest.mark.browser
def test_a_manager_publishes_issues_a_key_predicts_and_reads_the_usage(
    bundle_of, classifier_run, manager, page_for, run_jobs
):
    bundle_of(classifier_run, audit={})
    page = page_for(manager)

    def press(name, role="button"):
        page.get_by_role(role, name=name, exact=True).click()

    def upload(files):
        page.get_by_label("Images or zips").set_input_files(
            [
                {"name": name, "mimeType": "image/png", "buffer": data}
                for name, data in files.items()
            ]
        )

    page.goto("/projects/chest/clinic/")
    press("Publish", "link")
    page.get_by_label("Reason to publish anyway").fill("A silent trial")
    page.get_by_label("Target sensitivity for COVID-19").fill("100")
    page.get_by_role("row", name="COVID-19").locator("td:nth-child(4)", has_text="%").wait_for()
    assert not Release.objects.exists()
    press("Publish")
    page.get_by_text("Reason: A silent trial").wait_for()
    assert set(Release.objects.get().thresholds) == {"COVID-19"}

    press("Clinics and keys", "link")
    page.get_by_label("New clinic").fill("<b>North</b>")
    press("Add clinic")
    secret = page.locator("#secret").inner_text()
    page.goto(Clinic.objects.get().get_absolute_url())
    expect(page.get_by_role("heading", level=1)).to_have_text("<b>North</b>")
    assert secret not in page.content()

    page.goto("/projects/chest/clinic/predict/")
    upload({"one.png": png(chest())})
    page.get_by_alt_text("one.png, with the answer drawn in").wait_for()
    upload({"noise.png": png(noise()), "two.png": png(chest())})
    page.wait_for_url("**/batches/**")
    run_jobs()
    page.get_by_role("heading", name="Worklist").wait_for()
    assert page.locator("td.file").all_inner_texts() == ["two.png", "noise.png"]

    page.goto("/projects/chest/clinic/usage/")
    page.locator(".js-plotly-plot").first.wait_for()
    assert page.locator(".stat strong").all_inner_texts()[:3] == ["3", "2", "1"]


@pytest.mark.browser
def test_the_api_page_needs_no_account_and_no_network(live_server, new_page):
    page = new_page(live_server.url)
    page.goto("/api/v1/docs")
    page.get_by_text("Answer for one radiograph").click()
    page.get_by_text("up to 256 MB").wait_for()
    assert f"{live_server.url}/api/v1/predict" in page.locator("#curl").inner_text()


def test_a_namesake_does_not_get_a_key_to_another_clinic(api, client_for, manager):
    page = client_for(manager).post("/projects/chest/clinic/clinics/", {"name": " North "})
    assert "A clinic has this name" in page.text
    assert api.clinic.keys.count() == 1
