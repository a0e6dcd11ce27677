from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from cxrcore.datasets import read_dataset, survey
from cxrcore.datasets.duplicates import group_duplicates
from cxrcore.datasets.selection import select
from cxrcore.imaging import read_radiograph, scrub

pytestmark = pytest.mark.realdata


@pytest.mark.parametrize(
    ("name", "images", "patients", "boxes", "classes"),
    [
        ("darkcovidnet", 1124, 682, 0, {"Covid-19": 124, "No_findings": 500, "Pneumonia": 500}),
        ("darkcovidnet.csv", 1124, 682 + 82, 0, {"Covid-19": 124}),
        ("covid-lesions", 60, 42, 111, {"COVID-19": 60}),
        ("cohen", 609, 360, 0, {"COVID-19": 423}),
        ("hannover", 243, 71, 0, {"COVID-19": 243}),
        ("kermany", 3000, None, 0, {"normal": 1000, "bacterial": 1000, "viral": 1000}),
        ("nih", 751 + 238, None, 834, {"No Finding": 238}),
    ],
)
def test_published_counts(real_data, name, images, patients, boxes, classes):
    entries = survey(real_data / name).entries
    assert (len(entries), sum(len(entry.marks) for entry in entries)) == (images, boxes)
    assert patients in (None, len({entry.patient for entry in entries} - {""}))
    assert Counter(label for entry in entries for label in entry.labels).items() >= classes.items()


def test_nih_and_covid_lesions_make_nine_classes(real_data):
    dataset = read_dataset(real_data / "nih", real_data / "covid-lesions")
    selection = select(dataset, detection=True)
    boxed = [sample for sample in selection.samples if sample.boxes]
    assert (len(selection.box_classes), len(selection.samples), dataset.skipped) == (9, 1049, ())
    assert (len({s.patient for s in boxed}), sum(len(s.boxes) for s in boxed)) == (624 + 42, 945)


def test_hannover_is_found_in_cohen_without_its_names(real_data):
    samples = read_dataset(real_data / "cohen", real_data / "hannover").samples
    groups = defaultdict(list)
    nameless = group_duplicates([replace(sample, name="", patient="") for sample in samples])
    for sample, found in zip(samples, nameless, strict=True):
        groups[found.duplicate_group or sample.name].append(sample)
    shared = [g for g in groups.values() if len(g) > 1 and g[-1].source == "hannover"]
    assert len(shared) >= 98
    assert all(len({Path(sample.name).stem for sample in group}) == 1 for group in shared)


def test_nih_visits_are_not_copies(real_data):
    samples = read_dataset(real_data / "darkcovidnet", real_data / "nih").samples
    stems = defaultdict(set)
    for sample in samples:
        if sample.duplicate_group and sample.patient_known:
            stems[sample.duplicate_group].add(Path(sample.name).stem)
    assert Counter(map(len, stems.values())) == {1: 39, 2: 1}


def test_every_dicom_file_is_bone_white_and_survives_scrubbing(real_data):
    legs = []
    for path in sorted((real_data / "dicom").iterdir()):
        image = read_radiograph(path)
        assert read_radiograph(scrub(path.read_bytes())).sha256() == image.sha256()
        shown = image.display()
        row = shown[image.height * 2 // 5]
        spine_or_shin, lung_or_air = row[image.width // 2], row[image.width * 3 // 10]
        assert spine_or_shin > lung_or_air
        legs += [shown.astype(int)] * path.name.startswith("RG3")
    assert [np.abs(leg - legs[0]).mean() < 2 for leg in legs] == [True] * 5
