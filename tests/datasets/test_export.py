import os
import subprocess
import sys
from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pycocotools.coco import COCO

from cxrcore.datasets import Box, Dataset, Read, read_dataset
from cxrcore.datasets.export import FORMATS, export
from cxrcore.errors import CxrError
from tests.datasets.build import boxes, read, sample, write
from tests.imaging.files import PICTURE, dicom

NAMES = st.sampled_from(["10", "2", "=SUM(A1)", "<b>", "肺炎", "no", "a, b", "Mass: left"])
EDGE = st.floats(0, 35).map(lambda edge: round(edge, 2))
BOX = st.builds(
    lambda name, x, y, w, h: Box(name, (x, y, x + w + 2, y + h + 2)), NAMES, *[EDGE] * 4
)
IMAGE = st.tuples(st.lists(BOX, max_size=3), st.sampled_from([(), ("No finding",), ("Flu",)]))


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    folder = write(tmp_path_factory.mktemp("set"), "x/a.png y/a.png y/A.jpg z/train.txt.png")
    return [
        replace(s, source="set", patient=f"set/p{i // 2}", patient_known=True)
        for i, s in enumerate(read_dataset(folder).samples)
    ]


def content(samples):
    return {
        s.sha256: (s.labels, s.patient, sorted((b.label, *np.round(b.xyxy, 2)) for b in s.boxes))
        for s in samples
    }


@pytest.mark.parametrize("format", FORMATS)
@settings(max_examples=12)
@given(images=st.lists(IMAGE, min_size=1, max_size=4))
def test_export_then_import_gives_the_same(format, images, originals, tmp_path_factory):
    samples = []
    for original, (drawn, labels) in zip(originals, images, strict=False):
        names = {box.label for box in drawn} | set(labels) - ({"No finding"} if drawn else set())
        samples.append(replace(original, boxes=tuple(drawn), labels=tuple(sorted(names))))
    folder = tmp_path_factory.mktemp(format)
    export(Dataset(tuple(samples)), format, folder)
    again = read_dataset(folder)
    assert (content(again.samples), again.skipped) == (content(samples), ())


@pytest.mark.parametrize(("format", "file"), [("coco", "annotations.json"), ("yolo", "data.yaml")])
def test_an_exports_label_file_brings_its_patients(format, file, originals, tmp_path):
    boxed = {"labels": ("Mass",), "boxes": (Box("Mass", (1, 2, 30, 40)),)}
    samples = tuple(replace(original, **boxed) for original in originals)
    export(Dataset(samples), format, tmp_path)
    assert content(read_dataset(tmp_path / file).samples) == content(samples)


def test_csv_keeps_readers_and_facts(originals, tmp_path):
    facts = {"view": "PA", "sex": "F", "age": 61.5, "split": "test", "labels": ("Mass",)}
    facts["reads"] = Read("R1", ("Mass",)), Read("R2", ("No finding",))
    facts["boxes"] = (Box("Mass", (1, 2, 30, 40), reader="R1"),)
    export(Dataset((replace(originals[0], **facts),)), "csv", tmp_path)
    [again] = read_dataset(tmp_path).samples
    assert {field: getattr(again, field) for field in facts} == facts


def test_pycocotools_reads_coco(boxed_phantoms, tmp_path):
    samples, _ = read(boxed_phantoms)
    export(Dataset(tuple(samples.values())), "coco", tmp_path)
    coco = COCO(tmp_path / "annotations.json")
    assert len(coco.imgs) == 60
    for number, image in coco.imgs.items():
        found = [(coco.cats[a["category_id"]]["name"], *a["bbox"]) for a in coco.imgToAnns[number]]
        expected = boxes(samples[(tmp_path / image["file_name"]).resolve(strict=True).stem])
        assert [(name, x, y, x + w, y + h) for name, x, y, w, h in found] == expected


ULTRALYTICS = """
import sys
from unittest.mock import patch
from ultralytics.data import YOLODataset
from ultralytics.data.utils import check_det_dataset

with patch("ultralytics.data.utils.check_font"):  # it would download one
    data = check_det_dataset(sys.argv[1], autodownload=False)
parts = [YOLODataset(data[part], data=data, augment=False).labels for part in ("train", "val")]
boxes = sum(len(image["cls"]) for part in parts for image in part)
print(list(data["names"].values()), [len(part) for part in parts], boxes)
"""


def test_stock_ultralytics_reads_yolo(boxed_phantoms, tmp_path):
    export(read_dataset(boxed_phantoms), "yolo", tmp_path / "out")
    quiet = {"YOLO_OFFLINE": "true", "YOLO_AUTOINSTALL": "false", "YOLO_CONFIG_DIR": str(tmp_path)}
    command = [sys.executable, "-c", ULTRALYTICS, tmp_path / "out/data.yaml"]
    printed = subprocess.check_output(command, env=os.environ | quiet, text=True)
    assert printed.splitlines()[-1] == "['COVID-19', 'Pneumonia'] [48, 12] 60"
    patients = [{f.name[:8] for f in tmp_path.glob(f"out/images/{p}/*")} for p in ("train", "val")]
    assert not patients[0] & patients[1]


def test_a_finding_without_a_box_is_not_offered_as_a_negative(originals, tmp_path):
    export(Dataset((replace(originals[0], labels=("Flu",)),)), "yolo", tmp_path)
    assert [file.parent.name for file in tmp_path.rglob("*.png")] == ["unboxed"]
    assert not list(tmp_path.rglob("*.txt"))


@pytest.mark.parametrize("format", FORMATS)
def test_dicom_is_exported_without_identifiers(format, tmp_path):
    data = dicom(PICTURE.astype(np.uint16) * 16, PatientID="SECRET", PatientName="SECRET")
    export(read_dataset(write(tmp_path / "in", "", {"Normal/a": data})), format, tmp_path / "out")
    assert not any(b"SECRET" in file.read_bytes() for file in tmp_path.glob("out/**/*.*"))
    [image] = tmp_path.glob("out/**/a.dcm" if format == "csv" else "out/**/a.png")
    assert format == "csv" or np.array_equal(cv2.imread(image, cv2.IMREAD_UNCHANGED), PICTURE)


def test_export_overwrites_nothing_and_leaves_nothing_half_written(tmp_path):
    with pytest.raises(CxrError, match=r"gone\.png"):
        export(Dataset((sample("gone.png"),)), "csv", tmp_path / "out")
    assert not list(tmp_path.iterdir())
    with pytest.raises(CxrError, match="not empty"):
        export(Dataset(()), "csv", write(tmp_path, "mine.png"))
