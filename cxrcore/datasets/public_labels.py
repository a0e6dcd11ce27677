"""Label tables for the public sets whose archives do not come with one that is ready to use."""

import re
from collections.abc import Callable, Mapping
from pathlib import Path

import cv2
import numpy as np
import pandas as pd

from cxrcore.datasets.files import list_files
from cxrcore.datasets.formats.folders import patient_in, split_in
from cxrcore.datasets.formats.recognise import inflate
from cxrcore.datasets.matching import Matcher
from cxrcore.imaging import ImageError, ImageFile, read_file, read_radiograph
from cxrcore.tables import numbers, read_table, write_table

SMALLEST_LESION = 0.002  # of the image's area
_KERMANY = {"normal": "normal", "bacteria": "bacterial", "virus": "viral"}

Files = Mapping[str, ImageFile]


def _save(path: Path, rows: list[tuple[object, ...]], columns: str) -> None:
    path.write_text(write_table(pd.DataFrame(rows, columns=columns.split())), encoding="utf-8")


def _darkcovidnet(folder: Path, files: Files) -> None:
    """The COVID-19 file names carry no patient, but Cohen's table knows them."""
    names = list(list_files(folder).images)
    images, cohen = Matcher(names), read_table(files["metadata.csv"])
    patients = {
        images.find(file, "").name: patient
        for file, patient in zip(cohen["filename"], cohen["patientid"], strict=True)
    }
    rows: list[tuple[object, ...]] = [
        (name, patient_in(name) or patients.get(name, ""), name.partition("/")[0], source)
        for name in names
        for source in ["nih" if patient_in(name) else "cohen"]
    ]
    _save(folder / "labels.csv", rows, "image patient label source")


def _kermany(folder: Path, files: Files) -> None:
    """The folders say only pneumonia. The file names say which kind."""
    rows: list[tuple[object, ...]] = []
    for name in list_files(folder).images:
        kind = re.search("normal|bacteria|virus", name.lower())
        rows.append((name, patient_in(name), _KERMANY[kind[0]] if kind else "", split_in(name)))
    _save(folder / "labels.csv", rows, "image patient label split")


def _nih_boxes(folder: Path, files: Files) -> None:
    """NIH's own tables, less the rows of the hundred thousand images that are not here."""
    stems = {path.stem for path in folder.glob("images/*")}
    for name in ("BBox_List_2017.csv", "Data_Entry_2017_v2020.csv"):
        header, *lines = inflate(read_file(files[f"{name}.gz"])).splitlines(keepends=True)
        kept = (line for line in lines if line.partition(b".")[0].decode() in stems)
        (folder / name).write_bytes(b"".join([header, *kept]))


def _covid_lesions(folder: Path, files: Files) -> None:
    """A box around each region of ground glass or consolidation in the COVID-19 images."""
    cases, masks = read_table(files["metadata.csv"]), read_table(files["structure.csv"])
    masks = masks[masks["Class"].str.contains("ground.glass|consolidation", flags=re.I)]
    cases = cases[(cases["finding"] == "COVID-19") & cases["filename"].isin(masks["Filename"])]
    images = Matcher(name for name in files if name.startswith("images/"))
    rows: list[tuple[object, ...]] = []
    (folder / "images").mkdir()
    for patient, file in zip(cases["patientid"], cases["filename"], strict=True):
        name = images.find(file, "").name or file
        data = read_file(files[name])
        lesions = _paste(
            masks[masks["Filename"] == file], files, read_radiograph(data).pixels.shape
        )
        regions = cv2.connectedComponentsWithStats(lesions)[2][1:].tolist()
        for x, y, width, height, area in regions:
            if area > SMALLEST_LESION * lesions.size:
                rows.append((name, patient, "COVID-19", x, y, x + width, y + height))
        if rows and rows[-1][0] == name:
            (folder / name).write_bytes(data)
    _save(folder / "boxes.csv", rows, "image patient label x_min y_min x_max y_max")


def _paste(masks: pd.DataFrame, files: Files, shape: tuple[int, ...]) -> np.ndarray:
    canvas = np.zeros(shape, np.uint8)
    places = numbers(masks[["Left", "Top"]]).to_numpy(int)
    for name, (left, top) in zip(masks["Mask"], places, strict=True):
        mask = cv2.imdecode(np.frombuffer(read_file(files[name]), np.uint8), cv2.IMREAD_COLOR)
        if mask is None:
            raise ImageError(f"The mask {name} is damaged.")
        shift = np.array([[1, 0, left], [0, 1, top]], float)
        canvas[cv2.warpAffine(mask, shift, shape[::-1]).any(2)] = 1
    return canvas


LABELLERS: dict[str, Callable[[Path, Files], None]] = {
    "darkcovidnet": _darkcovidnet,
    "kermany": _kermany,
    "nih-boxes": _nih_boxes,
    "covid-lesions": _covid_lesions,
}
