from collections import Counter

import pytest
from django.contrib.auth.models import User
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from cxrcore.datasets import Box
from cxrcore.inference.card import Card, ModelName, Result
from portal.annotation.models import Read, ReadingStudy, Reread
from portal.annotation.services.proposals import set_proposals
from portal.annotation.services.worklists import in_order
from tests.portal.annotation.support import box, read_of, save, start, url


@pytest.fixture
def create(maria, dataset, reader, reader2):
    def post(**changes):
        form = {
            "name": "Round one",
            "images": "all",
            "classes": "COVID-19",
            "readers": [reader.pk, reader2.pk],
            "reads_per_image": 2,
            "min_iou": 0.5,
            "blind": "on",
        }
        address = reverse("annotation:create", args=["chest"])
        return maria.post(f"{address}?dataset={dataset.pk}", form | changes)

    return post


def test_reads_are_dealt_evenly_and_never_twice_to_one_reader(dataset, reader, reader2, manager):
    study = start(dataset, [reader, reader2, manager], reads_per_image=2)
    reads = Read.objects.filter(case__study=study)
    assert set(Counter(reads.values_list("worklist", flat=True)).values()) == {4}
    assert len(set(reads.values_list("case", "worklist"))) == 12


def test_a_manager_picks_images_by_label_count_or_name(create, dataset):
    create(images="class:Pneumonia")
    assert [c.item.labels for c in ReadingStudy.objects.first().cases.all()] == [["Pneumonia"]] * 2
    create(images="unread", sample=3)
    assert dataset.items.filter(cases=None).count() == 1
    item = dataset.items.first()
    create(names=f" {item.name.split('/')[-1]}\r\n\r\n")
    assert ReadingStudy.objects.first().cases.get().item == item


def test_classes_take_the_datasets_spelling(create):
    create(classes="covid19\r\n\r\nMass\r\nnormal\r\nCovid-19")
    assert ReadingStudy.objects.get().classes == ["COVID-19", "Mass"]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"reads_per_image": 3}, "Choose at least 3 readers"),
        ({"names": "absent.png"}, "has no absent.png"),
        ({"images": "reread"}, "valid choice"),
        ({"min_iou": "nan"}, "Enter a number"),
    ],
)
def test_a_study_that_cannot_be_read_is_refused(create, changes, message):
    assert message in create(**changes).text
    assert not ReadingStudy.objects.exists()


def test_viewers_and_outsiders_cannot_be_readers(create, viewer, outsider):
    for user in (viewer, outsider):
        assert "valid choice" in create(readers=[user.pk], reads_per_image=1).text


def test_an_image_sent_to_be_read_again_waits_for_the_next_study(dataset, ravi, maria, create):
    item = dataset.items.last()
    for _ in range(2):
        ravi.post(reverse("annotation:reread", args=["chest"]), {"item": item.pk})
    assert (
        "1 image of Ward four was sent"
        in maria.get(reverse("annotation:list", args=["chest"])).text
    )
    create(images="reread")
    assert ReadingStudy.objects.get().cases.get().item == item
    assert not Reread.objects.exists()


def test_another_projects_image_cannot_be_sent(dataset, outsider, client_for):
    address = reverse("annotation:reread", args=["other"])
    assert client_for(outsider).post(address, {"item": dataset.items.last().pk}).status_code == 404


def test_ending_the_reading_sends_half_read_images_to_adjudication(study, reader, ravi, maria):
    save(ravi, read_of(study, reader), boxes=[box()])
    assert ravi.post(url("end", study)).status_code == 403
    maria.post(url("end", study))
    assert Counter(case.state for case in study.cases.all()) == {"disputed": 1, "reading": 5}


def test_handing_over_moves_only_unfinished_images(study, reader, reader2, manager, ravi, maria):
    save(ravi, read_of(study, reader), boxes=[box()])
    form = {"worklist": study.worklists.get(reader=reader).pk, "successor": reader2.pk}
    assert "no unfinished image" in maria.post(url("hand-over", study), form, follow=True).text
    maria.post(url("hand-over", study), form | {"successor": manager.pk})
    taken = study.worklists.get(reader=manager).reads.values_list("case__number", flat=True)
    assert sorted(taken) == [2, 3, 4, 5, 6]
    assert read_of(study, reader).done
    blinded = User.objects.filter(memberships__blinded=True)
    assert set(blinded) == {reader2, manager}


def test_work_in_progress_is_not_deleted(study, dataset, reader, ravi, maria):
    save(ravi, read_of(study, reader), boxes=[box()])
    assert "End the reading before" in maria.post(url("delete", study), follow=True).text
    maria.post(url("end", study))
    maria.post(url("delete", study))
    assert not ReadingStudy.objects.exists()


def test_proposals_are_the_models_best_boxes_and_close_calls_come_first(dataset, reader):
    study = start(dataset, [reader], sample=3, classes=["Covid-19"], uncertain_first=True)
    card = Card.model_construct(box_classes=("COVID-19", "Mass"))
    scored = [("Mass", 0.9), ("COVID-19", 0.8), ("COVID-19", 0.5), ("COVID-19", 0.1)]
    answers = [("COVID-19", 0.9), ("No finding", 0.3), ("COVID-19", 0.55)]
    for case, (label, chance) in zip(study.cases.all(), answers, strict=True):
        result = Result(
            file="",
            status="ok",
            label=label,
            probabilities={"COVID-19": chance, "No finding": 1 - chance},
            boxes=[Box(name, (1, 1, 9, 9), score) for name, score in scored],
            model=ModelName(name="detector", version="1"),
        )
        set_proposals(case, result, card, 1)
        case.save()
    cases = [read.case for read in in_order(study.worklists.get())]
    assert [case.number for case in cases] == [3, 2, 1]
    assert [(p["label"], p["score"]) for p in cases[0].proposals] == [
        ("Covid-19", 0.8),
        ("Covid-19", 0.5),
    ]
    assert cases[1].proposals == []


def test_the_study_page_needs_no_more_queries_for_more_reads(study, reader, ravi, maria):
    def queries():
        with CaptureQueriesContext(connection) as captured:
            assert maria.get(url("study", study)).status_code == 200
        return len(captured)

    save(ravi, read_of(study, reader), boxes=[box()])
    few = queries()
    for number in range(2, 7):
        save(ravi, read_of(study, reader, number), boxes=[box()])
    assert queries() == few
