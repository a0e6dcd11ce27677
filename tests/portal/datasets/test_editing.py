import zipfile
from datetime import timedelta
from io import BytesIO

import pytest
from django.utils import timezone

from cxrcore.datasets import Box, read_dataset
from cxrcore.datasets.export import FORMATS
from portal.datasets.models import Dataset, Export, Image, Item
from portal.datasets.services import (
    class_counts,
    clear_reference,
    import_paths,
    set_reference,
    to_core,
)
from portal.datasets.services.housekeeping import tidy
from tests.portal.datasets.support import stored, url

AS_IMPORTED = {"COVID-19": 4, "No finding": 4, "Pneumonia": 4}


def edit(client, dataset, action, items=(), query="", **more):
    data = {"action": action, "items": [item.pk for item in items], **more}
    return client.post(url("edit", dataset.pk) + query, data, follow=True)


def rename(client, dataset, names):
    data = {"class": list(names), "new_name": list(names.values())}
    return client.post(url("classes", dataset.pk), data, follow=True)


def test_ticked_images_are_relabelled_and_can_be_restored(client, dataset, project):
    items = dataset.items.filter(labels=["COVID-19"])[:3]
    assert (
        "Relabelled 3 images as Mass." in edit(client, dataset, "relabel", items, label="Mass").text
    )
    assert class_counts(dataset) == AS_IMPORTED | {"COVID-19": 1, "Mass": 3}
    assert str(project.events.first()) == "maria relabelled 3 images as Mass in Ward"
    edit(client, dataset, "restore", everything="on")
    assert class_counts(dataset) == AS_IMPORTED


def test_all_that_a_filter_shows_is_excluded_from_training(client, dataset):
    edit(client, dataset, "exclude", query="?label=Pneumonia", everything="on")
    assert {sample.labels for sample in to_core(dataset).samples} == {
        ("COVID-19",),
        ("No finding",),
    }
    assert len(to_core(dataset).skipped) == 4
    edit(client, dataset, "include", query="?status=excluded", everything="on")
    assert class_counts(dataset) == AS_IMPORTED


def test_an_edit_reaches_no_other_dataset(client, dataset, boxed):
    edit(client, dataset, "exclude", boxed.items.all())
    assert not Item.objects.filter(excluded=True).exists()


def test_relabelling_never_contradicts_a_box(client, boxed):
    page = edit(client, boxed, "relabel", everything="on", label="COVID-19")
    assert "Left alone: 4 images with boxes of another class" in page.text
    assert class_counts(boxed) == {"COVID-19": 8, "Pneumonia": 4}
    page = edit(client, boxed, "relabel", boxed.items.filter(labels=["Pneumonia"]), label="Mass")
    assert "Left alone: 4" in page.text
    assert "Relabelled 0" not in page.text


def test_a_dataset_takes_a_new_name_unless_another_has_it(client, dataset, boxed):
    for name, answer in [("Lesions", "already a dataset"), ("a/b", "slash"), ("East", "East")]:
        assert answer in client.post(url("rename", dataset.pk), {"name": name}, follow=True).text
    assert Dataset.objects.get(pk=dataset.pk).name == "East"


@pytest.mark.parametrize("label", ["", "  ", "x" * 101, "a\0b"])
def test_an_unusable_class_name_changes_nothing(client, dataset, label):
    assert "needs a name" in edit(client, dataset, "relabel", everything="on", label=label).text
    assert "needs a name" in rename(client, dataset, {"COVID-19": "A", "Pneumonia": label}).text
    assert class_counts(dataset) == AS_IMPORTED


def test_merging_classes_renames_their_boxes(client, boxed):
    rename(client, boxed, {"COVID-19": "肺炎", "Pneumonia": "肺炎"})
    assert class_counts(boxed) == {"No finding": 4, "肺炎": 8}
    assert {box.label for sample in to_core(boxed).samples for box in sample.boxes} == {"肺炎"}


def test_two_classes_can_swap_names(client, dataset):
    rename(client, dataset, {"COVID-19": "Pneumonia", "Pneumonia": "COVID-19"})
    assert all(i.name.startswith("COVID-19/") for i in dataset.items.filter(labels=["Pneumonia"]))
    assert class_counts(dataset) == AS_IMPORTED


