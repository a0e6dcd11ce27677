import pytest
from django.contrib.sessions.models import Session
from playwright.sync_api import expect

from portal.annotation.services.worklists import end_reading
from tests.portal.annotation.room_page import RoomPage
from tests.portal.annotation.support import read_of
from tests.portal.support import sign_in

pytestmark = pytest.mark.browser


@pytest.fixture
def room(study, reader, page_for):
    return RoomPage(page_for(reader), study)


def test_reading_goes_on_offline_and_is_saved_on_return(room, study, reader):
    room.wait_for_prefetch()
    room.page.context.set_offline(True)
    room.drag()
    room.press("Enter")
    room.wait_for_image(2)
    room.press("n", "Enter")
    expect(room.state).to_have_text("Offline: 2 kept in this browser")
    assert not read_of(study, reader).token

    room.page.context.set_offline(False)
    room.wait_until_saved()
    first, second = read_of(study, reader, 1), read_of(study, reader, 2)
    assert (first.done, len(first.marks.boxes)) == (True, 1)
    assert (second.done, second.marks.finding) == (True, "none")


def test_unsaved_work_outlives_a_reload(room, study, reader):
    room.page.route(
        "**/reads/*", lambda r: r.abort() if r.request.method == "POST" else r.continue_()
    )
    room.drag()
    expect(room.state).to_contain_text("Offline")
    room.page.reload()
    expect(room.boxes).to_have_count(1)

    room.page.unroute("**/reads/*")
    room.wait_until_saved()
    assert len(read_of(study, reader).marks.boxes) == 1


def test_an_answer_lost_on_its_way_back_is_no_conflict(room, study, reader):
    def lose_the_answer(route):
        route.fetch()
        route.abort()

    room.page.route(f"**/reads/{read_of(study, reader).pk}", lose_the_answer, times=1)
    room.drag()
    expect(room.state).to_contain_text("Offline")
    room.press("w")
    room.wait_until_saved()
    assert [one.outcome for one in read_of(study, reader).revisions.all()] == ["saved", "saved"]


def test_work_waits_for_an_expired_sign_in(room, study, reader):
    Session.objects.all().delete()
    room.drag()
    expect(room.state).to_contain_text("Signed out")
    with room.page.context.expect_page() as opened:
        room.page.get_by_role("link", name="Sign in again").click()
    sign_in(opened.value, "ravi")
    room.wait_until_saved()
    assert len(read_of(study, reader).marks.boxes) == 1


def test_two_tabs_never_overwrite_each_other_silently(room, study, reader):
    other = RoomPage(room.page.context.new_page(), study)
    room.drag()
    room.wait_until_saved()
    other.press("n")
    expect(other.page.get_by_role("dialog")).to_contain_text("COVID-19 (1 box)")
    other.press("Enter")  # a reader in full flow
    assert len(read_of(study, reader).marks.boxes) == 1
    other.page.get_by_role("button", name="Keep this one").click()
    other.wait_until_saved()
    assert read_of(study, reader).marks.finding == "none"

    room.press("w")
    room.page.get_by_role("button", name="Use the other").click()
    expect(room.boxes).to_have_count(0)
    room.press("y")
    room.page.get_by_role("button", name="Restore").last.click()
    expect(room.boxes).to_have_count(1)
    room.wait_until_saved()
    assert len(read_of(study, reader).marks.boxes) == 1


def test_a_reader_is_told_when_the_reading_has_ended(room, study, reader, manager):
    end_reading(study, manager)
    room.drag()
    expect(room.page.get_by_role("dialog")).to_contain_text("Your worklist is closed")
    room.page.get_by_role("button", name="Close").click()
    expect(room.boxes).to_have_count(0)
    assert read_of(study, reader).revisions.get().outcome == "closed"
