import pytest
from playwright.sync_api import expect

from tests.portal.support import sign_in

pytestmark = pytest.mark.browser


def test_a_manager_signs_in_changes_people_and_signs_out(live_server, new_page, manager, viewer):
    expect.set_options(timeout=60_000)
    page = new_page(live_server.url, color_scheme="light")
    sign_in(page, "maria")
    expect(page.get_by_text("No jobs yet")).to_be_visible()

    page.get_by_role("link", name="People").click()
    page.wait_for_url("**/people")
    page.get_by_label("Role of victor").select_option("reader")
    expect(page.get_by_role("status")).to_contain_text("victor is now a reader")

    page.wait_for_load_state()
    row = page.get_by_role("row", name="victor")
    row.get_by_role("button", name="Remove").click()
    page.get_by_role("button", name="Go back").click()
    assert viewer.memberships.exists()
    row.get_by_role("button", name="Remove").click()
    page.get_by_role("dialog").get_by_role("button", name="Remove").click()
    expect(page.get_by_role("status")).to_contain_text("no longer in this project")

    page.wait_for_load_state()
    page.locator(".account summary").click()
    page.get_by_role("button", name="Light or dark").click()
    page.get_by_role("button", name="Sign out").click()
    page.wait_for_url("**/sign-in")
    expect(page.locator("html")).to_have_attribute("data-theme", "dark")
