import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from cxrcore.imaging import read_radiograph
from portal.accounts.models import Token
from portal.accounts.tokens import digest
from portal.datasets.models import Item
from portal.datasets.services import import_paths, set_reference
from portal.datasets.services.charts import Bar, class_charts
from tests.portal.datasets.support import url


@pytest.fixture
def varied(dataset):
    """In order: four COVID-19, four without a finding, four pneumonia."""
    items = list(dataset.items.order_by("pk"))
    changes = {
        0: {"labels": ["COVID-19", "肺炎"], "age": 39.9, "sex": "F", "view": "AP"},
        1: {"labels": ["covid-19"], "age": 40, "sex": "F", "duplicate_group": "b"},
        2: {"labels": [], "age": 104, "source": "Clinic", "patient": "Clinic/7"},
        4: {"duplicate_group": "a", "labelled_by": "readers"},
        5: {"duplicate_group": "b", "excluded": True, "age": 41},
        8: {
            "duplicate_group": "a",
            "boxes": [{"label": "Pneumonia", "xyxy": [1, 1, 9, 9], "reader": ""}],
        },
    }
    for index, fields in changes.items():
        Item.objects.filter(pk=items[index].pk).update(**fields)
    return [item.pk for item in items]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ({"label": "COVID-19"}, [0, 3]),
        ({"label": "肺炎"}, [0]),
        ({"label": "COVID"}, []),
        ({"source": "Clinic"}, [2]),
        ({"view": "AP"}, [0]),
        ({"annotation": "boxes"}, [8]),
        ({"annotation": "read"}, [4]),
        ({"annotation": "unlabelled"}, [2]),
        ({"duplicates": "yes"}, [4, 8, 1, 5]),
        ({"duplicates": "yes", "status": "included", "label": "No finding"}, [4]),
        ({"duplicate_group": "b"}, [1, 5]),
        ({"patient": "Clinic/7"}, [2]),
        ({"search": "pneumonia/"}, [8, 9, 10, 11]),
        ({"search": "%\0"}, []),
        ({"status": "nonsense", "page": "99"}, range(12)),
    ],
)
def test_filters(client, dataset, varied, query, expected):
    shown = client.get(url("detail", dataset.pk), query).context["items"]
    assert [varied.index(item.pk) for item in shown] == list(expected)


def test_an_image_s_neighbours_follow_the_filter(client, varied):
    context = client.get(url("item", varied[8]), {"duplicates": "yes"}).context
    assert (context["previous"], context["next"]) == (varied[4], varied[1])


def test_charts_count_included_images_under_each_of_their_classes(dataset, varied):
    charts, _ = class_charts(dataset)
    assert charts["age"] == [
        Bar("30–39", 1, {"COVID-19": 1, "肺炎": 1}),
        Bar("40–49", 1, {"covid-19": 1}),
        Bar("90 and over", 1, {"Unlabelled": 1}),
        Bar("Not recorded", 8, {"COVID-19": 1, "No finding": 3, "Pneumonia": 4}),
    ]
    assert [(bar.value, bar.images) for bar in charts["source"]] == [("Clinic", 1), ("Ward", 10)]


def test_no_two_classes_of_a_chart_share_a_colour(dataset):
    set_reference(dataset.items.earliest("pk"), [f"Rare {number}" for number in range(20)], [])
    charts, legend = class_charts(dataset)
    assert len(set(legend.values())) == len(legend)
    assert {"Pneumonia": 4, "Other classes": 1}.items() <= charts["source"][0].classes.items()


def pages(dataset):
    tabs = [url(name, dataset.pk) for name in ("detail", "charts", "report", "classes", "export")]
    return [url("list"), *tabs, url("item", dataset.items.earliest("pk").pk)]


def test_queries_do_not_grow_with_the_data(client, project, manager, dataset, phantoms, few_boxed):
    def queries(dataset):
        counts = []
        for page in pages(dataset):
            with CaptureQueriesContext(connection) as captured:
                assert client.get(page).status_code == 200
            counts.append(len(captured))
        return counts

    small = queries(dataset)
    assert queries(import_paths(project, "Larger", [phantoms, few_boxed], manager)) == small
    assert max(small) <= 12


@pytest.mark.parametrize("label", ["<b>x</b>", "items", "10"])
def test_a_class_name_is_text_on_every_page(client, dataset, label):
    set_reference(dataset.items.earliest("pk"), [label], [])
    for page in pages(dataset):
        text = client.get(page).text
        assert "<b>x" not in text
        if not page.endswith(("report/", "export/")):
            assert f">{label.replace('<', '&lt;').replace('>', '&gt;')}</span>" in text


def test_a_blinded_manager_gets_pixels_and_nothing_else(client, manager, dataset):
    manager.memberships.update(blinded=True)
    assert {client.get(page).status_code for page in pages(dataset)} == {403}
    image = dataset.items.earliest("pk").image
    assert read_radiograph(client.get(url("thumbnail", image.sha256)).content).width == 128
    assert len(client.get(url("pixels", image.sha256)).content) == 128 * 128


def test_a_viewer_can_look_but_not_change(client_for, viewer, dataset):
    client = client_for(viewer)
    assert "Relabel<" not in client.get(url("detail", dataset.pk)).text
    for name in ("edit", "classes", "export", "delete", "decide", "upload-end"):
        assert client.post(url(name, dataset.pk)).status_code == 403


def test_another_project_s_things_are_not_found_through_one_s_own(client, other_project, few):
    theirs = import_paths(other_project, "Theirs", [few])
    item = theirs.items.earliest("pk")
    images = [url(name, item.image.sha256) for name in ("thumbnail", "pixels")]
    export = theirs.exports.create(format="csv", size=1)
    pages_of_theirs = [*pages(theirs)[1:], *images, url("export-file", export.pk)]
    assert {client.get(page).status_code for page in pages_of_theirs} == {404}
    for name in ("edit", "delete", "decide", "upload-end"):
        assert client.post(url(name, theirs.pk)).status_code == 404


def test_the_api_lists_ready_datasets_to_members(client, project, dataset, viewer, outsider):
    project.datasets.create(name="Draft")

    def get(user):
        Token.objects.create(user=user, name="test", digest=digest(user.username))
        headers = {"Authorization": f"Bearer {user.username}"}
        return client.get("/api/v1/projects/chest/datasets", headers=headers)

    (listed,) = get(viewer).json()
    assert (listed["id"], listed["images"], listed["classes"]["Pneumonia"]) == (dataset.pk, 12, 4)
    assert get(outsider).status_code == 404
