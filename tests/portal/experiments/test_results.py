import html
import io
import re
import zipfile

import pandas as pd
import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from sklearn import metrics

from cxrcore.inference.bundle import read_card
from cxrcore.inference.predictor import Predictor
from portal.accounts.models import Event
from portal.datasets.services import import_paths
from portal.experiments.models import Comment, Experiment
from portal.experiments.services import cases


def place(experiment):
    return f"/projects/chest/results/{experiment.results_id}"


def download(client, experiment, name):
    return client.get(f"{place(experiment)}/files/{name}").getvalue()


def predictions(client, experiment):
    return pd.read_csv(io.BytesIO(download(client, experiment, "predictions.csv")))


def test_the_dashboard_agrees_with_the_stored_predictions(finished, client_for, viewer):
    client = client_for(viewer)
    table, page = predictions(client, finished), client.get(finished.get_absolute_url()).text

    assert (len(table), table.sha256.nunique()) == (60, 60)
    shown = re.search(r'data-score="accuracy".*?<b>(.*?)</b>', page, re.DOTALL)[1]
    assert shown == f"{metrics.accuracy_score(table.truth, table.predicted):.1%}"
    assert shown in client.get("/projects/chest/experiments/").text
    classes = pd.read_csv(io.BytesIO(download(client, finished, "classes.csv")))[:3]
    recall = metrics.recall_score(table.truth, table.predicted, average=None)
    assert list(classes["Sensitivity"].astype(float)) == pytest.approx(recall)

    counted = 0
    for link in set(re.findall(r'href="([^"]*predicted=[^"]*)"', page)):
        gallery = client.get(html.unescape(link)).context
        cell = table.query(
            "truth == @truth and predicted == @predicted", local_dict=gallery["form"].initial
        )
        assert sorted(case.image for case in gallery["cases"]) == sorted(cell.image)
        counted += len(cell)
    assert counted == 60


def test_the_gallery_opens_on_errors_with_the_most_confident_first(finished, client_for, viewer):
    client = client_for(viewer)
    errors = predictions(client, finished).query("truth != predicted")

    rows = client.get(f"{place(finished)}/images/").context["page"].paginator.object_list

    assert rows == list(errors.sort_values("confidence", ascending=False, kind="stable").index)
    assert client.get(f"{place(finished)}/images/60/").status_code == 404


def test_a_heat_map_comes_from_the_fold_that_predicted_and_is_made_once(
    finished, classifier_run, client_for, viewer, monkeypatch
):
    client, versions, draw = client_for(viewer), [], cases.heat_map
    row = predictions(client, finished).query("fold == 2").index[0]

    def noting(predictor, *rest):
        versions.append(predictor.card.version)
        return draw(predictor, *rest)

    monkeypatch.setattr(cases, "heat_map", noting)
    first, second = (client.get(f"{place(finished)}/images/{row}/heat-map.png") for _ in range(2))

    assert first.content == second.content
    assert versions == [read_card(classifier_run / "fold-2").version]


def test_a_detectors_gallery_shows_true_and_predicted_boxes(
    project, boxed_phantoms, start, borrow, detector_run, run_jobs, client_for, viewer
):
    borrow(detector_run)
    start("timm-detector", on=import_paths(project, "Boxed", [boxed_phantoms]))
    run_jobs()
    client, experiment = client_for(viewer), Experiment.objects.get()

    page = client.get(f"{place(experiment)}/images/", {"show": "all", "truth": "Pneumonia"})

    case = page.context["cases"][0]
    for kind, box in (("truth", case.true_boxes[0]), ("model", case.boxes[0])):
        assert re.search(
            f'class="{kind}" stroke="#\\w+" d="M{box.xyxy[0]} {box.xyxy[1]}H', page.text
        )
    config = client.get(f"{place(experiment)}/images/{case.row}/").context["config"]
    assert {box["kind"] for box in config["boxes"]} == {"truth", "model"}
    assert 'data-figure="froc"' in client.get(experiment.get_absolute_url()).text


