import shutil
from dataclasses import replace
from io import BytesIO

import cv2
import numpy as np
import pydicom
import pytest
from django.apps import apps
from django.core import serializers

from cxr_phantoms import phantom
from cxrcore.datasets import read_dataset
from cxrcore.errors import CxrError
from cxrcore.imaging import read_radiograph
from portal.datasets.models import Dataset, Image
from portal.datasets.services import class_counts, import_paths, importing, open_image, to_core
from portal.datasets.services.images import thumbnail
from portal.jobs import services as jobs
from portal.storage import StoredFile
from tests.portal.datasets.support import decide, preview_of, stored, upload, url


def from_server(client, run_jobs, path, name="Ward"):
    client.post(url("server-folder"), {"name": name, "path": str(path)})
    run_jobs()
    return Dataset.objects.get(name=name)


def comparable(samples):
    return [replace(sample, file=None) for sample in samples]


def test_the_portal_reads_a_folder_as_the_command_line_does(project, few_boxed):
    dataset = import_paths(project, few_boxed.name, [few_boxed])
    assert comparable(to_core(dataset).samples) == comparable(read_dataset(few_boxed).samples)


def test_several_paths_are_sources_as_on_the_command_line(project, few, few_boxed):
    dataset = import_paths(project, "Both", [few, few_boxed])
    assert comparable(to_core(dataset).samples) == comparable(read_dataset(few, few_boxed).samples)


def test_a_stored_image_is_the_picture_that_its_hash_names(project, dataset):
    for sample in to_core(dataset).samples:
        assert read_radiograph(open_image(project, sample.sha256)).sha256() == sample.sha256


def test_a_picture_in_two_datasets_is_stored_once_and_reported(project, dataset, few):
    again = import_paths(project, "Again", [few])
    assert Image.objects.count() == len(stored("images")) == 12
    assert again.report["shared"] == [{"name": "Ward", "images": 12}]


def test_projects_share_no_images(project, other_project, dataset, few):
    theirs = import_paths(other_project, "Ward", [few])
    assert theirs.report["shared"] == []
    assert len(stored("images")) == 24


def test_copies_are_grouped_and_their_conflict_is_reported(project, client, ward):
    original = min((ward / "COVID-19").iterdir())
    smaller = cv2.resize(cv2.imread(str(original)), (100, 100), interpolation=cv2.INTER_AREA)
    cv2.imwrite(str(ward / "Pneumonia" / "copy.jpg"), smaller)
    dataset = import_paths(project, "Ward", [ward])
    copies = dataset.items.exclude(duplicate_group="")
    assert {item.file_name for item in copies} == {original.name, "copy.jpg"}
    assert dataset.report["conflicts"][0]["labels"] == ("COVID-19", "Pneumonia")
    assert "copy.jpg" in client.get(url("report", dataset.pk)).text


def test_bad_files_are_listed_once_however_often_the_import_runs(project, client, ward):
    (ward / "COVID-19" / "empty.png").touch()
    (ward / "COVID-19" / "notes.docx").write_text("not an image")
    for _ in range(2):
        dataset = import_paths(project, "Ward", [ward])
    assert dataset.items.count() == 12
    assert dataset.skips.count() == 2
    assert "The file is empty." in client.get(url("report", dataset.pk)).text


def test_a_folder_of_bad_files_fails_with_the_cause(project, tmp_path):
    (tmp_path / "a.png").touch()
    with pytest.raises(CxrError, match=r"a\.png: The file is empty"):
        import_paths(project, "Bad", [tmp_path])
    assert not project.datasets.ready().exists()


def test_a_label_too_long_to_index_costs_only_its_image(project, ward):
    first, second = (path.relative_to(ward) for path in sorted(ward.rglob("*.png"))[:2])
    (ward / "labels.csv").write_text(f"image,label\n{first},{'x' * 3000}\n{second},Mass\n")
    dataset = import_paths(project, "Ward", [ward])
    assert dataset.items.count() == 11
    assert dataset.skips.get().item == str(first)


