"""What a study found: agreement between its readers, and every read as a table."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any

from django.db.models import Count, QuerySet

from cxrcore.metrics.agreement import Opinion, agreement
from portal.annotation.marks import GRADES, Marks
from portal.annotation.models import Case, Read, ReadingStudy

CORNERS = ("x_min", "y_min", "x_max", "y_max")
COLUMNS = ("image", "patient", "reader", "label", *CORNERS, "origin", "grade", "comment")


def state_counts(study: ReadingStudy) -> dict[str, int]:
    counted = study.cases.order_by().values_list("state").annotate(Count("pk"))
    return dict.fromkeys(Case.State.values, 0) | dict(counted)


def label_and_grade_agreement(study: ReadingStudy) -> tuple[dict[str, Any] | None, ...]:
    cases = [list(reads) for _, reads in groupby(_finished(study), lambda read: read.case_id)]
    grades = (
        [Opinion(str(read), frozenset([grade])) for read in reads if (grade := read.marks.grade)]
        for reads in cases
    )
    return agreement([read.opinion(study) for read in reads] for reads in cases), agreement(grades)


def reads_table(study: ReadingStudy) -> str:
    """The finished reads, in the label format that `cxr inspect` and imports take."""
    import pandas as pd

    from cxrcore.tables import write_table

    rows = [
        row for read in _finished(study).select_related("case__item") for row in _rows(study, read)
    ]
    return write_table(pd.DataFrame(rows, columns=COLUMNS))


def summary(study: ReadingStudy, marks: Marks) -> str:
    """Marks in a few words, such as "COVID-19 (2 boxes), Typical appearance"."""
    words = []
    for label in sorted(study.labels_of(marks) - {*map(study.name_of, GRADES.values())}):
        boxes = sum(box.label == label for box in study.boxes_of(marks))
        words.append(f"{label} ({boxes} box{'es' * (boxes > 1)})" if boxes else label)
    return ", ".join(filter(None, [*words, GRADES.get(marks.grade)])) or "Nothing marked"


def _finished(study: ReadingStudy) -> QuerySet[Read]:
    reads = Read.objects.filter(worklist__study=study, done=True)
    return reads.select_related("worklist__reader").order_by("case", "pk")


def _rows(study: ReadingStudy, read: Read) -> Iterator[dict[str, Any]]:
    marks, item = read.marks, read.case.item
    shared = {
        "image": item.name,
        "patient": item.patient if item.patient_known else "",
        "reader": str(read),
        "grade": marks.grade,
        "comment": marks.comment,
    }
    for box in marks.boxes:
        corners = dict(zip(CORNERS, box.xyxy, strict=True))
        yield {**shared, **corners, "label": study.name_of(box.label), "origin": box.origin}
    for label in sorted(study.labels_of(marks) - {box.label for box in study.boxes_of(marks)}):
        yield {**shared, "label": label}
