import pytest
from django.urls import reverse
from playwright.sync_api import expect

from cxrcore.registry import get_plugin
from portal.annotation.models import ReadingStudy
from portal.datasets.services import import_paths
from portal.experiments.services import launch
from portal.experiments.stored import load_study
from tests.portal.annotation.room_page import RoomPage
from tests.portal.annotation.support import box, read_of, save, start, url

pytestmark = pytest.mark.browser


def test_nothing_that_reaches_a_blind_readers_browser_gives_an_image_away(
    dataset, manager, reader, ravi, page_for
):
    study = start(dataset, [manager, reader], classes=["Opacity"])
    save(ravi, read_of(study, reader), boxes=[box(label="Opacity")], comment="left-basal-haze")
    page, answers = page_for(manager), []
    page.on("response", lambda r: "/static/" in r.url or answers.append(r))
    room = RoomPage(page, study)
    room.wait_for_prefetch()

    told = b"".join(r.url.encode() + str(r.headers).encode() + r.body() for r in answers)
    assert b"x-pixels" in told
    for secret in ("left-basal-haze", "ravi", ".png", "Pneumonia", "Ward four"):
        assert secret.encode() not in told
    expect(room.page.locator(".box")).to_have_count(0)
    assert page.goto(dataset.get_absolute_url()).status == 403


def test_from_two_readers_through_adjudication_and_training_to_proposals(
    project, boxed_phantoms, manager, reader, reader2, page_for, run_jobs
):
    dataset = import_paths(project, "Phantoms", [boxed_phantoms], manager)
    desk = page_for(manager)

    def start_in_browser(images, count, readers, detector=None):
        desk.goto(reverse("annotation:create", args=["chest"]))
        desk.locator("[name=images]").select_option(images)
        desk.get_by_label("Random sample").fill(str(count))
        desk.get_by_label("Reads per image").fill(str(len(readers)))
        for one in readers:
            desk.get_by_role("checkbox", name=one.username).check()
        if detector:
            desk.get_by_label("Detector").select_option(label=detector)
            desk.get_by_label("Least certain images first").check()
        desk.get_by_role("button", name="Start the study").click()
        expect(desk.get_by_role("heading", name="Readers")).to_be_visible()
        return ReadingStudy.objects.first()

    study = start_in_browser("class:No finding", 2, [reader, reader2])
    for user, second_box in [(reader, (300, 300, 420, 420)), (reader2, (650, 300, 780, 450))]:
        room = RoomPage(page_for(user), study)
        room.drag()
        room.press("Enter")
        room.wait_for_image(2)
        room.drag(*second_box)
        room.press("Enter")
        room.sign_off()

    desk.reload()
    expect(desk.get_by_role("link", name="Adjudicate 1")).to_be_visible()
    room = RoomPage(desk, study, "adjudicate")
    expect(desk.locator(".box.reader")).to_have_text(["ravi: COVID-19", "rosa: COVID-19"])
    room.press("k", "Enter")
    room.wait_until_saved()
    agreed, adjudicated = study.cases.all()
    assert (agreed.state, adjudicated.state) == ("agreed", "adjudicated")

    desk.goto(url("case", study, 2))
    captions = ["ravi: COVID-19", "rosa: COVID-19", "Reference: COVID-19"]
    expect(desk.locator("cxr-viewer .box")).to_have_text(captions)

    recipe = get_plugin("timm-detector").recipe("smoke", folds=0)
    experiment = launch(project, dataset, recipe, manager, name="First detector")
    run_jobs()
    trained_on = {one.name: one for one in load_study(experiment).samples}[adjudicated.item.name]
    assert trained_on.labels == ("COVID-19",)
    assert trained_on.boxes[0].xyxy == pytest.approx(read_of(study, reader2, 2).marks.boxes[0].xyxy)

    assisted = start_in_browser("class:Pneumonia", 12, [reader], "First detector")
    run_jobs()
    cases = list(assisted.cases.order_by("-uncertainty", "pk"))
    room = RoomPage(page_for(reader), assisted)
    expect(room.page.locator("#room-name")).to_have_text(str(cases[0]))

    position, case = next((n, case) for n, case in enumerate(cases, 1) if case.proposals)
    room.press("g")
    room.page.locator("#worklist").get_by_role("button", name=str(position), exact=True).click()
    expect(room.page.locator(".box.model.selected")).to_contain_text("Model:")
    room.press("Enter")
    expect(room.page.get_by_role("alert")).to_contain_text("Nothing is marked yet")
    room.press("x")
    expect(room.page.locator(".box.model")).to_have_count(len(case.proposals) - 1)
    room.press("Control+z", "s", "a", "Enter")
    room.wait_until_saved()
    case.item.refresh_from_db()
    assert [one["xyxy"] for one in case.item.boxes] == [case.proposals[0]["xyxy"]]
    assert read_of(assisted, reader, case.number).marks.boxes[0].origin == "model"
