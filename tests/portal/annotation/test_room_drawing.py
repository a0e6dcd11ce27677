import re

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from portal.datasets.services import import_paths
from tests.portal.annotation.room_page import RoomPage
from tests.portal.annotation.support import read_of, start

pytestmark = pytest.mark.browser

TARGET = (700, 500, 820, 590)


def dark_film(width, height, target):
    pixels = np.random.default_rng(0).integers(0, 8, (height, width), np.uint8)
    pixels[target[1] : target[3], target[0] : target[2]] = 255
    return Image.fromarray(pixels)


@pytest.fixture
def open_picture(tmp_path, project, reader, page_for):
    """Imports one picture. Returns its room, and a function that gives the saved marks."""

    def open_room(picture, name="film.png", context=None, **save_options):
        picture.save(tmp_path / name, **save_options)
        study = start(import_paths(project, "Films", [tmp_path], reader), [reader])
        room = RoomPage(page_for(reader, **(context or {})), study)

        def saved():
            room.wait_until_saved()
            return read_of(study, reader).marks

        return room, saved

    return open_room


@pytest.mark.parametrize("density", [1, 2])
def test_a_box_drawn_under_zoom_and_pan_lands_within_a_pixel(open_picture, density):
    context = {"device_scale_factor": density}
    room, saved = open_picture(dark_film(2001, 1701, TARGET), context=context)
    fitted = room.bright_area()
    corner = [round(value) for value in fitted[:2]]
    room.page.mouse.move(*corner)
    for _ in range(6 * density):  # Chromium divides an emulated wheel by the density
        room.page.mouse.wheel(0, -120)
    expect(room.page.locator(".viewer-readout")).to_contain_text(re.compile(r"20\d%"))
    assert room.bright_area()[:2] == pytest.approx(corner, abs=6), "zooms at the cursor"

    room.drag(800, 700, 677, 615, button="middle")
    assert room.bright_area()[:2] == pytest.approx([corner[0] - 123, corner[1] - 85], abs=6)
    room.drag(*room.bright_area())
    assert saved().boxes[0].xyxy == pytest.approx(TARGET, abs=1)

    room.press("f")
    assert room.bright_area() == fitted
    outline = room.page.locator(".box .outline").bounding_box()
    assert (outline["x"] + 1, outline["y"] + 1) == pytest.approx(fitted[:2], abs=1.5)


def test_an_exif_turned_image_is_shown_and_marked_upright(open_picture):
    target, exif = (40, 64, 120, 200), Image.Exif()
    exif[0x0112] = 6  # to be turned clockwise
    on_its_side = dark_film(320, 480, target).transpose(Image.Transpose.ROTATE_90)
    room, saved = open_picture(on_its_side, "film.jpg", exif=exif, quality=95)
    room.drag(*room.bright_area())
    assert saved().boxes[0].xyxy == pytest.approx(target, abs=1)


def test_windowing_reveals_twelve_bit_values_that_eight_bits_merge(open_picture):
    pixels = np.full((400, 400), 2050, np.uint16)
    pixels[:40], pixels[-40:], pixels[150:250, 150:250] = 0, 4095, 2054
    room, _ = open_picture(Image.fromarray(pixels))
    lesion, around = (0.5, 0.5), (0.5, 0.25)
    assert room.grey_at(*lesion) == room.grey_at(*around)

    for _ in range(2):
        room.drag(900, 400, 300, 400, button="right")
    assert room.grey_at(*lesion) - room.grey_at(*around) > 20
    room.press("i")
    assert room.grey_at(*lesion) - room.grey_at(*around) < -20
    room.press("o")
    assert room.grey_at(*lesion) == room.grey_at(*around)
    room.press("p")
    assert (room.grey_at(*lesion), room.grey_at(*around)) == (255, 0)


def test_boxes_are_moved_resized_relabelled_and_deleted_and_all_of_it_undone(open_picture):
    room, saved = open_picture(dark_film(400, 400, (0, 0, 9, 9)))
    states = [saved()]

    def did():
        states.append(saved())
        return states[-1].boxes

    room.drag(400, 300, 500, 400)
    x0, y0, x1, y1 = did()[0].xyxy
    side = x1 - x0
    room.drag(450, 350, 550, 350)
    assert did()[0].xyxy == pytest.approx((x0 + side, y0, x1 + side, y1), abs=0.2)
    room.drag(600, 400, 1200, 500)
    assert did()[0].xyxy == pytest.approx((x0 + side, y0, 400, y1 + side), abs=0.2)
    room.press("2")
    assert did()[0].label == "Pneumonia"
    room.press("Delete")
    assert did() == ()

    for state in reversed(states[:-1]):
        room.press("Control+z")
        assert saved() == state
    room.press("Control+Shift+z", "Control+y")
    assert saved() == states[2]


def test_the_keyboard_alone_reads_an_image(open_picture):
    room, saved = open_picture(dark_film(400, 400, (0, 0, 9, 9)))
    room.press("Enter")
    expect(room.page.get_by_role("alert")).to_contain_text("Nothing is marked yet")
    room.press("?")
    expect(room.page.get_by_role("dialog")).to_contain_text("Undo")
    room.press("n", "Escape", "b")
    x0, y0, x1, y1 = saved().boxes[0].xyxy
    room.press("Shift+ArrowRight", "Control+Shift+ArrowDown", "Shift+Digit2", "w", "c")
    room.page.keyboard.type("no <b>1</b>")
    room.press("Enter", "Enter")
    marks = saved()
    assert np.sign(np.subtract(marks.boxes[0].xyxy, (x0, y0, x1, y1))).tolist() == [1, 0, 1, 1]
    assert (marks.labels, marks.grade, marks.comment) == (("Pneumonia",), "typical", "no <b>1</b>")
    room.sign_off()


def test_a_finger_and_a_pen_draw_and_two_fingers_zoom(open_picture):
    target = (100, 120, 200, 240)
    room, saved = open_picture(dark_film(400, 400, target), context={"has_touch": True})
    device = room.page.context.new_cdp_session(room.page)

    def touch(*steps):
        kinds = ["touchStart", *["touchMove"] * (len(steps) - 1), "touchEnd"]
        for kind, fingers in zip(kinds, [*steps, []], strict=True):
            points = [{"x": x, "y": y, "id": n} for n, (x, y) in enumerate(fingers)]
            device.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})

    x0, _, x1, _ = room.bright_area()
    touch([(400, 400)], [(400, 400), (500, 400)], [(375, 400), (525, 400)])
    left, top, right, bottom = room.bright_area()
    assert right - left == pytest.approx(1.5 * (x1 - x0), abs=3)
    assert saved().boxes == ()

    touch([(left, top)], [(right, bottom)])
    assert saved().boxes[0].xyxy == pytest.approx(target, abs=1)

    # The drag was as quick as a fling, and the very next tap must still arrive.
    room.page.get_by_role("button", name="Delete box").tap()
    expect(room.boxes).to_have_count(0)
    pen = {"pointerType": "pen", "button": "left"}
    for kind, x, y in [
        ("Pressed", right, top),
        ("Moved", left, bottom),
        ("Released", left, bottom),
    ]:
        device.send("Input.dispatchMouseEvent", {"type": f"mouse{kind}", "x": x, "y": y, **pen})
    assert [one.xyxy for one in saved().boxes] == [pytest.approx(target, abs=1)]
