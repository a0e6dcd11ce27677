"""Labels in each format. A sample's name is its image's path in the export."""

import json
import xml.etree.ElementTree as ET
from collections.abc import Callable, Iterator, Sequence

import pandas as pd
import yaml

from cxrcore.datasets.model import Sample
from cxrcore.tables import write_table

_IMAGE_COLUMNS = ("image", "patient", "label", "reader", "source", "view", "sex", "age", "split")
_CORNERS = ("x_min", "y_min", "x_max", "y_max")


def _plain(value: float) -> float:
    value = round(float(value), 3)
    return int(value) if value.is_integer() else value


def label_table(samples: Sequence[Sample], *, boxes: bool) -> str:
    rows = []
    for sample in samples:
        drawn = [(box.label, box.reader, box.xyxy) for box in sample.boxes] if boxes else []
        said = [(label, read.reader) for read in sample.reads for label in read.labels]
        said = [pair for pair in said if pair not in {box[:2] for box in drawn}]
        said += [(label, "") for label in sample.labels if label not in {box[0] for box in drawn}]
        patient = sample.patient.removeprefix(f"{sample.source}/") if sample.patient_known else ""
        age = "" if sample.age is None else _plain(sample.age)
        facts = (sample.source, sample.view, sample.sex, age, sample.split)
        for label, reader, xyxy in [*drawn, *((*pair, ()) for pair in said)] or [("", "", ())]:
            cells = (sample.name, patient, label, reader, *facts)
            row = dict(zip(_IMAGE_COLUMNS, cells, strict=True))
            rows.append(row | dict(zip(_CORNERS, (str(_plain(v)) for v in xyxy), strict=False)))
    columns = [*_IMAGE_COLUMNS[:3], *(_CORNERS if boxes else ()), *_IMAGE_COLUMNS[3:]]
    return write_table(pd.DataFrame(rows, columns=columns, dtype=object))


Files = Iterator[tuple[str, str]]


def _coco(samples: Sequence[Sample], classes: list[str]) -> Files:
    images, annotations = [], list[dict[str, object]]()
    for number, sample in enumerate(samples, 1):
        images.append(
            {"id": number, "file_name": sample.name, "width": sample.width, "height": sample.height}
        )
        for box in sample.boxes:
            x0, y0, x1, y1 = box.xyxy
            annotations.append(
                {
                    "id": len(annotations) + 1,
                    "image_id": number,
                    "category_id": classes.index(box.label) + 1,
                    "bbox": [_plain(value) for value in (x0, y0, x1 - x0, y1 - y0)],
                    "area": _plain((x1 - x0) * (y1 - y0)),
                    "iscrowd": 0,
                }
            )
    document = {
        "info": {"description": "Exported from cxrlab"},
        "licenses": [],
        "categories": [{"id": number, "name": name} for number, name in enumerate(classes, 1)],
        "images": images,
        "annotations": annotations,
    }
    yield "annotations.json", json.dumps(document)


def _yolo(samples: Sequence[Sample], classes: list[str]) -> Files:
    used = {sample.name.split("/")[1] for sample in samples}
    # Ultralytics insists on a validation folder, which a single patient cannot fill.
    folders = {"train": "train", "val": "val" if "val" in used else "train"}
    folders |= {"test": "test"} if "test" in used else {}
    config = {split: f"images/{folder}" for split, folder in folders.items()}
    names = {"names": dict(enumerate(classes))}
    yield "data.yaml", yaml.safe_dump({**config, **names}, allow_unicode=True, sort_keys=False)
    for sample in samples:
        lines = []
        for box in sample.boxes:
            x0, y0, x1, y1 = box.xyxy
            x, width = (x0 + x1) / 2 / sample.width, (x1 - x0) / sample.width
            y, height = (y0 + y1) / 2 / sample.height, (y1 - y0) / sample.height
            lines.append(f"{classes.index(box.label)} {x:.8f} {y:.8f} {width:.8f} {height:.8f}\n")
        name = sample.name.replace("images", "labels", 1).rpartition(".")[0]
        yield f"{name}.txt", "".join(lines)


def _voc(samples: Sequence[Sample], classes: list[str]) -> Files:
    def element(parent: ET.Element, tag: str, **children: object) -> ET.Element:
        node = ET.SubElement(parent, tag) if tag else parent
        for name, value in children.items():
            ET.SubElement(node, name).text = str(value)
        return node

    stems = []
    for sample in samples:
        folder, _, file = sample.name.partition("/")
        root = element(ET.Element("annotation"), "", folder=folder, filename=file)
        element(root, "size", width=sample.width, height=sample.height, depth=1)
        for box in sample.boxes:
            item = element(root, "object", name=box.label, truncated=0, difficult=0)
            x0, y0, x1, y1 = map(_plain, box.xyxy)
            element(item, "bndbox", xmin=x0, ymin=y0, xmax=x1, ymax=y1)
        ET.indent(root)
        stems.append(file.rpartition(".")[0])
        yield f"Annotations/{stems[-1]}.xml", ET.tostring(root, encoding="unicode")
    yield "ImageSets/Main/default.txt", "".join(f"{stem}\n" for stem in stems)


BOX_WRITERS: dict[str, Callable[[Sequence[Sample], list[str]], Files]] = {
    "coco": _coco,
    "yolo": _yolo,
    "voc": _voc,
}
