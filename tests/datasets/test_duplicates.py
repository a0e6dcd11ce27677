import cv2
import numpy as np
import pytest

from cxr_phantoms import CLASSES, phantom
from cxrcore.datasets import lookalikes
from cxrcore.datasets.duplicates import group_duplicates, overlap
from cxrcore.datasets.fingerprints import fingerprint
from tests.datasets.build import sample

CHANGES = {
    "resized": lambda pixels: cv2.resize(pixels, (160, 120), interpolation=cv2.INTER_AREA),
    "recompressed": lambda pixels: cv2.imdecode(cv2.imencode(".jpg", pixels, [1, 50])[1], 0),
    "cropped": lambda pixels: pixels[15:-8, 5:-22],
    "cropped off centre": lambda pixels: pixels[:, 48:],
    "letterboxed": lambda pixels: np.pad(pixels, ((0, 0), (28, 28))),
    "mirrored": lambda pixels: cv2.resize(pixels[:, ::-1], (200, 200)),
    "paler": lambda pixels: (pixels * 0.4 + 100).astype(np.uint8),
    "gamma": lambda pixels: (255 * (pixels / 255) ** 1.8).astype(np.uint8),
    "captioned": lambda pixels: cv2.putText(pixels.copy(), "day 3", (8, 245), 0, 0.7, 255, 2),
}


def seen(name, pixels):
    return sample(name, fingerprint=fingerprint(pixels))


@pytest.fixture(scope="module")
def chests():
    """Six visits a patient."""
    return [phantom(index, CLASSES[index % 3], patient=index // 6)[0] for index in range(120)]


@pytest.mark.parametrize("change", CHANGES)
def test_a_changed_copy_is_found(chests, change):
    known = [seen("original", chests[0]), seen("next visit", chests[3])]
    [(_, found)] = overlap([seen("copy", CHANGES[change](chests[0]))], known)
    assert found.name == "original"


@pytest.mark.parametrize("indexed", [False, True])
def test_only_copies_are_grouped(chests, indexed, monkeypatch):
    if indexed:  # as thousands of images are
        monkeypatch.setattr(lookalikes, "_CELL_SIZE", 4)
    samples = [seen(f"{index:03}", pixels) for index, pixels in enumerate(chests)]
    samples += [seen(name, change(chests[i])) for i, (name, change) in enumerate(CHANGES.items())]
    groups = [s.duplicate_group for s in group_duplicates(samples)]
    assert groups[:9] == groups[120:]
    assert len(set(groups[:9]) - {""}) == 9
    assert not any(groups[9:120])


def test_many_copies_make_one_group(chests):
    copies = [seen(f"{n} {m}", chests[0][n:, n:] + m) for n in (0, 20, 40) for m in range(6)]
    groups = {s.duplicate_group for s in group_duplicates(copies)}
    assert len(groups - {""}) == len(groups) == 1


def test_equal_hashes_need_no_fingerprint():
    grouped = group_duplicates([sample("a"), sample("b", sha256="a"), sample("c")])
    assert [bool(s.duplicate_group) for s in grouped] == [True, True, False]
    assert group_duplicates([]) == []
