"""Find the picture inside blank margins."""

import numpy as np

_FLAT = 8  # grey levels that compression may add to a blank margin
_SAMPLES = 128  # along each side


def content_box(pixels: np.ndarray) -> tuple[int, int, int, int]:
    """x0, y0, x1, y1 of an 8-bit image without its margins, whatever grey they are."""
    height, width = pixels.shape
    x0, y0, x1, y1 = 0, 0, width, height
    step = max(1, min(height, width) // _SAMPLES)
    sparse = np.ascontiguousarray(pixels[::step, ::step])
    # Twice, since side bars of one grey hide top and bottom bars of another.
    left, right = _varied(sparse, 0)
    top, bottom = _varied(sparse[:, left:right], 1)
    left, right = _varied(sparse[top:bottom], 0)
    rows, columns = sparse[top:bottom], sparse[:, left:right]
    if rows.shape[0] * 4 < sparse.shape[0] or columns.shape[1] * 4 < sparse.shape[1]:
        return x0, y0, x1, y1  # too little is left to be the chest
    x0, y0 = left * step, top * step
    if right < sparse.shape[1]:
        x1 = (right - 1) * step + 1
    if bottom < sparse.shape[0]:
        y1 = (bottom - 1) * step + 1
    return x0, y0, x1, y1


def _varied(pixels: np.ndarray, axis: int) -> tuple[int, int]:
    """From the first to after the last line along that axis which is not flat."""
    lines = np.flatnonzero(np.ptp(pixels, axis=axis) > _FLAT)
    return (int(lines[0]), int(lines[-1]) + 1) if len(lines) else (0, pixels.shape[1 - axis])
