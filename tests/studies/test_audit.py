import json
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from cxr_phantoms import write_phantoms
from cxrcore.datasets import read_dataset
from cxrcore.datasets.folds import linked_groups, make_folds
from cxrcore.errors import CxrError
from cxrcore.studies.audit import audit
from cxrcore.studies.leakage import explain_leakage, find_leakage
from tests.metrics.made_up import sample


@pytest.fixture(scope="module")
def clean(phantoms):
    return read_dataset(phantoms).samples


def folds(samples, split):
    return make_folds(samples, folds=3, split=split, validation=0.2, seed=0)


def flagged(found):
    return {name: own["probes"] for name, own in found["classes"].items() if own["shortcut"]}


def shuffled(samples):
    order = np.random.default_rng(0).permutation(len(samples))
    return [replace(one, labels=samples[at].labels) for one, at in zip(samples, order, strict=True)]


def test_clean_phantoms_are_quiet_although_their_lungs_differ(clean):
    found = audit(clean, folds(clean, "patient"))
    assert (flagged(found), found["shortcut"], found["complete"]) == ({}, False, True)
    assert [finding["level"] for finding in found["findings"]] == ["prevented"]
    json.dumps(found, allow_nan=False)


def test_a_corner_mark_is_flagged_until_the_labels_are_shuffled(tmp_path):
    marked = read_dataset(write_phantoms(tmp_path, 60, size=128, corner_mark="Pneumonia")).samples
    found = audit(marked)
    assert flagged(found) == {"Pneumonia": ["rim"]}
    assert "Pneumonia can be told without the lungs, from the outer rim" in found["verdict"]
    assert flagged(audit(shuffled(marked))) == {}


def test_a_class_saved_in_its_own_format_is_flagged(clean, tmp_path):
    def as_tiff(one):
        Image.open(one.file).save(path := tmp_path / f"{one.sha256}.tif")
        return replace(one, file=path)

    found = audit([as_tiff(one) if "COVID-19" in one.labels else one for one in clean])
    assert flagged(found) == {"COVID-19": ["file"]}


def test_a_class_from_its_own_source_is_flagged(clean):
    found = audit([replace(one, source=str("COVID-19" in one.labels)) for one in clean])
    assert flagged(found) == {"COVID-19": ["source"]}


def test_a_split_by_image_is_reported_and_does_not_reach_the_probes(clean):
    found = audit(clean, folds(clean, "image"))
    assert found["leakage"]["leaked_images"] > 20
    assert "Split by patient" in found["findings"][0]["text"]
    assert found["classes"] == audit(clean)["classes"]


def test_too_few_patients_are_not_called_clean(clean):
    found = audit(clean[::10])
    assert (found["shortcut"], found["complete"]) == (False, False)
    assert found["verdict"].startswith("There are too few patients")


def test_one_class_gives_an_incomplete_audit_and_none_is_refused(clean):
    found = audit([one for one in clean if "COVID-19" in one.labels])
    assert (found["shortcut"], found["complete"]) == (False, False)
    with pytest.raises(CxrError, match="No image has a label"):
        audit([replace(one, labels=()) for one in clean])


def test_each_kind_of_leak_is_counted_and_explained():
    samples = [
        sample(0, "a", split="train"),
        sample(1, "a", split="test"),
        sample(2, "a", duplicate_group="x", source="north"),
        sample(4, "b", duplicate_group="x", source="south"),
        sample(6, "b", patient_known=False),
    ]
    leakage = find_leakage(samples, linked_groups(samples), [])
    assert leakage == {
        "leaked_images": 0,
        "leak_if_split_by_image": pytest.approx(4 * 0.8 / 5),
        "leaked_in_given_split": 1,
        "duplicate_groups": 1,
        "duplicates_across_sources": 1,
        "conflicting_labels": 1,
        "unknown_patients": 1,
    }
    levels = [finding["level"] for finding in explain_leakage(leakage)]
    assert levels == ["prevented", "warning", "prevented", "warning", "warning"]


@pytest.mark.realdata
def test_covid_19_in_the_darkcovidnet_data_is_a_shortcut(real_data):
    samples = read_dataset(real_data / "darkcovidnet").samples
    assert flagged(audit(samples)) == {"Covid-19": ["file", "rim"]}
