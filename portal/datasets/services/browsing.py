"""Which of a dataset's images a filter means. The grid and the bulk actions share it."""

from dataclasses import dataclass
from typing import Any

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
    duplicate_group: str = ""
    search: str = ""

    def apply(self, dataset: Dataset, summary: Summary) -> QuerySet[Item]:
        exact = {f: getattr(self, f) for f in ("source", "view", "patient", "duplicate_group")}
        items = dataset.items.filter(**{field: value for field, value in exact.items() if value})
        if self.label:
            items = items.filter(labels__in=summary.label_sets_with(self.label))
        if self.search:
            items = items.filter(Q(name__icontains=self.search) | Q(patient__icontains=self.search))
        chosen = (ANNOTATION, self.annotation), (DUPLICATES, self.duplicates), (STATUS, self.status)
        items = items.filter(*(options[key][1] for options, key in chosen if key in options))
        # Copies of one picture stand side by side.
        return items.order_by(*(["duplicate_group"] if self.duplicates == "yes" else []), "pk")


def menus(summary: Summary, chosen: Filter) -> list[dict[str, Any]]:
    """The filter's drop-down lists, without those that offer no choice."""
    offered = {
        "label": ("Class", {label: f"{label} ({n:,})" for label, n in summary.classes.items()}),
        "source": ("Source", {source: source for source in sorted(summary.sources) if source}),
        "view": ("View", {view: view for view in sorted(summary.views) if view}),
        "annotation": ("Annotation", {key: text for key, (text, _) in ANNOTATION.items()}),
        "duplicates": ("Duplicates", {key: text for key, (text, _) in DUPLICATES.items()}),
        "status": ("Status", {key: text for key, (text, _) in STATUS.items()}),
    }
    return [
        {"name": name, "title": title, "options": options.items(), "value": getattr(chosen, name)}
        for name, (title, options) in offered.items()
        if len(options) > 1 or getattr(chosen, name)
    ]


def neighbours(item: Item, chosen: Filter, summary: Summary) -> tuple[int | None, int | None]:
    """The ids before and after an image in the filtered grid."""
    before, after = Q(pk__lt=item.pk), Q(pk__gt=item.pk)
    if chosen.duplicates == "yes":
        same = Q(duplicate_group=item.duplicate_group)
        before = Q(duplicate_group__lt=item.duplicate_group) | same & before
        after = Q(duplicate_group__gt=item.duplicate_group) | same & after
    pks = chosen.apply(item.dataset, summary).values_list("pk", flat=True)
    return pks.filter(before).last(), pks.filter(after).first()
