from typing import Any

from django.db import migrations, models


def fall_back_on_imported_labels(apps: Any, _: Any) -> None:
    for item in apps.get_model("datasets", "Item").objects.filter(labelled_by="readers"):
        item.before_reading = {
            "labels": item.imported_labels,
            "boxes": item.imported_boxes,
            "labelled_by": "import",
        }
        item.save(update_fields=["before_reading"])


class Migration(migrations.Migration):
    dependencies = [("datasets", "0001_initial")]

    operations = [
        migrations.AddField(
            model_name="item",
            name="before_reading",
            field=models.JSONField(blank=True, null=True),
        ),
        migrations.RunPython(fall_back_on_imported_labels, migrations.RunPython.noop),
    ]
