"""Every URL in the URLconf, by every kind of visitor.

A URL that is not listed here must behave as the strictest kind does: for a project's managers
alone. So a new page is covered at once, and opening it to anyone else takes a line below.
"""

import re
import uuid
from dataclasses import dataclass

import pytest
from django.apps import apps
from django.db import transaction
from django.test import Client
from django.urls import URLResolver, get_resolver

from portal.accounts.models import Membership
from portal.accounts.tokens import create_token
from portal.clinic.models import Batch
from portal.clinic.services import clinics, publishing
from portal.datasets.services import actions
from portal.experiments.models import Comment
from portal.experiments.services import evaluate
from tests.portal.annotation import support as reading
from tests.portal.experiments.conftest import borrow, dataset, finished, start  # noqa: F401

MEMBERS = {"manager", "reader", "viewer", "blinded manager", "administrator"}
SIGNED_IN = MEMBERS | {"outsider"}
EVERYONE = SIGNED_IN | {"nobody", "clinic"}
SIGHTED = MEMBERS - {"blinded manager"}
READERS = MEMBERS - {"viewer"}
MANAGERS = {"manager", "administrator"}

OPEN_TO = [
    (EVERYONE, "health accounts:sign-in accounts:choose-password"),
    (EVERYONE, "schema api-docs api/v1/"),
    (SIGNED_IN, "accounts:home accounts:projects accounts:account accounts:revoke-token"),
    (SIGNED_IN, "accounts:sign-out jobs:workers experiments-api:plugins"),
    ({"administrator"}, "metrics accounts:new-project accounts:users accounts:users-change"),
    ({"administrator"}, "delete-project"),
    ({"clinic"}, "predict batch api/v1/models api/v1/requests api/v1/batches"),
    ({"clinic"}, "api/v1/batches/<uuid:batch>/csv api/v1/batches/<uuid:batch>/report"),
    (MEMBERS, "accounts:overview annotation:list annotation:study"),
    (MEMBERS, "datasets:thumbnail datasets:pixels"),
    (READERS, "annotation:room annotation:sign-off annotation:read annotation:revisions"),
    (MANAGERS | {"blinded manager"}, "annotation:hand-over annotation:end annotation:delete"),
    (READERS & SIGHTED, "annotation:reread annotation:adjudicate experiments:delete-comment"),
    (READERS & SIGHTED, "experiments-api:results-comment"),
    (SIGHTED, "jobs:jobs jobs:recent jobs:job jobs:progress annotation:case"),
    (SIGHTED, "datasets:list datasets:detail datasets:charts datasets:report datasets:item"),
    (SIGHTED, "experiments:list experiments:compare experiments:experiment experiments:training"),
    (SIGHTED, "experiments:progress experiments:card experiments:bundle experiments:evaluation"),
    (SIGHTED, "experiments:bundle-download experiments:gallery experiments:case"),
    (SIGHTED, "experiments:heat-map experiments:download"),
    (SIGHTED, "clinic:models clinic:usage"),
    (SIGHTED, "clinic:predict"),
    (SIGHTED, "clinic:batch clinic:batch-csv clinic:batch-report"),
]
ALLOWED = {name: people for people, names in OPEN_TO for name in names.split()}
PARAMETER = re.compile(r"<(?:(\w+):)?(\w+)>")
NOTHING = {"int": "0", "uuid": str(uuid.UUID(int=0)), "sha256": "0" * 64}


@dataclass
class Route:
    name: str
    pattern: str
    methods: list[str]

    def path(self, **values):
        values = {"project": "chest", **values}
        return "/" + PARAMETER.sub(
            lambda found: str(values.get(found[2], NOTHING.get(found[1], "x"))), self.pattern
        )

    def allowed(self, method):
        if (self.name, method) == ("clinic:predict", "post"):
            return READERS & SIGHTED
        reads_the_api = self.pattern.startswith("api/v1/projects/") and method == "get"
        return ALLOWED.get(self.name, SIGHTED if reads_the_api else MANAGERS)


def routes(resolver=None, prefix="", namespace=""):
    for entry in (resolver or get_resolver()).url_patterns:
        pattern = prefix + str(entry.pattern)
        if isinstance(entry, URLResolver):
            yield from routes(
                entry, pattern, f"{entry.namespace}:" if entry.namespace else namespace
            )
        else:
            view, methods = entry.callback, ["get", "post"]  # a page is checked before its method
            if hasattr(view, "cls"):  # the API says which methods it has
                has = getattr(view, "actions", None) or dir(view.cls)
                methods = [
                    method for method in (*methods, "put", "patch", "delete") if method in has
                ]
            yield Route(namespace + entry.name if entry.name else pattern, pattern, methods)


