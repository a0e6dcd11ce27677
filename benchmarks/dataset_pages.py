"""Each dataset page at 1,000 and at 100,000 synthetic rows, labelled like NIH ChestX-ray14."""

import hashlib
import random
from functools import partial
from typing import Any

from benchmarks.harness import best_of, show
from benchmarks.scratch_portal import add_member, scratch_portal
from cxrcore.parallel import batched

SIZES = (1_000, 100_000)
# Each finding's share of the images.
FINDINGS = {
    "Atelectasis": 0.10,
    "Cardiomegaly": 0.025,
    "Consolidation": 0.04,
    "Edema": 0.02,
    "Effusion": 0.12,
    "Emphysema": 0.022,
    "Fibrosis": 0.015,
    "Hernia": 0.002,
    "Infiltration": 0.18,
    "Mass": 0.05,
    "Nodule": 0.056,
    "Pleural thickening": 0.03,
    "Pneumonia": 0.013,
    "Pneumothorax": 0.047,
}


def synthetic_dataset(project: Any, size: int) -> Any:
    from portal.datasets.models import Image, Item, Skip

    draw = random.Random(0)
    dataset = project.datasets.create(name=f"{size} rows", state="ready")

    def item(number: int, image: Any) -> Any:
        ill = draw.random() < 0.5  # findings come together
        found = [name for name, share in FINDINGS.items() if ill and draw.random() < 2 * share]
        boxed = found[:1] if draw.random() < 0.02 else []
        return Item(
            dataset=dataset,
            image=image,
            name=f"images/{number // 3:08}_{number % 3:03}.png",
            patient=f"NIH/{number // 3}",
            labels=found or ["No finding"],
            imported_labels=found or ["No finding"],
            boxes=[{"label": label, "xyxy": [9, 9, 99, 99], "reader": ""} for label in boxed],
            source=draw.choice(["North", "South"]),
            view=draw.choice(["PA", "AP"]),
            sex=draw.choice("FM"),
            age=min(95, max(1, round(draw.gauss(47, 17)))),
            duplicate_group=f"{number // 100:016}" if number % 100 < 2 else "",
        )

    for numbers in batched(range(size), 5000):
        hashes = (hashlib.sha256(f"{size}/{number}".encode()).hexdigest() for number in numbers)
        images = Image.objects.bulk_create(
            Image(project=project, sha256=sha256, width=1024, height=1024, fingerprint=bytes(4096))
            for sha256 in hashes
        )
        Item.objects.bulk_create(map(item, numbers, images))
    rows = range(size // 5)
    Skip.objects.bulk_create(Skip(dataset=dataset, item=f"{n}", reason=f"{n % 9}") for n in rows)
    return dataset


def pages(dataset: Any) -> dict[str, str]:
    base = dataset.get_absolute_url()
    middle = dataset.items.order_by("pk")[dataset.items.count() // 2]
    return {
        "All datasets": base.removesuffix(f"{dataset.pk}/"),
        "Grid": base,
        "Grid, last page": f"{base}?page=99999",
        "Grid, one class": f"{base}?label=Infiltration",
        "Grid, one class, last page": f"{base}?label=Infiltration&page=99999",
        "Grid, class, source and view": f"{base}?label=Mass&source=North&view=AP",
        "Grid, with boxes": f"{base}?annotation=boxes",
        "Grid, duplicates": f"{base}?duplicates=yes",
        "Grid, search": f"{base}?search=00000321",
        "Charts": f"{base}charts/",
        "Import report": f"{base}report/",
        "Classes": f"{base}classes/",
        "Export": f"{base}export/",
        "One image": f"{middle.get_absolute_url()}?label=Hernia",
    }


def main() -> None:
    rows: dict[str, dict[str, Any]] = {}
    with scratch_portal() as project:
        from django.db import connection
        from django.test import Client
        from django.test.utils import CaptureQueriesContext

        client = Client(SERVER_NAME="localhost")
        client.force_login(add_member(project, "manager"))
        for size in SIZES:
            for name, url in pages(synthetic_dataset(project, size)).items():
                with CaptureQueriesContext(connection) as queries:
                    assert client.get(url).status_code == 200, url
                row = rows.setdefault(name, {"Page": name})
                row[f"Queries at {size:,}"] = len(queries)
                row[f"ms at {size:,}"] = 1000 * best_of(partial(client.get, url))
    show("Dataset pages on SQLite", list(rows.values()))


if __name__ == "__main__":
    main()
