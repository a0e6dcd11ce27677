"""Putting an image and its thumbnail into storage."""

import cv2
from django.core.files.storage import default_storage

from cxrcore.datasets import Examined
from cxrcore.imaging import Radiograph, scrub
from portal import storage
from portal.datasets.models import image_key, thumbnail_key

THUMBNAIL_SIDE = 256


def thumbnail(radiograph: Radiograph) -> bytes:
    pixels = radiograph.display()
    # Halving is OpenCV's fast path: several times quicker than one step to an odd size.
    while max(pixels.shape) >= 2 * THUMBNAIL_SIDE and min(pixels.shape) > 1:
        height, width = pixels.shape[0] // 2, pixels.shape[1] // 2
        even = pixels[: 2 * height, : 2 * width]
        pixels = cv2.resize(even, (width, height), interpolation=cv2.INTER_AREA)
    scale = min(1, THUMBNAIL_SIDE / max(pixels.shape))
    height, width = (max(1, round(side * scale)) for side in pixels.shape)
    small = cv2.resize(pixels, (width, height), interpolation=cv2.INTER_LINEAR)
    return cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, 82])[1].tobytes()


def store_image(project_id: int, examined: Examined) -> None:
    sha256 = examined.sample.sha256
    # Written last and deleted first, so where the image is, its thumbnail is too.
    if not default_storage.exists(key := image_key(project_id, sha256)):
        scrubbed = scrub(examined.data, examined.radiograph)
        storage.put(thumbnail_key(project_id, sha256), thumbnail(examined.radiograph))
        storage.put(key, scrubbed)
