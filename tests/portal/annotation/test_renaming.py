"""A dataset's labels change while a study reads it."""

import pytest
from playwright.sync_api import expect

from portal.annotation.services.studies import delete_study
from portal.annotation.services.worklists import end_reading
from portal.datasets.services import class_counts
from portal.datasets.services.editing import relabel, rename_classes
from tests.portal.annotation.room_page import RoomPage
from tests.portal.annotation.support import box, read_of, save, start, url


@pytest.fixture
def study(dataset, reader):
    return start(dataset, [reader], blind=False)


def labels(study, number=1):
    item = study.cases.get(number=number).item
    return item.labels, [one["label"] for one in item.boxes]


def test_a_room_that_was_opened_before_the_renaming_gives_the_new_names(
    dataset, study, reader, ravi, maria
):
    rename_classes(dataset, {"COVID-19": "Corona", "No finding": "Clear"})
    rename_classes(dataset, {"Corona": "Pneumonia", "Pneumonia": "Other"})
    assert save(ravi, read_of(study, reader), boxes=[box(label="COVID-19")]).status_code == 200
    save(ravi, read_of(study, reader, 2), finding="none")
    assert labels(study) == (["Pneumonia"], ["Pneumonia"])
    assert labels(study, 2) == (["Clear"], [])
    assert set(class_counts(dataset)) <= {"Pneumonia", "Other", "Clear"}

    assert "Pneumonia (1 box)" in maria.get(url("study", study)).text
    assert ",ravi,Pneumonia,10" in maria.get(url("export", study)).text


def test_readers_of_two_merged_classes_agree(dataset, reader, reader2, ravi, rosa):
    study = start(dataset, [reader, reader2])
    rename_classes(dataset, {"COVID-19": "Opacity", "Pneumonia": "Opacity"})
    save(ravi, read_of(study, reader), boxes=[box(label="COVID-19")])
    save(rosa, read_of(study, reader2), boxes=[box(label="Pneumonia")])
    assert labels(study) == (["Opacity"], ["Opacity"])


def test_a_withdrawn_consensus_brings_back_what_a_manager_made_of_the_labels(
    dataset, study, reader, ravi
):
    relabel(dataset.items.all(), "Mas")
    save(ravi, read_of(study, reader), finding="none")
    save(ravi, read_of(study, reader), boxes=[box()])
    rename_classes(dataset, {"Mas": "Mass"})
    save(ravi, read_of(study, reader), done=False)
    assert class_counts(dataset) == {"Mass": 6}


def test_what_a_deleted_study_settled_outlasts_a_later_withdrawal(
    dataset, study, manager, reader, ravi
):
    save(ravi, read_of(study, reader), boxes=[box()])
    item = study.cases.get(number=1).item
    end_reading(study, manager)
    delete_study(study, manager)
    later = start(dataset, [reader])
    number = later.cases.get(item=item).number
    save(ravi, read_of(later, reader, number), finding="none")
    save(ravi, read_of(later, reader, number), done=False)
    assert labels(later, number) == (["COVID-19"], ["COVID-19"])


@pytest.mark.browser
def test_the_room_shows_the_new_name(dataset, study, reader, page_for):
    rename_classes(dataset, {"COVID-19": "Corona"})
    room = RoomPage(page_for(reader), study)
    room.drag()
    expect(room.boxes).to_have_text("Corona")
    expect(room.page.locator(".room-class").first).to_contain_text("Corona")
    room.press("Enter")
    room.wait_until_saved()
    assert labels(study) == (["Corona"], ["Corona"])