def test_an_interrupted_import_resumes_and_adds_nothing_twice(
    client, run_jobs, root, few_boxed, monkeypatch
):
    folder = shutil.copytree(few_boxed, root / "lesions")
    table = next(folder.glob("*.csv"))
    header, row = table.read_text().splitlines()[:2]
    bad = dict(zip(header.split(","), row.split(","), strict=True))
    bad |= {"label": "Mass", "x_min": "5", "x_max": "5", "y_min": "5", "y_max": "9"}
    table.write_text(table.read_text() + ",".join(bad.values()) + "\n")
    dataset = from_server(client, run_jobs, folder)
    decide(client, dataset)

    read, examine = [], importing.examine
    last = max(folder.rglob("*.png")).name

    def fails_once(entry, **options):
        read.append(entry.name)
        if entry.name.endswith(last) and read.count(entry.name) == 1:
            raise MemoryError
        return examine(entry, **options)

    monkeypatch.setattr(importing, "BATCH", 4)
    monkeypatch.setattr(importing, "examine", fails_once)
    (job,) = run_jobs(check=False)
    assert (job.state, dataset.items.count()) == ("failed", 8)
    assert not Dataset.objects.ready().exists()

    jobs.retry(job)
    run_jobs()
    assert len(read) == 12 + 4
    assert Dataset.objects.ready().get().items.count() == len(stored("images")) == 12
    assert "has no area" in dataset.skips.get().reason


def test_a_cancelled_import_writes_nothing_more(client, run_jobs, ward, monkeypatch):
    dataset = from_server(client, run_jobs, ward)
    decide(client, dataset)
    survey = importing.survey_paths

    def cancelled_meanwhile(*arguments):
        jobs.cancel(Dataset.objects.get().job)
        return survey(*arguments)

    monkeypatch.setattr(importing, "survey_paths", cancelled_meanwhile)
    assert [job.state for job in run_jobs()] == ["cancelled"]
    assert not dataset.items.exists()


def dicom(seed, **fields):
    pixels = phantom(seed, "No finding", 128)[0].astype(np.uint16) * 16
    file = pydicom.Dataset()
    file.SOPClassUID = pydicom.uid.ComputedRadiographyImageStorage
    file.set_pixel_data(pixels, "MONOCHROME2", 12)
    file.update({"Modality": "CR", **fields})
    file.save_as(data := BytesIO(), enforce_file_format=True)
    return data.getvalue()


def test_no_identifier_outlives_an_import(client, run_jobs, project):
    who = {"PatientName": "Quixote^Alonso", "PatientID": "MRN-90210", "InstitutionName": "Quixote"}
    files = {f"Normal/{seed}.dcm": dicom(seed, **who) for seed in (1, 2)}
    dataset = upload(client, "Ward", files | {"Mass/3.dcm": dicom(3, PatientID="MRN-90211")})
    run_jobs()
    decide(client, dataset)
    run_jobs()

    rows = [row for model in apps.get_models() for row in model.objects.all()]
    everything = [serializers.serialize("json", rows).encode()]
    everything += [StoredFile(key).read_bytes() for key in stored("")]
    assert not [data for data in everything if b"Quixote" in data or b"MRN-902" in data]
    assert dataset.items.count() == 3
    assert dataset.items.values("patient").distinct().count() == 2
    assert read_radiograph(to_core(dataset).samples[0].file).pixels.max() > 255


def test_the_preview_imports_nothing_and_classes_can_be_mapped(client, run_jobs, ward):
    dataset = from_server(client, run_jobs, "ward")
    assert preview_of(client, dataset)["classes"] == [
        ["COVID-19", 4],
        ["No finding", 4],
        ["Pneumonia", 4],
    ]
    assert not stored("images")
    decide(client, dataset, rename={"COVID-19": "Pneumonia", "No finding": ""})
    run_jobs()
    assert class_counts(dataset) == {"Pneumonia": 8}
    assert dataset.items.filter(labels=[]).count() == 4
    assert len(list(ward.rglob("*.png"))) == 12


@pytest.fixture
def unknown_table(root, few):
    (folder := root / "export").mkdir()
    lines = ["Bild;Wer;Befund"]
    for number, image in enumerate(sorted(few.rglob("*.png"))):
        shutil.copy(image, folder / f"{number:02}.png")
        lines.append(f"{number:02}.png;p{number // 3};{image.parent.name}")
    (folder / "Liste.csv").write_text("\n".join(lines))
    return folder