def test_readers_comment_and_their_text_stays_text(finished, client_for, reader, reader2, viewer):
    url, text = f"{place(finished)}/images/3/", '=SUM(A1) <script src="x">'
    assert client_for(viewer).post(url, {"text": text}).status_code == 403

    page = client_for(reader).post(url, {"text": text}, follow=True)

    assert html.escape(text) in page.text
    table = pd.read_csv(io.BytesIO(download(client_for(viewer), finished, "comments.csv")))
    assert (table.reader[0], table.comment[0]) == ("ravi", f"'{text}")
    assert table.image[0] == page.context["case"].image
    assert cases.find_rows(finished.results, "commented") == [3]
    delete = f"/projects/chest/comments/{Comment.objects.get().pk}/delete"
    assert client_for(reader2).post(delete).status_code == 403
    client_for(reader).post(delete)
    assert not Comment.objects.exists()


def test_downloads_work_outside_the_portal_and_are_recorded(
    finished, client_for, viewer, tmp_path, phantoms
):
    client = client_for(viewer)

    archive = client.get(f"{finished.bundle.get_absolute_url()}model.zip").getvalue()
    zipfile.ZipFile(io.BytesIO(archive)).extractall(tmp_path)

    assert Predictor(tmp_path / "model").predict(min((phantoms / "COVID-19").iterdir())).label
    assert b'data-score="accuracy"' in download(client, finished, "report.html")
    assert download(client, finished, "classes.tex").startswith(b"\\begin{table}")
    assert client.get(f"{place(finished)}/files/study.json").status_code == 404
    assert Event.objects.filter(actor="victor", action__startswith="downloaded").count() == 3


def test_a_study_without_folds_has_a_model_and_no_scores(
    start, borrow, classifier_run, run_jobs, client_for, viewer
):
    borrow(classifier_run)
    start(folds=0)
    run_jobs()
    client, experiment = client_for(viewer), Experiment.objects.get()

    assert "No scores" in client.get(experiment.get_absolute_url()).text
    assert "No image matches" in client.get(f"{place(experiment)}/images/").text
    assert client.get(f"{experiment.get_absolute_url()}card").status_code == 200
    assert experiment.bundle.card["classes"] == experiment.classes


def test_the_list_takes_no_more_queries_for_more_experiments(finished, start, client_for, viewer):
    client = client_for(viewer)

    def queries():
        with CaptureQueriesContext(connection) as made:
            client.get("/projects/chest/experiments/")
        return len(made)

    few = queries()
    start()
    start()
    assert queries() == few


def test_nothing_is_reachable_through_another_project_or_while_blinded(
    finished, client_for, outsider, manager, reader
):
    comment = finished.results.comments.create(row=0, user=reader, text="Rotated.")
    experiment, results = f"experiments/{finished.pk}/", f"results/{finished.results_id}/"
    bundle = f"bundles/{finished.bundle.pk}/"
    pages = [
        *(experiment + page for page in ("", "training", "progress", "card", "clone")),
        *(results + page for page in ("images/", "images/0/", "images/0/heat-map.png")),
        *(results + "files/report.json", bundle, bundle + "model.zip"),
    ]
    actions = [experiment + action for action in ("cancel", "resume", "delete", "folds/1/retry")]
    actions += [bundle, f"comments/{comment.pk}/delete"]
    manager.memberships.update(blinded=True)

    for user, slug, status in ((outsider, "other", 404), (manager, "chest", 403)):
        client = client_for(user)
        answers = [client.get(f"/projects/{slug}/{page}") for page in pages]
        answers += [client.post(f"/projects/{slug}/{action}") for action in actions]
        assert {answer.status_code for answer in answers} == {status}
    compared = f"/projects/other/experiments/compare?experiment={finished.pk}&experiment=0"
    assert "not in this project" in client_for(outsider).get(compared).text
