"""Pixels for the viewer. A browser cuts a 16-bit PNG to 8 bits, so they travel raw."""

import json

from django.http import HttpResponse

from cxrcore.imaging import Radiograph


def pixels_response(radiograph: Radiograph) -> HttpResponse:
    """Rows of little-endian values, described by a header that static/viewer/pixels.js reads."""
    pixels = radiograph.pixels
    layout = {
        "width": radiograph.width,
        "height": radiograph.height,
        "bytes": pixels.itemsize,
        "window": [float(value) for value in radiograph.window],
    }
    return HttpResponse(
        pixels.astype(pixels.dtype.newbyteorder("<"), copy=False).tobytes(),
        content_type="application/octet-stream",
        headers={"X-Pixels": json.dumps(layout), "Cache-Control": "private, max-age=3600"},
    )
