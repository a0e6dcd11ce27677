"""Write a dataset for other tools, with no identifying headers."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import cv2

from cxrcore.datasets.files import IMAGE_SUFFIX, SIDE_TABLE, new_folder
from cxrcore.datasets.folds import final_fold
from cxrcore.datasets.labels import is_no_finding
from cxrcore.datasets.model import Dataset, Sample
from cxrcore.errors import CxrError
from cxrcore.imaging import file_suffix, read_file, read_radiograph, scrub
from cxrcore.parallel import thread_map
from cxrcore.progress import OnProgress, Progress, silent

FORMATS = {"coco": "COCO JSON", "yolo": "YOLO", "voc": "Pascal VOC", "csv": "CSV"}
YOLO_VALIDATION = 0.2


def export(dataset: Dataset, format: str, folder: Path, on_progress: OnProgress = silent) -> None:
    """Fill a new folder with images and labels. It appears only when it is complete."""
    from cxrcore.datasets.formats.writers import BOX_WRITERS, label_table  # pandas is slow to load

    check_format(format)
    samples = dataset.samples
    usual = "JPEGImages" if format == "voc" else "images"
    places = _yolo_places(samples) if format == "yolo" else [usual] * len(samples)
    with new_folder(folder) as draft:

        def copy(job: tuple[Sample, str, str]) -> Sample:
            sample, place, stem = job
            data = _image_bytes(sample, full_depth=format == "csv")
            name = f"{place}/{stem}{file_suffix(data)}"
            _write(draft / name, data)
            return replace(sample, name=name)

        written = []
        for sample in thread_map(copy, zip(samples, places, _stems(samples), strict=True)):
            written.append(sample)
            on_progress(Progress("Exporting", len(written), len(samples)))
        table = label_table(written, boxes=format == "csv")
        _write(draft / ("labels.csv" if format == "csv" else SIDE_TABLE), table.encode())
        if format in BOX_WRITERS:
            usable = [sample for sample in written if suits_detectors(sample)]
            classes = sorted({box.label for sample in usable for box in sample.boxes})
            for name, text in BOX_WRITERS[format](usable, classes):
                _write(draft / name, text.encode())


def check_format(format: str) -> None:
    if format not in FORMATS:
        raise CxrError(f"There is no format “{format}”. Choose from: {', '.join(FORMATS)}.")


def suits_detectors(sample: Sample) -> bool:
    """Other tools take any listed image without boxes for a negative, so it must be one."""
    return bool(sample.boxes) or (bool(sample.labels) and all(map(is_no_finding, sample.labels)))


def _write(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)


def _image_bytes(sample: Sample, *, full_depth: bool) -> bytes:
    try:
        data = scrub(read_file(sample.file))
    except CxrError as error:
        raise CxrError(f"{sample.name}: {error}") from error
    suffix = file_suffix(data)
    if full_depth or suffix == ".jpg" or (suffix == ".png" and data[24] <= 8):  # its bit depth
        return data
    return cv2.imencode(".png", read_radiograph(data).display())[1].tobytes()


def _stems(samples: Sequence[Sample]) -> Iterator[str]:
    """File names that are safe everywhere, and differ in more than case or extension."""
    taken: set[str] = set()
    for index, sample in enumerate(samples):
        stem = IMAGE_SUFFIX.sub("", sample.name.rpartition("/")[2])
        stem = re.sub(r"[^\w.-]|^\.|\.(?=[a-zA-Z]\w*$)", "_", stem)
        stem = stem.encode()[:200].decode(errors="ignore") or "image"
        while stem.casefold() in taken:
            stem += f"-{index}"
        taken.add(stem.casefold())
        yield stem


def _yolo_places(samples: Sequence[Sample]) -> list[str]:
    """The given split if it is complete, else one by patient."""
    usable = [sample for sample in samples if suits_detectors(sample)]
    splits = {sample.name: sample.split for sample in usable}
    if not {"train", "val"} <= set(splits.values()) <= {"train", "val", "test"}:
        rest = [sample for sample in usable if sample.split != "test"]
        splits |= {sample.name: "train" for sample in rest}
        classes_apart = (rest, [replace(sample, labels=("",)) for sample in rest])
        for candidates in classes_apart if rest else ():  # a class may be too rare to stratify
            with suppress(CxrError):
                fold = final_fold(candidates, split="patient", validation=YOLO_VALIDATION, seed=0)
                splits |= {rest[index].name: "val" for index in fold.validation}
                break
    return [f"images/{splits.get(sample.name, 'unboxed')}" for sample in samples]