def test_an_unknown_table_is_mapped_then_previewed_again(client, run_jobs, unknown_table):
    dataset = from_server(client, run_jobs, unknown_table)
    assert preview_of(client, dataset)["table"]["headers"] == ["Bild", "Wer", "Befund"]
    decide(client, dataset, column_image="Bild", column_patient="Wer", column_label="Befund")
    run_jobs()
    preview = preview_of(client, dataset)  # though Import was pressed
    assert (preview["patients"], len(preview["classes"])) == (4, 3)
    decide(client, dataset)
    run_jobs()
    assert class_counts(dataset) == {"COVID-19": 4, "No finding": 4, "Pneumonia": 4}


def test_a_wrong_mapping_can_be_put_right(client, run_jobs, unknown_table):
    dataset = from_server(client, run_jobs, unknown_table)
    decide(client, dataset, go=False, column_image="Wer", column_label="Befund")
    run_jobs(check=False)
    decide(client, dataset, go=False, column_image="Bild", column_label="Befund")
    run_jobs()
    assert len(preview_of(client, dataset)["classes"]) == 3


def test_laterals_are_left_out_unless_asked_for(client, run_jobs, ward):
    image = min(ward.rglob("*.png")).relative_to(ward)
    (ward / "views.csv").write_text(f"image,label,view\n{image},COVID-19,L\n")
    dataset = from_server(client, run_jobs, ward)
    assert preview_of(client, dataset)["reasons"][0]["reason"] == "A lateral view."
    decide(client, dataset, go=False, all_views="on")
    run_jobs()
    decide(client, dataset)
    run_jobs()
    assert dataset.items.count() == 12


def test_a_double_click_starts_one_import(client, run_jobs, ward):
    dataset = from_server(client, run_jobs, ward)
    for _ in range(2):
        client.post(url("decide", dataset.pk), {"import": ""})
    assert len(run_jobs()) == 1


@pytest.mark.parametrize("path", ["{outside}", "../private", "link", "link/COVID-19", "missing"])
def test_a_path_outside_the_allowed_folders_is_refused(client, root, few, path):
    outside = shutil.copytree(few, root.parent / "private")
    (root / "link").symlink_to(outside)
    answer = client.post(url("server-folder"), {"name": "X", "path": path.format(outside=outside)})
    assert "not found in the allowed server folders" in answer.text
    assert not Dataset.objects.exists()


def test_links_that_leave_a_server_folder_are_not_followed(client, run_jobs, ward, few_boxed):
    (ward / "Elsewhere").symlink_to(few_boxed / "images")
    (ward / "COVID-19" / "link.png").symlink_to(min(few_boxed.rglob("*.png")))
    dataset = from_server(client, run_jobs, ward)
    decide(client, dataset)
    run_jobs()
    assert dataset.items.count() == 12
    assert sorted(skip.item for skip in dataset.skips.all()) == ["COVID-19/link.png", "Elsewhere"]


def test_a_folder_that_became_a_link_after_its_preview_is_refused(client, run_jobs, ward, few):
    dataset = from_server(client, run_jobs, ward)
    shutil.rmtree(ward)
    ward.symlink_to(few)
    decide(client, dataset)
    assert "allowed server folders" in run_jobs(check=False)[0].error


@pytest.mark.parametrize(
    ("shape", "expected"),
    [((3001, 2001), (256, 171)), ((100, 80), (100, 80)), ((1, 4000), (1, 256))],
)
def test_a_thumbnail_keeps_the_shape(shape, expected):
    pixels = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    radiograph = read_radiograph(cv2.imencode(".bmp", pixels)[1].tobytes())
    assert read_radiograph(thumbnail(radiograph)).pixels.shape == expected


def test_only_large_images_get_their_thumbnail_before_it_is_asked_for(client, project, ward):
    large = cv2.resize(phantom(99, "Pneumonia", 128)[0], (1300, 1300))
    cv2.imwrite(str(ward / "Pneumonia" / "large.jpg"), large)
    dataset = import_paths(project, "Ward", [ward])
    assert len(stored("thumbnails")) == 1
    small = url("thumbnail", dataset.items.earliest("pk").image.sha256)
    assert client.get(small).content == client.get(small).content
    assert len(stored("thumbnails")) == 2


def test_the_preview_counts_patients_that_are_known_by_their_folders(client, run_jobs, few):
    images = sorted(few.rglob("*.png"))[:3]
    files = {f"set/Mass/patient00{n // 2}/view{n}.png": images[n].read_bytes() for n in range(3)}
    dataset = upload(client, "Folders", files)
    run_jobs()
    preview = preview_of(client, dataset)
    assert (preview["patients"], preview["without_patient"]) == (2, 0)