def visit(client, method, path):
    """A request that leaves no trace, so that the order of visits does not matter."""
    cookies = {name: morsel.value for name, morsel in client.cookies.items()}
    with transaction.atomic():
        response = getattr(client, method)(path)
        transaction.set_rollback(True)
    client.cookies.load(cookies)
    return response


def holding(secret):
    return Client(headers={"Authorization": f"Bearer {secret}"})


def with_session_and_token(user):
    client = holding(create_token(user, "Walk"))
    client.force_login(user)
    return client


@pytest.fixture
def visitors(project, manager, reader, reader2, viewer, outsider, administrator):
    Membership.objects.filter(user=reader2).update(role="manager", blinded=True)
    people = {
        "manager": manager,
        "reader": reader,
        "viewer": viewer,
        "blinded manager": reader2,
        "outsider": outsider,
        "administrator": administrator,
    }
    return {name: with_session_and_token(user) for name, user in people.items()} | {
        "nobody": Client(),
        "clinic": holding(clinics.issue_key(clinics.add_clinic(project, "North"))),
    }


def test_every_url_admits_exactly_those_it_should(visitors):
    wrong = []
    for route in routes():
        for method in route.methods:
            for who, client in visitors.items():
                response = visit(client, method, route.path())
                status = response.status_code
                sent_away = response.get("Location", "").startswith("/sign-in?next=")
                if who in route.allowed(method):
                    right = not sent_away and status not in (401, 403)
                elif who not in SIGNED_IN:
                    right = sent_away or status == 401
                elif who == "outsider" and "<slug:project>" in route.pattern:
                    right = status == 404
                else:
                    right = status in (401, 403, 405)
                if not right:
                    wrong.append(
                        f"{who}: {method.upper()} {route.path()} ({route.name}) → {status}"
                    )
    assert not wrong, "\n".join(wrong)


def test_the_list_names_only_urls_that_exist():
    assert set(ALLOWED) <= {route.name for route in routes()}


def test_no_page_takes_a_post_without_its_csrf_token(manager):
    client = Client(enforce_csrf_checks=True)
    client.force_login(manager)
    pages = [route for route in routes() if not route.pattern.startswith("api/")]
    assert [r.name for r in pages if "expired" not in visit(client, "post", r.path()).text] == []


def test_another_projects_manager_reaches_none_of_our_objects_by_their_ids(
    project,
    finished,  # noqa: F811
    manager,
    reader,
    outsider,
):
    data, bundle = finished.dataset, finished.bundle
    study = reading.start(data, [reader])
    clinic = clinics.add_clinic(project, "North")
    clinics.issue_key(clinic)
    release = publishing.publish(bundle, "chest", reason="A test of who may see it.")
    batch = Batch.objects.create(project=project, release=release)
    evaluate(bundle, data, manager)
    actions.start_export(data, "csv", manager)
    Comment.objects.create(results=finished.results, row=0, user=manager, text="Ours")
    theirs, own = with_session_and_token(outsider), outsider.memberships.get().pk

    # Whatever a URL's id stands for, the first row of its table is among these.
    ids = {model.objects.order_by("pk").values_list("pk").first() for model in apps.get_models()}
    numbers = {row[0] for row in ids if row and isinstance(row[0], int)}
    more = {"sha256": project.images.first().sha256, "number": 1, "name": "report.json"}
    more |= {"read_id": reading.read_of(study, reader).pk}
    reached = []
    for route in routes():
        if "<slug:project>" not in route.pattern or route.pattern.count("<") == 1:
            continue
        for pk in [batch.pk] if "<uuid:" in route.pattern else numbers:
            if route.name.startswith("accounts:") and pk == own:
                continue
            path = route.path(project="other", pk=pk, id=pk, bundle=pk, **more)
            statuses = {visit(theirs, method, path).status_code for method in route.methods}
            if statuses - {404, 405}:
                reached.append(f"{path} → {statuses}")
    assert not reached, "\n".join(reached)


def test_every_page_carries_the_content_security_policy(visitors):
    for route in routes():
        if "get" in route.methods:
            policy = visit(visitors["manager"], "get", route.path())["Content-Security-Policy"]
            assert "script-src 'self';" in policy or "default-src 'none'" in policy, route.name
