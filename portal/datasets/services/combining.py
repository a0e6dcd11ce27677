"""A new dataset from several. They stay as they are, and no image is stored again."""

from collections.abc import Sequence

from cxrcore.datasets import merge
from cxrcore.parallel import batched
from cxrcore.progress import OnProgress, Progress
from portal.datasets.models import Dataset, Item
from portal.datasets.services.importing import BATCH, Commit
from portal.datasets.services.report import make_report
from portal.datasets.services.samples import to_core, to_item


def combine(
    dataset: Dataset, parts: Sequence[Dataset], on_progress: OnProgress, commit: Commit
) -> None:
    on_progress(Progress("Finding duplicates", 0, 1))
    samples = merge({part.name: to_core(part) for part in parts}).samples
    changed = Item.objects.filter(dataset__in=parts).exclude(labelled_by=Item.LabelledBy.IMPORT)
    labelled_by = {
        f"{part}/{name}": by
        for part, name, by in changed.values_list("dataset__name", "name", "labelled_by")
    }
    ids = dict(dataset.project.images.values_list("sha256", "pk"))
    with commit():
        # The parts may have been edited since an interrupted attempt.
        dataset.items.all().delete()
    for number, batch in enumerate(batched(samples, BATCH)):
        on_progress(Progress("Combining", number * BATCH, len(samples)))
        items = [to_item(sample, dataset, ids[sample.sha256]) for sample in batch]
        for item in items:
            item.labelled_by = labelled_by.get(item.name, Item.LabelledBy.IMPORT)
        with commit():
            Item.objects.bulk_create(items)
    report = make_report(dataset, "Combined datasets", samples, on_progress, besides=parts)
    with commit():
        dataset.state, dataset.report = Dataset.State.READY, report
        dataset.save(update_fields=["state", "report"])
