"""report.html in a real browser, opened from disk."""

import pytest
from defusedxml import ElementTree
from playwright.sync_api import expect, sync_playwright

from cxrcore.studies.report import build_report, render_report
from tests.metrics.made_up import audited, classifier_table, dataset, study
from tests.support import require_program

pytestmark = pytest.mark.browser

NAMES = ("10", "</script><b>bold</b> %{x}", "肺炎")
TABLE = classifier_table(200, NAMES)


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "report.html"
    report = build_report(study(dataset(60, NAMES)), TABLE, audited(NAMES))
    path.write_text(render_report(report, TABLE), encoding="utf-8")
    problems = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=str(require_program("chromium")))
        page = browser.new_page(color_scheme="dark")
        page.set_default_timeout(180_000)
        page.on("pageerror", problems.append)
        page.on("console", lambda message: message.type == "error" and problems.append(message))
        page.on("request", lambda sent: sent.url.startswith("http") and problems.append(sent))
        page.goto(path.as_uri())
        expect(page.locator(".r-plot:empty")).to_have_count(0, timeout=180_000)
        yield page
    assert problems == []


def downloaded(page, selector):
    with page.expect_download() as download:
        page.click(selector)
    return download.value.path().read_text(encoding="utf-8")


def test_class_names_are_text_in_tables_and_legends(page):
    assert page.locator("[data-table=classes] tbody th").all_inner_texts() == list(NAMES)
    legend = page.locator("[data-figure=calibration] .legendtext").all_text_contents()
    assert legend == list(NAMES)


def test_the_threshold_control_shows_what_the_predictions_give(page):
    page.get_by_role("combobox").select_option("肺炎")
    page.get_by_role("slider").fill("20")
    true, called = TABLE["truth"] == "肺炎", TABLE["p_肺炎"] >= 0.2
    expected = {
        "sensitivity": called[true],
        "specificity": ~called[~true],
        "precision": true[called],
        "npv": ~true[~called],
    }
    for key, hits in expected.items():
        expect(page.locator(f"[data-show={key}]")).to_have_text(f"{hits.mean():.1%}")


@pytest.mark.parametrize("key", ["roc", "confusion"])
def test_a_figure_saves_as_vectors_on_white_even_from_a_dark_page(page, key):
    svg = downloaded(page, f"[data-save={key}]")
    assert "肺炎" in "".join(ElementTree.fromstring(svg).itertext())
    assert "fill: rgb(255, 255, 255)" in svg
    assert "<image" not in svg


def test_tables_download_as_csv_and_latex(page):
    assert "\n肺炎," in downloaded(page, "a[download='classes.csv']")
    assert r"\toprule" in downloaded(page, "a[download='classes.tex']")


def test_figures_follow_the_colour_scheme(page):
    title = page.locator("[data-figure=roc] .xtitle")
    expect(title).to_have_css("fill", "rgb(230, 236, 242)")
    page.emulate_media(color_scheme="light")
    expect(title).to_have_css("fill", "rgb(22, 33, 44)", timeout=180_000)
