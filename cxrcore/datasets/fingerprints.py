"""A small copy of each image, which is all that the duplicate search looks at."""

import cv2
import numpy as np

SIDE = 64


def fingerprint(display: np.ndarray) -> bytes:
    # Whole-number shrinking has a fast path, so most of the way is done like that.
    while min(display.shape) >= 4 * SIDE and not (display.shape[0] | display.shape[1]) & 1:
        display = cv2.resize(display, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return cv2.resize(display, (SIDE, SIDE), interpolation=cv2.INTER_AREA).tobytes()
