"""Which of a dataset's images a filter means. The grid and the bulk actions share it."""

from dataclasses import dataclass

from django.db.models import Q, QuerySet

from portal.datasets.models import Dataset, Item
from portal.datasets.services.counts import Summary

ANNOTATION = {
    "boxes": ("With boxes", ~Q(boxes=[])),
    "no-boxes": ("Without boxes", Q(boxes=[])),
    "read": ("Read in the reading room", Q(labelled_by=Item.LabelledBy.READERS)),
    "unread": ("Not read yet", ~Q(labelled_by=Item.LabelledBy.READERS)),
    "relabelled": ("Relabelled", Q(labelled_by=Item.LabelledBy.EDIT)),
    "unlabelled": ("Unlabelled", Q(labels=[])),
}
DUPLICATES = {
    "yes": ("Duplicates", Q(duplicate_group__gt="")),
    "no": ("Without a duplicate", Q(duplicate_group="")),
}
STATUS = {
    "included": ("Included", Q(excluded=False)),
    "excluded": ("Excluded", Q(excluded=True)),
}


@dataclass(frozen=True)
class Filter:
    """An empty field lets everything through."""

    label: str = ""
    source: str = ""
    view: str = ""
    annotation: str = ""
    duplicates: str = ""
    status: str = ""
    patient: str = ""
    search: str = ""

    def apply(self, dataset: Dataset, summary: Summary) -> QuerySet[Item]:
        exact = {"source": self.source, "view": self.view, "patient": self.patient}
        items = dataset.items.filter(**{field: value for field, value in exact.items() if value})
        if self.label:
            items = items.filter(labels__in=summary.label_sets_with(self.label))
        if self.search:
            items = items.filter(Q(name__icontains=self.search) | Q(patient__icontains=self.search))
        chosen = (ANNOTATION, self.annotation), (DUPLICATES, self.duplicates), (STATUS, self.status)
        items = items.filter(*(options[key][1] for options, key in chosen if key in options))
        # Copies of one picture stand side by side.
        return items.order_by(*(["duplicate_group"] if self.duplicates == "yes" else []), "pk")
