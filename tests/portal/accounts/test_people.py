import re

import pytest
from django.contrib.auth.models import User
from django.test import Client

from portal.accounts.models import Membership, Project
from portal.accounts.tokens import create_token
from portal.accounts.trail import record

PEOPLE = "/projects/chest/people"
NEW_PASSWORD = {"new_password1": "seven swans swimming", "new_password2": "seven swans swimming"}


@pytest.fixture
def maria(manager, client_for):
    return client_for(manager)


def link_in(page):
    return re.search(r"/welcome/[\w/-]+", page.text)[0]


def url(user, action):
    return f"{PEOPLE}/{user.memberships.get().pk}/{action}"


def test_a_newcomer_chooses_a_password_through_a_link_that_works_once(maria):
    link = link_in(maria.post(PEOPLE, {"username": "nadia", "role": "reader"}))
    assert not User.objects.get(username="nadia").has_usable_password()
    nadia = Client()
    assert "Chest study" in nadia.post(nadia.get(link).url, NEW_PASSWORD, follow=True).text
    assert "expired" in Client().get(link, follow=True).text


def test_adding_someone_who_has_an_account_gives_no_way_into_it(maria, administrator):
    page = maria.post(PEOPLE, {"username": "ADA", "role": "viewer"}, follow=True)
    assert "/welcome/" not in page.text
    assert administrator.memberships.get().role == "viewer"
    assert "already in" in maria.post(PEOPLE, {"username": "ada", "role": "manager"}).text


def test_a_change_of_role_or_a_removal_holds_from_the_next_request(maria, viewer, client_for):
    victor = client_for(viewer)
    maria.post(url(viewer, "role"), {"role": "manager"})
    assert victor.get(PEOPLE).status_code == 200
    maria.post(url(viewer, "remove"))
    assert victor.get("/projects/chest/").status_code == 404
    trail = maria.get("/projects/chest/trail").context["page"]
    assert list(map(str, trail)) == [
        "maria removed victor",
        "maria changed the role of victor to manager",
    ]


@pytest.mark.parametrize(
    ("action", "role"), [("role", "viewer"), ("role", "emperor"), ("remove", "")]
)
def test_the_last_manager_stays(maria, manager, action, role):
    page = maria.post(url(manager, action), {"role": role}, follow=True)
    assert [message.level_tag for message in page.context["messages"]] == ["error"]
    assert Membership.objects.get().role == "manager"


def test_the_trail_is_searchable_shows_text_as_text_and_keeps_to_its_project(
    maria, project, manager, outsider, other_project
):
    record(project, manager, "exported the dataset", "<b>Ward</b>")
    record(project, None, "published", "Triage")
    record(other_project, outsider, "exported the dataset", "Theirs")
    page = maria.get("/projects/chest/trail?q=EXPORTED").text
    assert "&lt;b&gt;Ward" in page
    assert "Triage" not in page
    assert "Theirs" not in page


def test_projects_get_addresses_of_their_own_whatever_their_names(administrator, client_for):
    ada = client_for(administrator)
    for name in ("Chest", "Chest", "胸部"):
        assert name in ada.post("/new-project", {"name": name}, follow=True).text
    assert set(Project.objects.values_list("slug", flat=True)) == {"chest", "chest-2", "project"}


def test_a_disabled_account_loses_its_session_and_its_tokens(administrator, viewer, client_for):
    victor, token = client_for(viewer), create_token(viewer, "Script")
    client_for(administrator).post(f"/accounts/{viewer.pk}", {"change": "disable"})
    assert victor.get("/projects/chest/").url.startswith("/sign-in")
    call = Client().get("/api/v1/plugins", headers={"Authorization": f"Bearer {token}"})
    assert call.status_code == 401


def test_an_administrator_resets_passwords_but_cannot_lock_themselves_out(
    administrator, viewer, client_for
):
    ada, victor = client_for(administrator), Client()
    link = link_in(ada.post(f"/accounts/{viewer.pk}", {"change": "link"}))
    victor.post(victor.get(link).url, NEW_PASSWORD)
    assert User.objects.get(pk=viewer.pk).check_password(NEW_PASSWORD["new_password1"])
    assert ada.post(f"/accounts/{administrator.pk}", {"change": "demote"}).status_code == 400


def test_a_manager_cannot_make_a_mere_viewer_of_an_administrator(maria, administrator, client_for):
    maria.post(PEOPLE, {"username": "ada", "role": "viewer"})
    assert client_for(administrator).get(PEOPLE).status_code == 200
