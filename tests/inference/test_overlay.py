import cv2
import numpy as np
from PIL import ImageColor

from cxrcore.colours import class_colours
from cxrcore.datasets import Box
from cxrcore.imaging import Radiograph
from cxrcore.inference.card import ModelName, Result
from cxrcore.inference.overlay import PREVIEW_SIDE, preview_jpeg


def preview(height, width, *boxes):
    model = ModelName(name="chest", version="3", limits=())
    result = Result(
        file="", status="ok", label="Mass", probabilities={"Mass": 1}, boxes=boxes, model=model
    )
    data = preview_jpeg(Radiograph(np.full((height, width), 90, np.uint8), (0, 255)), result)
    return cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR_RGB).astype(int)


def test_a_large_radiographs_preview_fits_the_screen_with_its_boxes_in_place():
    picture = preview(3 * PREVIEW_SIDE, 3000, Box("Mass", (600, 1500, 1800, 2400), 0.9))
    assert picture.shape == (PREVIEW_SIDE, 1000, 3)
    colour = ImageColor.getrgb(class_colours(["Mass"])["Mass"])
    for edge in (picture[650, 201], picture[650, 599], picture[799, 400]):
        assert np.abs(edge - colour).max() < 40
    assert np.abs(picture[650, 400] - 90).max() < 3


def test_a_preview_is_never_enlarged_and_may_be_smaller_than_its_captions():
    assert preview(6, 40).shape == (6, 40, 3)
