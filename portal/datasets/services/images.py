"""Images and their thumbnails, in storage."""

from contextlib import suppress

import cv2
from django.core.files.storage import default_storage

from cxrcore.datasets import Examined
from cxrcore.imaging import Radiograph, halve_towards, read_radiograph, scrub
from portal import storage
from portal.datasets.models import image_key, thumbnail_key

THUMBNAIL_SIDE = 256
SLOW_TO_DECODE = 1_500_000  # bytes of pixels


def thumbnail(radiograph: Radiograph) -> bytes:
    pixels = radiograph.display()
    pixels = halve_towards(pixels, THUMBNAIL_SIDE * min(pixels.shape) / max(pixels.shape))
    scale = min(1, THUMBNAIL_SIDE / max(pixels.shape))
    height, width = (max(1, round(side * scale)) for side in pixels.shape)
    small = cv2.resize(pixels, (width, height), interpolation=cv2.INTER_LINEAR)
    return cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, 82])[1].tobytes()


def store_image(project_id: int, examined: Examined) -> None:
    sha256, radiograph = examined.sample.sha256, examined.radiograph
    if default_storage.exists(key := image_key(project_id, sha256)):
        return
    storage.put(key, scrub(examined.data, radiograph))
    # Most thumbnails of a large set are never looked at. Make now those that would hold up a page.
    if radiograph.pixels.nbytes > SLOW_TO_DECODE:
        storage.put(thumbnail_key(project_id, sha256), thumbnail(radiograph))


def read_thumbnail(project_id: int, sha256: str) -> bytes:
    """Raises FileNotFoundError if the project has no such image."""
    key = thumbnail_key(project_id, sha256)
    with suppress(FileNotFoundError):
        return storage.StoredFile(key).read_bytes()
    data = storage.StoredFile(image_key(project_id, sha256)).read_bytes()
    storage.put(key, made := thumbnail(read_radiograph(data)))
    return made
