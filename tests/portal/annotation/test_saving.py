import pytest

from tests.portal.annotation.support import box, read_of, save, url

A, B = "a" * 32, "b" * 32


def test_every_save_is_kept_with_its_author_and_time(study, reader, ravi):
    read = read_of(study, reader)
    save(ravi, read, done=False, boxes=[box()])
    save(ravi, read, finding="none")
    history = ravi.get(url("revisions", study, read.pk)).json()
    assert [(one["author"], one["summary"], one["done"]) for one in history] == [
        ("ravi", "No finding", True),
        ("ravi", "COVID-19 (1 box)", False),
    ]
    assert history[0]["time"] >= history[1]["time"]


def test_a_save_that_arrives_again_changes_nothing(study, reader, ravi):
    read = read_of(study, reader)
    save(ravi, read, token=A, comment="first", done=False)
    save(ravi, read, token=B, comment="second", done=False)
    assert save(ravi, read, token=A, parents=[""], comment="first", done=False).status_code == 200
    assert (read.revisions.count(), read_of(study, reader).marks.comment) == (2, "second")


def test_a_lost_answer_causes_no_false_conflict(study, reader, ravi):
    read = read_of(study, reader)
    save(ravi, read, token=A, grade="typical")
    assert save(ravi, read, parents=["", A], grade="atypical").status_code == 200
    assert read_of(study, reader).marks.grade == "atypical"


def test_a_stale_save_is_kept_but_overwrites_nothing(study, reader, ravi):
    read = read_of(study, reader)
    save(ravi, read, token=A, boxes=[box()])
    response = save(ravi, read, parents=[""], finding="none")
    assert (response.status_code, response.json()["theirs"]["token"]) == (409, A)
    assert len(read_of(study, reader).marks.boxes) == 1
    assert read.revisions.get(outcome="conflict").marks.finding == "none"


@pytest.mark.parametrize(
    ("marks", "reason"),
    [
        ({"boxes": [box(label="Fracture")]}, "no class 'Fracture'"),
        ({"boxes": [box(10, 10, 129, 50)]}, "inside the image"),
        ({"boxes": [box(10, 10, 10, 50)]}, "area"),
        ({"boxes": [box(10, 10, float("nan"), 50)]}, "finite"),
        ({"boxes": [box()] * 201}, "at most 200"),
        ({"boxes": [box()], "finding": "none"}, "can have no class"),
        ({"comment": "only a remark"}, "finished read needs"),
        ({"grade": "severe"}, "typical"),
    ],
)
def test_marks_that_make_no_sense_are_refused_with_the_reason(study, reader, ravi, marks, reason):
    response = save(ravi, read_of(study, reader), **marks)
    assert response.status_code == 400
    assert reason in response.json()["reason"]
    assert not read_of(study, reader).token


def test_a_comment_stays_text(study, reader, ravi, maria):
    save(ravi, read_of(study, reader), finding="none", comment="=1+1 <b>肺炎\0")
    assert "=1+1 &lt;b&gt;肺炎" in maria.get(url("case", study, 1)).text
    assert "'=1+1 <b>肺炎" in maria.get(url("export", study)).text


def test_nobody_else_can_open_or_change_a_read(study, reader, rosa, maria):
    read = read_of(study, reader)
    for client in (rosa, maria):
        assert client.get(url("read", study, read.pk)).status_code == 404
        assert client.get(url("revisions", study, read.pk)).status_code == 404
        assert save(client, read, finding="none").status_code == 404
