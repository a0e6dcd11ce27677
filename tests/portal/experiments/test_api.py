import pytest
from rest_framework.test import APIClient

from portal.jobs.models import Job

API = "/api/v1/projects/chest"
RECIPE = {"model": "darkcovidnet-modified", "preset": "smoke", "folds": 2}


def api_for(user):
    client = APIClient()
    client.force_authenticate(user)
    client.default_format = "json"
    return client


def test_a_script_goes_from_a_plan_to_a_comparison(
    dataset, manager, borrow, classifier_run, run_jobs
):
    borrow(classifier_run)
    api, choices = api_for(manager), {"dataset": dataset.pk, "recipe": RECIPE}
    assert RECIPE["model"] in [p["name"] for p in api.get("/api/v1/plugins").json()["plugins"]]
    (plan,) = api.post(f"{API}/experiments/plan", choices).json()
    assert sum(fold["test"]["images"] for fold in plan["folds"]) == 60

    (first,) = api.post(f"{API}/experiments", choices).json()["experiments"]
    url = f"{API}/experiments/{first['id']}"
    assert (first["state"], first["recipe"], first["bundle"]) == ("queued", plan["recipe"], None)
    assert api.post(f"{url}/cancel").json()["state"] == "cancelled"
    states = [f["job"]["state"] for f in api.post(f"{url}/folds/2/retry", {}).json()["folds"]]
    assert states == ["cancelled", "queued", "cancelled"]
    api.post(f"{url}/resume")
    clone = {"dataset": first["dataset"], "recipe": first["recipe"]}
    (second,) = api.post(f"{API}/experiments", clone).json()["experiments"]
    run_jobs()

    done = api.get(url).json()
    assert done["state"] == "done"
    assert "Done." in api.get(f"{url}/folds/1").json()["log"]
    results = f"{API}/results/{done['results']}"
    errors = api.get(f"{results}/images", {"show": "errors"}).json()["count"]
    assert api.get(results).json()["accuracy"] == pytest.approx(1 - errors / 60)
    assert api.post(f"{results}/images/0/comments", {"text": "Rotated."}).status_code == 201
    assert (
        b"Rotated." in api.get(f"{results}/files/comments.csv", HTTP_ACCEPT="text/csv").getvalue()
    )
    assert api.get(f"{results}/images/0/heat-map.png")["Content-Type"] == "image/png"
    compared = api.get(f"{API}/experiments/compare", {"experiment": [first["id"], second["id"]]})
    assert compared.json()["experiments"][1]["difference"]

    queued = api.post(f"{API}/evaluations", {"bundle": done["bundle"], "dataset": dataset.pk})
    run_jobs()
    assert api.get(f"{API}/evaluations/{queued.json()['id']}").json()["overlap"] == 60
    assert api.delete(url).status_code == 204
    assert [one["id"] for one in api.get(f"{API}/experiments").json()["results"]] == [second["id"]]


@pytest.mark.parametrize(
    ("changes", "problem"),
    [
        ({"epoch": 3}, "epoch"),
        ({"learning_rate": 0}, "learning_rate"),
        ({"model": "nothing"}, "There is no model"),
        ({"classes": ["Fracture"]}, "no class"),
        ({"weights": "../weights.safetensors"}, "allowed server folders"),
    ],
)
def test_a_bad_recipe_is_refused_by_name(dataset, manager, changes, problem):
    choices = {"dataset": dataset.pk, "recipe": RECIPE | changes}

    response = api_for(manager).post(f"{API}/experiments", choices)

    assert response.status_code == 400
    assert problem in response.json()["error"]["message"]
    assert not Job.objects.exists()


def test_only_managers_launch_and_only_members_look(finished, dataset, viewer, reader, outsider):
    choices = {"dataset": dataset.pk, "recipe": RECIPE}
    paths = [f"experiments/{finished.pk}", f"results/{finished.results_id}"]
    paths.append(f"bundles/{finished.bundle.pk}")
    reader.memberships.update(blinded=True)

    assert api_for(viewer).post(f"{API}/experiments", choices).status_code == 403
    elsewhere = api_for(outsider).post("/api/v1/projects/other/experiments", choices)
    assert "no ready dataset" in elsewhere.json()["error"]["message"]
    for path in paths:
        assert api_for(viewer).get(f"{API}/{path}").status_code == 200
        assert api_for(reader).get(f"{API}/{path}").status_code == 403
        assert api_for(outsider).get(f"{API}/{path}").status_code == 404
        assert api_for(outsider).get(f"/api/v1/projects/other/{path}").status_code == 404
        assert APIClient().get(f"{API}/{path}").status_code == 401
