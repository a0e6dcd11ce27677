import shutil

import numpy as np
import pandas as pd
import pytest
from django.core.management import call_command
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import recall_score

from cxrcore.errors import CxrError
from cxrcore.metrics import score
from portal import storage
from portal.accounts.models import Event, Project
from portal.clinic.models import Clinic, Release
from portal.clinic.services import publishing
from portal.clinic.services.release_gate import review
from portal.clinic.services.thresholds import Validation
from portal.experiments.models import Bundle
from tests.inference.films import chest, png

FILM = png(chest())
SHORTCUT = {"shortcut": True, "classes": {"COVID-19": {"shortcut": True}}}


def answering(api, **fields):
    response = api.predict(FILM, **fields)
    model = response.json().get("model")
    return f"{model['name']} {model['version']}" if model else response.status_code


def test_publishing_rolling_back_and_retiring_need_no_restart(bundle, api, manager):
    assert answering(api) == 503
    first = publishing.publish(bundle, "chest", user=manager)
    assert answering(api) == "chest 1"
    publishing.publish(bundle)
    assert answering(api) == "chest 2"
    publishing.roll_back(first)
    assert answering(api) == "chest 1"
    publishing.retire(first.model)
    assert answering(api) == 503
    assert publishing.publish(bundle).version == 3
    assert Event.objects.filter(actor="maria", action="published").count() == 1


def test_requests_never_pass_silently_to_another_model(release, bundle, api):
    trial = publishing.publish(bundle, "trial")
    assert (answering(api), answering(api, model="trial")) == ("chest 1", "trial 1")
    publishing.retire(release.model)
    assert answering(api) == 503
    publishing.publish(bundle, "trial")
    assert answering(api) == 503
    publishing.make_default(trial.model)
    assert answering(api) == "trial 2"


@pytest.mark.parametrize("fault", ["shortcut", "split by image", "never audited"])
def test_the_release_gate_needs_a_reason_which_then_travels(bundle, api, fault):
    bundle.card |= {
        "shortcut": {"audit": SHORTCUT},
        "split by image": {"recipe": bundle.card["recipe"] | {"split": "image"}},
        "never audited": {"audit": {}},
    }[fault]
    with pytest.raises(CxrError, match=fault):
        publishing.publish(bundle, reason=" \n")
    assert not Release.objects.exists()
    publishing.publish(bundle, reason="For a silent trial")
    limits = api.predict(FILM).json()["model"]["limits"]
    assert any(fault in limit and "For a silent trial" in limit for limit in limits)


def evaluation(separation, images=40, independent=True):
    sick = np.arange(images) % 2 == 0
    p = 1 / (1 + np.exp(-np.random.default_rng(0).normal(separation * (sick - 0.5))))
    names = np.array(["No finding", "COVID-19"])
    table = {"truth": names[sick * 1], "predicted": names[(p > 0.5) * 1]}
    table = pd.DataFrame(table | {"p_COVID-19": p, "p_No finding": 1 - p})
    return score(table) | {"overlap": {"independent": independent}}


@pytest.mark.parametrize(
    ("evaluations", "opens"),
    [
        ([{"separation": 2}], True),
        ([{"separation": 20}], True),
        ([{"separation": 0}], False),
        ([{"separation": 20, "images": 10}], False),
        ([{"separation": 20, "independent": False}], False),
        ([{"separation": 20}, {"separation": -1}], False),
    ],
)
def test_only_a_real_external_pass_opens_the_gate(bundle, evaluations, opens):
    bundle.card["audit"] = SHORTCUT
    for number, options in enumerate(evaluations):
        bundle.evaluations.create(dataset_name=f"Hospital {number}", metrics=evaluation(**options))
    assert review(bundle).needs_reason != opens