def test_a_reference_stands_until_the_readers_withdraw_it(client, dataset):
    item, box = dataset.items.earliest("pk"), Box("Mass", (1, 2, 30, 40))
    set_reference(item, ["Effusion"], [box])
    edit(client, dataset, "restore", everything="on")
    sample = to_core(dataset).samples[0]
    assert (sample.labels, sample.boxes) == (("Effusion", "Mass"), (box,))
    clear_reference(item)
    assert class_counts(dataset) == AS_IMPORTED


def test_a_source_s_readers_do_not_speak_for_changed_labels(client, project, ward):
    image = min(ward.rglob("*.png")).relative_to(ward)
    (ward / "reads.csv").write_text(f"image,label,reader\n{image},Mass,R1\n{image},Mass,R2\n")
    dataset = import_paths(project, "Ward", [ward])
    assert [read.reader for read in to_core(dataset).samples[0].reads] == ["R1", "R2"]
    rename(client, dataset, {"Mass": "Nodule"})
    assert to_core(dataset).samples[0].reads == ()


def test_combining_joins_spellings_and_copies_and_leaves_its_parts(
    client, run_jobs, project, dataset, ward
):
    (ward / "COVID-19").rename(ward / "covid19")
    other = import_paths(project, "Clinic", [ward])
    edit(client, other, "exclude", query="?label=Pneumonia", everything="on")
    set_reference(dataset.items.earliest("pk"), ["COVID-19"], [])
    client.post(url("combine"), {"name": "Both", "parts": [dataset.pk, other.pk]})
    run_jobs()
    both = Dataset.objects.ready().get(name="Both")
    assert class_counts(both) == {"COVID-19": 8, "No finding": 8, "Pneumonia": 4}
    assert both.report["duplicate_groups"] == 8
    assert both.items.filter(labelled_by="readers").count() == 1
    assert {item.patient.partition("/")[0] for item in both.items.all()} == {"Ward", "Clinic"}
    assert "covid19" in class_counts(other)
    assert len(stored("images")) == 12


def test_another_project_s_dataset_cannot_be_combined(client, dataset, other_project, few):
    theirs = import_paths(other_project, "Theirs", [few])
    client.post(url("combine"), {"name": "Both", "parts": [dataset.pk, theirs.pk]})
    assert not Dataset.objects.filter(name="Both").exists()


def test_deleting_frees_only_the_images_that_nothing_else_uses(
    client, run_jobs, project, dataset, few, few_boxed
):
    both = import_paths(project, "Both", [few, few_boxed])
    for image in Image.objects.all():
        client.get(url("thumbnail", image.sha256))
    client.post(url("delete", both.pk))
    run_jobs()
    assert stored("images") == sorted(item.image.key for item in dataset.items.all())
    assert Image.objects.count() == len(stored("thumbnails")) == 12


def test_images_are_not_freed_under_a_running_import(client, run_jobs, project, dataset):
    filling = project.datasets.create(name="Filling", state="filling")
    client.post(url("delete", dataset.pk))
    run_jobs()
    assert len(stored("images")) == 12
    filling.delete()
    tidy()
    run_jobs()
    assert not stored("")


@pytest.mark.parametrize("label_format", FORMATS)
def test_an_export_holds_the_present_labels(client, run_jobs, boxed, tmp_path, label_format):
    rename(client, boxed, {"COVID-19": "Mass"})
    edit(client, boxed, "exclude", query="?label=Pneumonia", everything="on")
    client.post(url("export", boxed.pk), {"format": label_format})
    run_jobs()
    answer = client.get(url("export-file", Export.objects.get().pk))
    assert f"lesions-{label_format}.zip" in answer["Content-Disposition"]
    zipfile.ZipFile(BytesIO(answer.getvalue())).extractall(tmp_path / "out")

    def labels(samples):
        return {sample.sha256: (sample.labels, len(sample.boxes)) for sample in samples}

    assert labels(read_dataset(tmp_path / "out").samples) == labels(to_core(boxed).samples)


def test_an_export_is_kept_for_a_day(client, run_jobs, dataset):
    client.post(url("export", dataset.pk), {"format": "csv"})
    run_jobs()
    tidy()
    assert len(stored("exports")) == 1
    Export.objects.update(created=timezone.now() - timedelta(hours=25))
    tidy()
    assert not stored("exports")
