import pytest
from playwright.sync_api import expect

from portal.experiments.models import Experiment
from portal.experiments.stored import load_predictions
from portal.jobs.run import JobRun

pytestmark = pytest.mark.browser
expect.set_options(timeout=60_000)


def test_launch_watch_cancel_resume_explore_and_compare(
    page_for, manager, dataset, run_jobs, monkeypatch
):
    page = page_for(manager)
    page.goto("/projects/chest/experiments/")
    page.get_by_role("link", name="New experiment").click()
    page.get_by_role("radio", name="darkcovidnet-modified").check()
    page.wait_for_url("**model=darkcovidnet-modified**")
    page.get_by_role("radio", name="smoke").check()
    page.wait_for_url("**preset=smoke**")
    page.get_by_label("Folds", exact=True).fill("1")
    page.get_by_label("Folds", exact=True).press("Enter")
    expect(page.locator("#plan")).to_contain_text("folds must be 0, or 2 and more")
    page.get_by_label("Folds", exact=True).fill("2")
    page.get_by_text("Advanced").click()
    page.get_by_label("Epochs").fill("3")
    page.get_by_label("Final").select_option("no")
    page.get_by_label("Compare on the same folds").select_option("models")
    page.get_by_role("checkbox", name="timm-classifier").check()
    expect(page.locator("#plan")).to_contain_text("timm-classifier")
    expect(page.locator(".fold-table thead th")).to_have_count(3)
    page.get_by_role("button", name="Launch").click()
    page.get_by_role("link", name="darkcovidnet-modified on Synthetic").click()
    report = JobRun.progress

    # Runs inside the first fold's job, which therefore waits for the browser.
    def watch_then_cancel(run, progress):
        report(run, progress)
        if progress.figures.get("epoch") == 2:
            monkeypatch.setattr(JobRun, "progress", report)
            expect(page.get_by_role("row", name="Fold 1 Running")).to_contain_text("2 of 3")
            expect(page.locator("#loss .scatterlayer .point")).to_have_count(4)
            expect(page.locator("#logs")).to_contain_text("epoch 2, train loss")
            page.get_by_role("button", name="Cancel experiment").click()
            page.get_by_role("dialog").get_by_role("button", name="Cancel experiment").click()
            expect(page.get_by_role("button", name="Resume")).to_be_visible()

    monkeypatch.setattr(JobRun, "progress", watch_then_cancel)
    run_jobs()
    assert [one.state for one in Experiment.objects.order_by("pk")] == ["cancelled", "done"]
    page.get_by_role("button", name="Resume").click()
    expect(page.get_by_role("button", name="Cancel experiment")).to_be_visible()
    assert "Resuming" in run_jobs()[0].log

    table = load_predictions(Experiment.objects.last().results)
    accuracy = (table.truth == table.predicted).mean()
    expect(page.locator("[data-score=accuracy] b")).to_have_text(f"{accuracy:.1%}")
    counts = table.query("truth != predicted").value_counts(["truth", "predicted"])
    truth, predicted = (name.replace(" ", "+") for name in counts.index[0])
    page.locator(f'a[href$="truth={truth}&predicted={predicted}"]').click()
    expect(page.locator(".thumb")).to_have_count(int(counts.iloc[0]))
    page.locator(".thumb").last.scroll_into_view_if_needed()
    expect(page.locator(".thumb").last.locator("img.overlay")).to_be_visible()
    expect(page.locator("#drawing")).to_be_empty()

    page.locator(".thumb").first.click()
    expect(page.locator(".viewer-heat")).to_be_visible()
    page.get_by_label("Comment").fill("Poor inspiration.")
    page.get_by_role("button", name="Add comment").click()
    expect(page.locator(".comment")).to_contain_text("Poor inspiration.")
    page.get_by_role("button", name="Read again").click()
    expect(page.get_by_text("Sent to be read again")).to_be_visible()

    page.get_by_role("link", name="Experiments").first.click()
    for box in page.get_by_role("checkbox").all():
        box.check()
    page.get_by_role("button", name="Compare selected").click()
    expect(page.locator("[data-table=differences]")).to_contain_text("darkcovidnet-modified")
    expect(page.locator("[data-table=scores]")).to_contain_text(f"{accuracy:.1%}")
