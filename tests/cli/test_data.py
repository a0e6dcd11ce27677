import json

import cv2
import numpy as np

from tests.datasets.build import write
from tests.imaging.files import PICTURE, dicom


def test_view_writes_what_models_get(cxr, tmp_path):
    write(tmp_path, "", {"scan": dicom(255 - PICTURE, 8, "MONOCHROME1"), "empty": b""})
    assert cxr("view", tmp_path / "scan", tmp_path / "out.png").exit_code == 0
    assert np.array_equal(cv2.imread(tmp_path / "out.png", cv2.IMREAD_UNCHANGED), PICTURE)
    assert "is empty" in cxr("view", tmp_path / "empty", tmp_path / "x.png").stderr
    assert "overwrite" in cxr("view", tmp_path / "out.png", tmp_path / "out.png").stderr


def test_inspect_gives_counts_skipped_rows_and_agreement(cxr, tmp_path):
    rows = ["a,1,[red],R1", "a,1,[red],R2", "b,1,Normal,R1", "b,1,Normal,R2", "gone,2,Normal,R1"]
    write(tmp_path, "a.png b.png", {"t.csv": "\n".join(["image,patient,label,reader", *rows])})
    summary = json.loads(cxr("inspect", tmp_path, "--json").stdout)
    expected = {"images": 2, "patients": 1, "classes": {"Normal": 1, "[red]": 1}, "boxes": 0}
    assert summary.items() >= expected.items()
    assert (summary["duplicate_groups"], summary["agreement"]["kappa"]) == (0, 1)
    assert summary["skipped"] == [
        {"item": "t.csv, line 6 (gone)", "reason": "The image was not found."}
    ]
    printed = cxr("inspect", tmp_path).stdout
    assert all(text in printed for text in ("[red]", "kappa 1.00", "line 6"))


def test_export_turns_a_mapped_table_into_ours(cxr, tmp_path):
    data = write(tmp_path / "in", "a.png", {"t.csv": "Bild;Befund\na.png;Erguss\n"})
    assert "--column" in cxr("inspect", data).stderr
    assert cxr("export", data, "--out", tmp_path / "out", "--column", "label=Befund").exit_code == 0
    assert json.loads(cxr("inspect", tmp_path / "out", "--json").stdout)["classes"] == {"Erguss": 1}


def test_download_lists_the_sets(cxr):
    assert cxr("download").stdout.count("Terms:") == 5
