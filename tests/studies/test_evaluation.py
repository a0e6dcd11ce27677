import pytest

from cxrcore.datasets.model import Dataset
from cxrcore.errors import CxrError
from cxrcore.registry import get_plugin
from cxrcore.studies.external import select_external, set_apart
from tests.metrics.made_up import dataset, sample


def test_other_data_takes_the_models_class_names():
    data = dataset(8, ("covid19", "Normal", "Mass", "viral"))
    recipe = get_plugin("cnn10").recipe(merge={"bacterial": "Pneumonia", "Viral": "Pneumonia"})
    chosen = select_external(data, recipe, ("COVID-19", "No_findings", "Pneumonia"))
    assert [one.labels[0] for one in chosen.samples[::2]] == [
        "COVID-19",
        "No_findings",
        "Pneumonia",
    ]
    assert [one.item for one in chosen.excluded] == ["4.png", "5.png"]


def test_a_class_of_all_the_rest_takes_classes_that_training_never_had():
    recipe = get_plugin("cnn10").recipe(merge={"COVID-19": "COVID-19", "*": "Other"})
    chosen = select_external(dataset(4, ("Covid-19", "Mass")), recipe, ("COVID-19", "Other"))
    assert (chosen.classes, chosen.excluded) == (("COVID-19", "Other"), ())


def test_a_detector_is_scored_on_its_diagnosis_where_there_are_no_boxes():
    data = dataset(4, ("Mass", "Nodule"))
    assert (
        len(select_external(data, get_plugin("yolov1").recipe(), ("Mass", "Nodule")).samples) == 4
    )


def test_data_with_none_of_the_models_classes_is_refused():
    with pytest.raises(CxrError, match="knows a and b, but the data has Mass"):
        select_external(Dataset((sample(0, "Mass"),)), get_plugin("cnn10").recipe(), ("a", "b"))


def test_a_copy_takes_its_patients_other_images_out_with_it():
    training = [sample(100), sample(102)]
    tested = [
        sample(0, sha256=training[0].sha256),
        sample(1),
        sample(2, patient=training[1].patient),
        sample(4),
    ]
    kept, overlap = set_apart(tested, training)
    assert kept == tested[3:]
    assert (overlap["images"], overlap["copies"], overlap["independent"]) == (3, 1, True)
