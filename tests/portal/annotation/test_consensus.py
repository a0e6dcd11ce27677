import json

import pytest

from portal.annotation.models import Read
from portal.datasets.services import open_image, to_core
from tests.portal.annotation.support import box, read_of, save, start, url


@pytest.fixture
def both_say(study, reader, reader2, ravi, rosa):
    def say(first, second, number=1):
        assert save(ravi, read_of(study, reader, number), **first).status_code == 200
        assert save(rosa, read_of(study, reader2, number), **second).status_code == 200
        return study.cases.get(number=number)

    return say


def sample_of(case):
    return next(one for one in to_core(case.study.dataset).samples if one.name == case.item.name)


def test_agreed_boxes_are_averaged_into_the_dataset_and_the_reads_stay(study, reader, both_say):
    left, right = box(10, 10, 50, 50), box(70, 10, 110, 50, label="Pneumonia")
    case = both_say({"boxes": [left, right]}, {"boxes": [right, box(14, 10, 50, 56)]})
    assert case.state == "agreed"
    assert sorted((one.label, one.xyxy) for one in sample_of(case).boxes) == [
        ("COVID-19", (12, 10, 50, 53)),
        ("Pneumonia", (70, 10, 110, 50)),
    ]
    assert read_of(study, reader).marks.boxes[0].xyxy == (10, 10, 50, 50)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({"boxes": [box()]}, {"finding": "none"}),
        ({"boxes": [box()]}, {"boxes": [box(label="Pneumonia")]}),
        ({"boxes": [box()]}, {"boxes": [box(30, 30, 70, 70)]}),
        ({"boxes": [box()]}, {"boxes": [box(), box(70, 70, 90, 90)]}),
        ({"boxes": [box()]}, {"labels": ["COVID-19"]}),
        ({"boxes": [box()], "grade": "typical"}, {"boxes": [box()], "grade": "atypical"}),
        ({"finding": "none"}, {"finding": "unreadable"}),
    ],
)
def test_a_disagreement_waits_for_adjudication_and_changes_no_label(both_say, first, second):
    case = both_say(first, second)
    assert (case.state, case.item.labelled_by) == ("disputed", "import")


@pytest.mark.parametrize(
    ("marks", "labels"),
    [
        ({"finding": "none"}, ("No finding",)),
        ({"grade": "negative"}, ("No finding",)),
        ({"finding": "unreadable"}, ()),
        ({"grade": "atypical"}, ("Atypical appearance",)),
        ({"labels": ["Pneumonia"], "grade": "atypical"}, ("Pneumonia",)),
    ],
)
def test_what_experiments_get_from_an_image_level_read(both_say, marks, labels):
    assert sample_of(both_say(marks, marks)).labels == labels


def test_a_changed_read_withdraws_the_consensus(study, reader, ravi, both_say):
    case = both_say({"finding": "unreadable"}, {"finding": "unreadable"})
    save(ravi, read_of(study, reader), boxes=[box()])
    assert sample_of(case).labels == tuple(case.item.imported_labels)


def test_an_adjudication_stands_until_a_read_that_it_weighed_changes(
    study, reader, ravi, maria, both_say
):
    case = both_say({"boxes": [box()]}, {"finding": "none"})
    save(maria, read_of(study, None), boxes=[box(20, 20, 60, 60)])
    assert sample_of(case).boxes[0].xyxy == (20, 20, 60, 60)

    save(ravi, read_of(study, reader), boxes=[box()], comment="faint")
    assert study.cases.get(number=1).state == "adjudicated"
    save(ravi, read_of(study, reader), boxes=[box(label="Pneumonia")])
    assert study.cases.get(number=1).state == "disputed"
    assert not sample_of(case).boxes


def test_only_managers_and_the_named_reader_adjudicate(dataset, reader, reader2, ravi, rosa):
    study = start(dataset, [reader], adjudicator=reader2, blind=False)
    save(ravi, read_of(study, reader), finding="none")
    assert ravi.get(url("adjudicate", study)).status_code == 403
    assert save(ravi, read_of(study, None), finding="none").status_code == 404
    assert rosa.get(url("adjudicate", study), {"image": 1}).status_code == 200
    assert save(rosa, read_of(study, None), boxes=[box()]).status_code == 200
    assert study.cases.get(number=1).state == "adjudicated"


def test_the_newest_study_decides(dataset, study, reader, ravi, both_say):
    case = both_say({"finding": "none"}, {"finding": "none"})
    again = Read.objects.get(case__study=start(dataset, [reader]), case__item=case.item)
    save(ravi, again, labels=["Pneumonia"])
    both_say({"boxes": [box()]}, {"boxes": [box()]})
    assert sample_of(case).labels == ("Pneumonia",)
    save(ravi, again, done=False)
    assert sample_of(case).labels == ("COVID-19",)


def test_exported_reads_give_cxr_inspect_the_agreement_that_the_page_shows(
    study, maria, both_say, tmp_path, cxr
):
    cases = [
        both_say({"boxes": [box(0, 0, 40, 40)]}, {"boxes": [box(0, 0, 40, 30)]}, 1),
        both_say({"finding": "none"}, {"finding": "none"}, 2),
        both_say({"boxes": [box()]}, {"finding": "none"}, 3),
    ]
    for item in (case.item for case in cases):
        (tmp_path / item.name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / item.name).write_bytes(
            open_image(study.project, item.image.sha256).read_bytes()
        )
    (tmp_path / "reads.csv").write_bytes(maria.get(url("export", study)).content)

    shown = maria.get(url("study", study)).context["agreement"]
    assert (shown["kappa"], shown["mean_iou"]) == pytest.approx((0.4, 0.75))
    assert json.loads(cxr("inspect", tmp_path / "reads.csv", "--json").stdout)["agreement"] == shown
