import io
import subprocess
import zlib

import highdicom
import numpy as np
import pydicom
import pytest
from pydicom import uid
from pydicom.dataset import Dataset
from pydicom.encaps import encapsulate

from cxrcore.imaging import (
    ImageError,
    ImageTooLarge,
    dicom_file,
    radiograph,
    read_radiograph,
    scrub,
)
from tests.imaging.files import PICTURE, dicom, dicom_dataset, encoded, saved
from tests.support import require_program

DEEP = PICTURE.astype(np.uint16) * 16


def shown(data):
    """The display, having checked that a scrubbed copy is the same picture."""
    image = read_radiograph(data)
    assert read_radiograph(scrub(data)).sha256() == image.sha256()
    return image.display().astype(int)


def lut(table, first=0, bits=16):
    item = Dataset()
    item.add_new("LUTDescriptor", "US", [len(table), first, bits])
    item.add_new("LUTData", "OW", np.asarray(table, "<u2").tobytes())
    return [item]


def encapsulated(frame, syntax=uid.JPEGBaseline8Bit, **elements):
    dataset = dicom_dataset(**elements)
    dataset.file_meta.TransferSyntaxUID = syntax
    dataset.PixelData = encapsulate([frame])
    dataset["PixelData"].VR = "OB"
    return saved(dataset)


@pytest.mark.parametrize("shape", [{}, {"PresentationLUTShape": "INVERSE"}])
def test_monochrome1_equals_its_monochrome2_twin(shape):
    twin = dicom(DEEP, 12, WindowCenter=1500, WindowWidth=2000)
    inverse = dicom(4095 - DEEP, 12, "MONOCHROME1", WindowCenter=2596, WindowWidth=2000, **shape)
    assert np.array_equal(shown(inverse), shown(twin))


def test_inversion_comes_after_the_voi_lut():
    curve = lut(np.sqrt(np.arange(4096) / 4095) * 65535)
    plain = shown(dicom(DEEP, 12, VOILUTSequence=curve))
    assert abs(shown(dicom(DEEP, 12, "MONOCHROME1", VOILUTSequence=curve)) + plain - 255).max() <= 1


@pytest.mark.parametrize(
    ("pixels", "bits", "elements"),
    [
        (PICTURE, 8, {}),
        (PICTURE.astype(np.uint16) * 4, 10, {}),
        (PICTURE.astype(np.uint16) * 257, 16, {}),
        (DEEP.astype(np.int16) - 2048, 12, {}),
        (DEEP, 12, {"RescaleSlope": 2, "RescaleIntercept": -1000}),
        (4080 - DEEP, 12, {"RescaleSlope": -1, "RescaleIntercept": 0}),
        (DEEP, 12, {"RescaleSlope": "", "RescaleIntercept": "", "WindowCenter": ""}),
        (255 - PICTURE, 8, {"ModalityLUTSequence": lut(np.arange(256)[::-1] * 100)}),
        (DEEP, 12, {"WindowCenter": 60000, "WindowWidth": 10}),
    ],
)
def test_depth_sign_and_rescale_give_the_same_picture(pixels, bits, elements):
    assert abs(shown(dicom(pixels, bits, **elements)) - PICTURE).max() <= 1


@pytest.mark.parametrize("photometric", ["MONOCHROME1", "MONOCHROME2"])
@pytest.mark.parametrize(
    "elements",
    [
        {"WindowCenter": [1000, 3000], "WindowWidth": [800, 100]},
        {"WindowCenter": 2000, "WindowWidth": 900, "VOILUTFunction": "SIGMOID"},
        {"WindowCenter": 2000, "WindowWidth": 900, "VOILUTFunction": "LINEAR_EXACT"},
        {"WindowCenter": 0, "WindowWidth": 900, "RescaleSlope": 0.5, "RescaleIntercept": -1000},
        {"VOILUTSequence": lut(np.linspace(0, 1, 3000) ** 2 * 65535, 500)},
    ],
)
def test_voi_agrees_with_highdicom(elements, photometric):
    data = dicom(DEEP, 12, photometric, **elements)
    expected = highdicom.imread(io.BytesIO(data)).get_frame(1, apply_voi_transform=True) * 255
    assert abs(shown(data) - expected).max() <= 1


def test_a_voi_lut_wins_over_a_window_and_a_window_keeps_full_depth():
    window = {"WindowCenter": 100, "WindowWidth": 50}
    ramp = lut(np.arange(4096), bits=12)
    assert abs(shown(dicom(DEEP, 12, VOILUTSequence=ramp, **window)) - PICTURE).max() <= 1
    assert np.array_equal(read_radiograph(dicom(DEEP, 12, **window)).pixels, DEEP)