@pytest.mark.parametrize(
    ("options", "why"),
    [
        ({"separation": 20, "images": 10}, "on Hannover cannot settle COVID-19"),
        ({"separation": 20, "independent": False}, "overlaps the training data"),
        ({"separation": 0}, "On Hannover, COVID-19 did not reach an AUC of 0.7"),
    ],
)
def test_the_gate_says_why_an_evaluation_did_not_open_it(bundle, client_for, manager, options, why):
    bundle.card["audit"] = SHORTCUT
    bundle.save()
    bundle.evaluations.create(dataset_name="Hannover", metrics=evaluation(**options))
    assert why in client_for(manager).get(f"/projects/chest/clinic/publish/{bundle.pk}/").text
    with pytest.raises(CxrError, match=why):
        publishing.publish(bundle)


@pytest.mark.parametrize(("models", "opens"), [(1, True), (5, False)])
def test_a_few_images_are_not_many_because_every_fold_scored_them(bundle, models, opens):
    bundle.card["audit"] = SHORTCUT
    bundle.card["results"]["external"] = evaluation(20, images=20) | {"models": models}
    assert review(bundle).needs_reason != opens


def test_an_incomplete_audit_is_not_shown_as_a_clean_one(bundle, client_for, manager):
    bundle.card["audit"] |= {"complete": False}
    bundle.save()
    for path in ("", f"publish/{bundle.pk}/"):
        page = client_for(manager).get(f"/projects/chest/clinic/{path}").text.lower()
        assert "incomplete" in page
        assert "no shortcut" not in page


@given(st.integers(0, 1000), st.floats(0.05, 1))
def test_a_threshold_reaches_its_target_sensitivity(seed, target):
    rng = np.random.default_rng(seed)
    truth, probabilities = np.arange(60) % 3, rng.dirichlet([1, 1, 1], 60)
    validation = Validation(["a", "b", "c"], truth, probabilities)
    thresholds = validation.thresholds({"b": target})
    called = probabilities[:, 1] >= thresholds["b"]
    point = validation.operating_points(thresholds)[1]
    assert point.sensitivity == recall_score(truth == 1, called) >= target - 1e-9
    assert point.specificity == recall_score(truth != 1, ~called)
    assert thresholds["b"] == 0.5 or point.sensitivity < target + 1 / 20 + 1e-9


def test_each_version_answers_by_its_own_thresholds(release, bundle, api):
    plain = api.predict(FILM).json()
    rare = min(plain["probabilities"], key=plain["probabilities"].get)
    keen = publishing.publish(bundle, sensitivities={rare: 1})
    assert set(keen.thresholds) == {rare}
    Release.objects.filter(pk=keen.pk).update(thresholds={rare: 0})
    answer = api.predict(FILM).json()
    assert (answer["label"], answer["unclear"]) == (rare, True)
    publishing.roll_back(release)
    assert api.predict(FILM).json() == plain


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"name": "Ward 4"}, "lower-case"),
        ({"sensitivities": {"Flu": 0.9}}, "no class Flu"),
        ({"sensitivities": {"COVID-19": 95}}, "fraction"),
    ],
)
def test_bad_options_are_named(bundle, options, message):
    with pytest.raises(CxrError, match=message):
        publishing.publish(bundle, **options)


def test_the_commands_agree_on_a_project_whatever_comes_between(db, classifier_run, capsys):
    call_command("add_clinic", "North")
    Project.objects.create(name="A demo", slug="demo")
    call_command("publish_model", classifier_run / "final", "--reason", "A trial")
    assert Release.objects.get().model.project == Clinic.objects.get().project
    call_command("add_clinic", "South", "--project", "demo")
    with pytest.raises(CxrError, match="--project: clinics, demo"):
        call_command("add_clinic", "East")


def test_a_refused_or_damaged_bundle_leaves_nothing_behind(db, classifier_run, tmp_path):
    with pytest.raises(CxrError, match="no class"):
        call_command("publish_model", classifier_run / "final", "--reason=x", "--sensitivity=a=1")
    damaged = shutil.copytree(classifier_run / "final", tmp_path / "damaged")
    (damaged / "gate.safetensors").write_bytes(b"")
    with pytest.raises(CxrError, match="damaged"):
        call_command("publish_model", damaged, "--reason=x")
    assert not Bundle.objects.exists()
    assert not list(storage.keys(""))
