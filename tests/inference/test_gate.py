import cv2
import numpy as np
import pytest

from cxr_phantoms import CLASSES
from cxrcore.imaging import Header, Radiograph, read_radiograph
from cxrcore.inference.gate import NOT_A_CHEST, UNFAMILIAR, ChestGate, gate_view
from cxrcore.inference.gate.features import describe, describe_with_mirror
from tests.inference.films import chest, noise


def chests(seeds):
    return [chest(seed, CLASSES[seed % 3], 128) for seed in seeds]


def fit(images):
    return ChestGate.fit(np.stack([gate_view(pixels) for pixels in images]))


def check(gate, pixels, **header):
    return gate.check(Radiograph(pixels, (0, 255), Header(**header)), gate_view(pixels))


@pytest.fixture(scope="module")
def gate():
    return fit(chests(range(30)))


def test_new_phantoms_are_accepted_and_few_are_warned_of(gate):
    verdicts = [check(gate, pixels) for pixels in chests(range(100, 160))]
    assert not any(verdict.reason for verdict in verdicts)
    assert sum(bool(verdict.warning) for verdict in verdicts) <= 9


def test_a_handful_of_images_is_enough_to_fit():
    assert not check(fit(chests(range(3))), chest()).reason


@pytest.mark.parametrize("grey", [0, 128, 255])
def test_margins_and_size_do_not_matter(gate, grey):
    large = cv2.resize(chest(), (1800, 2100))
    assert not check(gate, np.pad(large, ((100, 300), (700, 700)), constant_values=grey)).reason


def test_a_chest_unlike_the_training_images_is_accepted_with_a_warning(gate):
    verdict = check(gate, np.ascontiguousarray(chest()[20:200, 35:225]))
    assert verdict == (None, UNFAMILIAR)


def letter():
    page = np.full((1100, 850), 255, np.uint8)
    for line in range(20):
        cv2.putText(page, "Dear colleague, the film shows", (60, 80 + 45 * line), 0, 1.2, 0, 2)
    return page


def photograph(name):
    from sklearn.datasets import load_sample_image

    return cv2.cvtColor(load_sample_image(name), cv2.COLOR_RGB2GRAY)


@pytest.mark.parametrize(
    "make",
    [
        noise,
        letter,
        lambda: photograph("china.jpg"),
        lambda: photograph("flower.jpg"),
        lambda: np.tile(np.arange(256, dtype=np.uint8), (256, 1)),
        lambda: noise()[:1, :2],
        lambda: 255 - chest(),
        lambda: np.rot90(chest()).copy(),
        lambda: chest()[::-1].copy(),
        lambda: chest()[:, :115].copy(),
    ],
)
def test_what_is_no_upright_frontal_chest_is_rejected(gate, make):
    assert check(gate, make()).reason == NOT_A_CHEST


@pytest.mark.parametrize(
    ("header", "cause"),
    [
        ({"modality": "CT"}, "modality as CT"),
        ({"body_part": "EXTREMITY"}, "body part as extremity"),
        ({"body_part": "TSPINE"}, "body part as spine"),
        ({"view": "LL"}, "view as LL"),
        ({"view": "LATERAL"}, "view as LATERAL"),
    ],
)
def test_a_header_can_rule_a_chest_out(gate, header, cause):
    assert cause in check(gate, chest(), **header).reason


@pytest.mark.parametrize("part", ["CHEST", "THORAX", "CHESTABDOMEN", "PORT CHEST", "TORACE", ""])
def test_a_header_cannot_rule_anything_in(gate, part):
    header = {"modality": "DX", "body_part": part, "view": "AP"}
    assert not check(gate, chest(), **header).reason
    assert check(gate, noise(), **header).reason


def test_the_mirror_image_is_described_as_if_it_had_been_given():
    view = gate_view(chest())
    expected = [describe(view), describe(view[:, ::-1])]
    np.testing.assert_allclose(describe_with_mirror(view), expected, atol=1e-6)


def test_a_saved_gate_judges_the_same(gate, tmp_path):
    gate.save(tmp_path)
    view = gate_view(chest())
    assert ChestGate.load(tmp_path).judge(view) == gate.judge(view)


@pytest.mark.realdata
def test_real_chests_of_other_sources_pass_and_legs_and_laterals_do_not(real_data):
    def images(pattern, step=1):
        return [read_radiograph(path).display() for path in sorted(real_data.glob(pattern))[::step]]

    gate = fit(images("darkcovidnet/*/*", 2))
    for others in (images("hannover/images/*"), images("kermany/*/*", 10)):
        assert np.mean([not check(gate, pixels).reason for pixels in others]) >= 0.95
    for pattern in ("dicom/RG1*", "dicom/CR*", "dicom/siim*"):
        assert not check(gate, images(pattern)[0]).reason
    refused = images("laterals/*") + images("dicom/RG3_JPLL")
    assert [check(gate, pixels).reason for pixels in refused] == [NOT_A_CHEST] * 7