@pytest.mark.parametrize("syntax", [uid.RLELossless, uid.JPEGLSLossless, uid.JPEG2000Lossless])
def test_lossless_syntaxes(syntax):
    dataset = dicom_dataset(DEEP, 12)
    dataset.compress(syntax)
    assert np.array_equal(shown(saved(dataset)), PICTURE)


@pytest.mark.parametrize(
    "command", ["dcmcjpeg +ee", "dcmcjpeg +e1", "dcmconv +tb", "dcmconv +td", "dcmconv -F +ti"]
)
def test_files_written_by_dcmtk(command, tmp_path):
    program, *options = command.split()
    (tmp_path / "in").write_bytes(dicom(DEEP, 12))
    subprocess.run([require_program(program), *options, "in", "out"], cwd=tmp_path, check=True)
    assert abs(shown((tmp_path / "out").read_bytes()) - PICTURE).max() <= 3


def test_baseline_jpeg_colour_and_no_preamble():
    assert abs(shown(encapsulated(encoded(format="JPEG", quality=95))) - PICTURE).max() <= 3
    assert np.array_equal(shown(dicom(np.dstack([PICTURE] * 3), 8, "RGB")), PICTURE)
    assert np.array_equal(shown(dicom()[132:]), PICTURE)


def test_only_allowed_fields_are_read():
    data = dicom(PatientAge="006M", PatientSex="F", ViewPosition="PA", PatientID="SECRET")
    header = read_radiograph(data).header
    assert (header.age, header.sex, header.view, header.patient_id) == (0.5, "F", "PA", "SECRET")
    assert "SECRET" not in repr(header)


def test_scrub_leaves_no_identifier(caplog, recwarn):
    curve = lut(np.arange(256) * 257)
    curve[0].LUTExplanation = "SECRET"
    frame = encoded(format="JPEG", comment=b"SECRET")
    elements = dict.fromkeys(["PatientName", "PatientID", "InstitutionName", "StudyID"], "SECRET")
    data = encapsulated(frame, VOILUTSequence=curve, StudyInstanceUID="1.2.777777", **elements)
    data = b"SECRET".ljust(128) + data[128:]
    clean = scrub(data)
    assert b"SECRET" not in clean
    assert b"777777" not in clean
    assert scrub(clean) == clean
    assert pydicom.dcmread(io.BytesIO(clean)).pixel_array.shape == PICTURE.shape
    assert "SECRET" not in caplog.text + "".join(str(warning.message) for warning in recwarn)


def without_pixels(sop_class):
    dataset = Dataset()
    dataset.file_meta = dicom_dataset().file_meta
    dataset.SOPClassUID, dataset.SOPInstanceUID = sop_class, uid.generate_uid()
    return saved(dataset)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (without_pixels(uid.BasicTextSRStorage), "report"),
        (without_pixels(uid.MediaStorageDirectoryStorage), "DICOMDIR"),
        (dicom(np.stack([PICTURE] * 2)), "multi-frame"),
        (dicom()[:-500], "truncated"),
        (dicom()[:400], "truncated"),
        (encapsulated(encoded(format="JPEG")[:-100]), "truncated"),
        (dicom(PICTURE * 0), "constant"),
        (dicom(Rows=20000, Columns=20000), "100 megapixels"),
        (dicom(Manufacturer=dicom_file.MANUFACTURER), "result"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals_name_the_cause(data, cause):
    with pytest.raises(ImageError, match=cause):
        read_radiograph(data)


def test_a_small_header_cannot_hide_a_huge_codestream():
    frame = encoded(format="JPEG").replace(b"\x08\x00\x30\x00\x40", b"\x08\xea\x60\xea\x60")
    with pytest.raises(ImageTooLarge, match="60000×60000"):
        read_radiograph(encapsulated(frame))


def test_a_deflated_file_is_not_inflated_past_the_limit(monkeypatch):
    for module in (dicom_file, radiograph):
        monkeypatch.setattr(module, "MAX_BYTES", 2**20)
    dataset = dicom_dataset()
    dataset.file_meta.TransferSyntaxUID = uid.DeflatedExplicitVRLittleEndian
    data = saved(dataset)
    meta = data[: 144 + int.from_bytes(data[140:144], "little")]
    with pytest.raises(ImageTooLarge):
        read_radiograph(meta + zlib.compress(bytes(2**22), wbits=-15))
