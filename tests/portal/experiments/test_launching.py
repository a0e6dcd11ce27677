from dataclasses import replace

import pytest

from cxrcore.recipe import Recipe
from cxrcore.registry import discover, get_plugin
from portal.datasets.services import import_paths
from portal.experiments.models import Experiment
from portal.experiments.stored import load_study
from portal.jobs.models import Job

NEW = "/projects/chest/experiments/new"
CHOICES = {"model": "darkcovidnet-modified", "preset": "smoke", "folds": 2}


@pytest.fixture
def client(client_for, manager):
    return client_for(manager)


def launched(client, **choices):
    response = client.post(NEW, CHOICES | choices)
    assert response.status_code == 302, response.context["problem"]
    return list(Experiment.objects.filter(group=Experiment.objects.first().group).order_by("pk"))


def test_without_a_dataset_the_page_says_what_to_do(client):
    assert "needs a dataset" in client.get(NEW).text


def test_a_new_plugin_appears_and_a_broken_one_is_named(client, dataset, monkeypatch):
    plugin = replace(get_plugin("cnn10"), name="acme", heads=("", "wide"))
    monkeypatch.setitem(discover().plugins, "acme", plugin)
    monkeypatch.setitem(discover().broken, "rusty", "The plugin rusty is broken.")

    page = client.get(NEW, {"model": "acme"}).text

    assert "The plugin rusty is broken." in page
    assert all(f'name="model" value="{name}"' in page for name in discover().plugins)
    assert all(f'name="{name}"' in page for name in {*Recipe.model_fields} - {"classes", "merge"})
    assert launched(client, model="acme", head="wide")[0].recipe["head"] == "wide"


def test_the_preview_shows_the_folds_that_are_launched(client, dataset):
    preview = client.get(NEW, CHOICES).context["plan"]
    assert not Job.objects.exists()

    study = load_study(launched(client)[0])

    for row, fold in zip(preview["folds"], study.folds, strict=True):
        tested = [study.samples[at] for at in fold.test]
        assert row.train.images + row.validation.images + row.test.images == 60
        assert row.test.patients == len({sample.patient for sample in tested})
        assert row.test.classes["COVID-19"] == sum("COVID-19" in s.labels for s in tested)
    assert Job.objects.count() == 3


def test_a_suggested_model_follows_the_dataset_and_a_chosen_one_stays(client, dataset):
    def shown(model):  # after a change from a dataset with boxes to this one, which has none
        query = {"model": model, "suggested": "timm-detector", "epochs": ""}
        return client.get(NEW, query, headers={"HX-Request": "true"})["HX-Replace-Url"]

    assert shown("timm-detector") == (
        f"?dataset={dataset.pk}&model=timm-classifier&preset=default&compare=none"
    )
    assert "model=cnn10" in shown("cnn10")


def test_the_previews_of_a_visit_read_the_dataset_once_and_a_launch_reads_it_afresh(
    client, dataset
):
    choices = CHOICES | {"visit": client.get(NEW, CHOICES).context["visit"]}

    def views(study):
        return {sample.view for sample in study.samples}

    dataset.items.update(view="new")
    assert "new" not in views(client.get(NEW, choices).context["plan"]["study"])
    assert views(client.get(NEW, CHOICES).context["plan"]["study"]) == {"new"}
    assert views(load_study(launched(client, **choices)[0])) == {"new"}


def test_the_plan_names_the_findings_that_a_detector_has_no_box_of(client, project, boxed_phantoms):
    items = import_paths(project, "Boxed", [boxed_phantoms]).items
    items.filter(labels=["Pneumonia"]).update(boxes=[])

    assert client.get(NEW, {"folds": 2}).context["plan"]["not_learnt"] == ["Pneumonia"]


def test_blank_fields_keep_the_preset_and_zero_is_not_blank(client, dataset):
    (experiment,) = launched(client, epochs="", weight_decay="0", class_weights="no", folds=0)

    changes = {"weight_decay": 0, "class_weights": False, "folds": 0}
    assert Recipe(**experiment.recipe) == get_plugin(CHOICES["model"]).recipe("smoke", **changes)


@pytest.mark.parametrize(
    ("choices", "problem"),
    [
        ({"epochs": "0"}, "epochs"),
        ({"epochs": "many"}, "whole number"),
        ({"learning_rate": "nan"}, "Learning rate"),
        ({"folds": "20"}, "patients"),
        ({"model": "timm-detector"}, "needs boxes"),
        ({"model": "nothing"}, "Model"),
        ({"dataset": "0"}, "Dataset"),
        ({"weights": "../weights.safetensors"}, "allowed server folders"),
        ({"compare": "models"}, "at least one other"),
        ({"compare": "models", "rivals": "timm-detector"}, "timm-detector: A detector needs"),
        ({"leave_out": ["COVID-19", "Pneumonia", "No finding"]}, "Every class"),
        ({"leave_out": "COVID-19", "rename:Pneumonia": "covid19"}, "is left out"),
    ],
)
def test_a_bad_choice_is_explained_and_queues_nothing(client, dataset, choices, problem):
    response = client.post(NEW, CHOICES | choices)

    assert response.status_code == 400
    assert problem in response.context["problem"]
    assert not Job.objects.exists()


@pytest.mark.parametrize(
    ("choices", "classes", "images"),
    [
        ({"leave_out": "Pneumonia"}, ["COVID-19", "No finding"], 40),
        ({"rename:Pneumonia": "<b>", "rename:No finding": "<b>"}, ["<b>", "COVID-19"], 60),
    ],
)
def test_classes_can_be_left_out_and_merged(client, dataset, choices, classes, images):
    assert "<b>" not in client.get(NEW, CHOICES | choices).text

    (experiment,) = launched(client, **choices)

    assert (experiment.classes, len(load_study(experiment).samples)) == (classes, images)


def test_a_clone_starts_from_the_same_choices(client, start):
    original = start(merge={"COVID-19": "COVID-19", "*": "Rest"}, epochs=7, equalise=True)

    form = client.get(f"{original.get_absolute_url()}clone", follow=True).context["form"]
    (clone,) = launched(client, **dict(form.data.lists()))

    assert clone.folds_digest == original.folds_digest
    assert clone.recipe | {"merge": {}} == original.recipe | {"merge": {}}


@pytest.mark.parametrize(
    ("compare", "field", "values"),
    [
        ("ablation", "augmentation", ["none", "none", "paper-a"]),
        ("ablation", "balance_classes", [False, True, True]),
        ("baselines", "model", ["yolov3", *["timm-classifier"] * 3, "faster-rcnn"]),
    ],
)
def test_the_papers_comparisons_share_their_folds(client, dataset, compare, field, values):
    experiments = launched(client, model="yolov3", preset="paper", compare=compare)

    assert [experiment.recipe[field] for experiment in experiments] == values
    assert len({experiment.folds_digest for experiment in experiments}) == 1


def test_a_classifier_and_a_detector_get_only_the_images_that_both_can_use(
    client, project, boxed_phantoms
):
    items = import_paths(project, "Boxed", [boxed_phantoms]).items
    unboxed = items.exclude(boxes=[]).first()
    items.filter(pk=unboxed.pk).update(boxes=[])

    first, second = map(load_study, launched(client, compare="models", rivals="timm-detector"))

    assert [s.name for s in first.samples] == [s.name for s in second.samples]
    assert first.folds == second.folds
    assert [skipped.item for skipped in first.excluded] == [unboxed.name]
