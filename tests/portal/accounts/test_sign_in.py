import re
from datetime import timedelta

import pytest
from django.test import Client
from django.utils import timezone

from portal.accounts import throttle
from portal.accounts.models import SignInAttempt, Token
from tests.portal.support import PASSWORD


def sign_in(username, password, address="127.0.0.1", **more):
    form = {"username": username, "password": password, **more}
    return Client().post("/sign-in", form, REMOTE_ADDR=address)


def test_signing_in_leads_back_to_the_page_asked_for_but_never_off_the_site(viewer):
    assert sign_in("victor", PASSWORD, next="/workers").url == "/workers"
    assert sign_in("victor", PASSWORD, next="//elsewhere.invalid/").url == "/"


def test_five_wrong_guesses_shut_out_even_the_right_password_for_a_while(viewer):
    assert [sign_in("victor", "guess").status_code for _ in range(6)] == [200] * 5 + [429]
    assert "Too many attempts" in sign_in("victor", PASSWORD).text
    SignInAttempt.objects.update(time=timezone.now() - timedelta(minutes=16))
    assert sign_in("victor", PASSWORD).status_code == 302


def test_guesses_from_one_address_lock_out_neither_other_addresses_nor_other_people(viewer, reader):
    for _ in range(8):
        sign_in("victor", "guess")
    assert sign_in("victor", PASSWORD, address="127.0.0.2").status_code == 302
    assert sign_in("ravi", PASSWORD).status_code == 302


def test_guesses_spread_over_names_or_addresses_are_limited_too(db):
    assert sum(throttle.admit(f"name{n}", "127.0.0.1") for n in range(60)) == throttle.PER_ADDRESS
    assert sum(throttle.admit("maria", f"127.0.1.{n}") for n in range(60)) == throttle.PER_NAME


def test_a_good_sign_in_wipes_the_slate(viewer):
    for _ in range(2):
        for _ in range(4):
            sign_in("victor", "typo")
        assert sign_in("victor", PASSWORD).status_code == 302


def test_a_poll_after_the_session_ends_reloads_the_whole_page(client, db):
    assert client.get("/workers", headers={"HX-Request": "true"})["HX-Refresh"] == "true"


@pytest.mark.parametrize(("old", "works"), [(PASSWORD, True), ("wrong", False)])
def test_changing_a_password_needs_the_old_one(viewer, client_for, old, works):
    client, new = client_for(viewer), "seven swans swimming"
    form = {"form": "password", "old_password": old, "new_password1": new, "new_password2": new}
    client.post("/account", form)
    viewer.refresh_from_db()
    assert viewer.check_password(new) == works
    assert client.get("/account").status_code == 200


def test_a_token_is_shown_once_and_works_until_its_owner_revokes_it(viewer, reader, client_for):
    client = client_for(viewer)
    page = client.post("/account", {"form": "token", "name": "Notebook"})
    secret = re.search(r"cxru_\w+", page.text)[0]
    assert "no-store" in page["Cache-Control"]
    assert secret not in client.get("/account").text + str(Token.objects.values().get())

    def call():
        headers = {"Authorization": f"Bearer {secret}"}
        return Client().get("/api/v1/projects/chest/datasets", headers=headers).status_code

    revoke = f"/account/tokens/{Token.objects.get().pk}/revoke"
    assert client_for(reader).post(revoke).status_code == 404
    assert call() == 200
    client.post(revoke)
    assert call() == 401
