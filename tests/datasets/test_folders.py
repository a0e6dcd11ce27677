import pytest

from cxrcore.datasets import examine, read_dataset, survey
from cxrcore.datasets.duplicates import conflicts
from cxrcore.errors import CxrError
from cxrcore.imaging import read_radiograph, scrub
from tests.datasets.build import labels, noise, read, write, zipped
from tests.imaging.files import PICTURE, dicom


@pytest.mark.parametrize("wrapper", ["", "download/", "covid_xrays/data/"])
@pytest.mark.parametrize("as_zip", [False, True])
def test_class_folders_with_a_split_and_junk(tmp_path, wrapper, as_zip):
    names = [
        "train/COVID/a.png",
        "valid/Normal/b.JPG",
        "test/COVID/images/c",
        "train/Normal/._b.png",
    ]
    junk = ["__MACOSX/x/._a.png", ".DS_Store", "train/COVID/Thumbs.db", "README.txt", "LICENSE"]
    files = {wrapper + name: noise(name) for name in names + junk}
    samples, skipped = read(
        zipped(tmp_path / "a.zip", files) if as_zip else write(tmp_path, "", files)
    )
    assert labels(samples) == {"a": ("COVID",), "b": ("Normal",), "c": ("COVID",)}
    assert [samples[stem].split for stem in "abc"] == ["train", "val", "test"]
    assert skipped == []


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("a.png", ()),
        ("scans/a.png", ()),
        ("DICOM/PA0/ST0/a.png DICOM/PA1/ST0/b.png", ()),
        ("Unknown/a.png Mass/b.png", ()),
        ("COVID-19/a.png", ("COVID-19",)),
        ("COVID-19/first/a.png Normal/first/b.png", ("COVID-19",)),
        ("Mass/train/a.png Cyst/train/b.png", ("Mass",)),
        ("preview.png set/10/a.png set/2/b.png", ("10",)),
    ],
)
def test_which_folders_are_classes(tmp_path, names, expected):
    assert read(write(tmp_path, names))[0]["a"].labels == expected


def test_bad_files_are_listed_and_stop_nothing(tmp_path):
    files = {"A/cut.png": noise("cut")[:99], "A/empty.jpg": b"", "A/notes.pdf": b"%PDF"}
    samples, skipped = read(write(tmp_path, "A/a.png B/b.png B/masks/b.png", files))
    assert set(samples) == {"a", "b"}
    for cause, line in zip(
        ["truncated", "empty", "Not an image", "mask"], sorted(skipped), strict=True
    ):
        assert cause in line


def test_no_images_is_an_error(tmp_path):
    with pytest.raises(CxrError, match="No images"):
        read(tmp_path)
    with pytest.raises(CxrError, match="does not exist"):
        read(tmp_path / "absent")


def test_patients_in_nih_and_kermany_names(tmp_path):
    patients = {
        "00000130_002.png": "130",
        "person12_bacteria_47.jpeg": "person12",
        "person12_virus_35.jpeg": "person12",
        "IM-0115-0001.jpeg": "IM-0115",
        "NORMAL2-IM-0115-0001.jpeg": "NORMAL2-IM-0115",
        "scan.png": "scan.png",
    }
    samples = read_dataset(write(tmp_path / "set", patients)).samples
    assert {s.name: s.patient.removeprefix("set/") for s in samples} == patients
    assert [s.name for s in samples if not s.patient_known] == ["scan.png"]


def test_dicom_patients_are_kept_together_but_never_in_clear(tmp_path):
    pictures = {"a": PICTURE, "b": PICTURE[::-1], "c": PICTURE[:, ::-1]}
    files = {
        name: dicom(pixels.copy(), PatientID=f"SECRET{name == 'c'}", PatientAge="061Y")
        for name, pixels in pictures.items()
    }
    samples, _ = read(write(tmp_path, "", files))
    assert samples["a"].patient == samples["b"].patient != samples["c"].patient
    assert samples["a"].age == 61
    assert "SECRET" not in repr(samples)
    assert read(tmp_path)[0] == samples
    entry = survey(tmp_path).entries[0]
    one, other = (examine(entry, key=key) for key in (b"one", b"other"))
    assert one.sample.patient != other.sample.patient
    assert read_radiograph(scrub(one.data, one.radiograph)).sha256() == samples["a"].sha256


def test_merged_sources_share_classes_but_not_patients(tmp_path):
    one = write(
        tmp_path / "x/data", ["Covid-19/00000001_000.png", "No_findings/b.png", "Infiltrate/c.png"]
    )
    two = write(
        tmp_path / "y/data", ["covid19/00000001_001.png", "No Finding/e.png", "Infiltration/f.png"]
    )
    assert set(labels(read(one)[0]).values()) == {("Covid-19",), ("No_findings",), ("Infiltrate",)}
    samples, _ = read(one, two)
    assert set(labels(samples).values()) == {("COVID-19",), ("No finding",), ("Infiltrate",)}
    assert samples["00000001_000"].patient != samples["00000001_001"].patient
    assert {s.source for s in samples.values()} == {"x-data", "y-data"}


def test_copies_with_two_labels_and_two_patients_are_a_conflict(tmp_path):
    files = dict.fromkeys(["A/00000001_000.png", "B/00000002_000.png"], noise("same"))
    [conflict] = conflicts(read_dataset(write(tmp_path / "s", "A/other.png", files)).samples)
    assert (conflict.labels, conflict.patients) == (("A", "B"), ("s/1", "s/2"))


def test_classes_can_be_renamed_or_dropped_before_decoding(tmp_path):
    found = survey(write(tmp_path, "A/a.png B/b.png C/c.png")).renamed({"A": "B", "C": ""})
    assert [entry.labels for entry in found.entries] == [("B",), ("B",), ()]


def test_a_patients_folder_keeps_their_images_together(tmp_path):
    names = "A/patient01/study1/a.png A/patient01/study2/b.png B/Patient02/c.png"
    samples, _ = read(write(tmp_path, names))
    assert labels(samples) == {"a": ("A",), "b": ("A",), "c": ("B",)}
    assert samples["a"].patient == samples["b"].patient != samples["c"].patient


@pytest.mark.parametrize(
    "names",
    [
        "set/train/A/a.png set/test/Normal/b.png set/train/c.png",
        "set/train/A/a.png set/test/Normal/b.png set/c.png",
        "north/A/a.png north/Normal/b.png south/A/d.png south/Normal/e.png c.png",
    ],
)
def test_folders_around_classes_are_no_class(tmp_path, names):
    found = labels(read(write(tmp_path, names))[0])
    assert [found[stem] for stem in "abc"] == [("A",), ("Normal",), ()]
