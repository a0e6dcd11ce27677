"""COCO JSON."""

import json
from collections import defaultdict
from typing import Any

from cxrcore.datasets.formats.rows import LabelFile, Mark, Row, class_name, corners, declared_size
from cxrcore.datasets.model import Skipped
from cxrcore.errors import CxrError


def read_coco(name: str, text: str) -> LabelFile | None:
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise CxrError(f"The JSON cannot be read: {error}.") from None
    if not isinstance(document, dict) or "images" not in document:
        return None
    try:
        return _read(name, document)
    except KeyError as error:
        raise CxrError(f"Not valid COCO: an item has no {error}.") from None
    except (TypeError, AttributeError):
        raise CxrError("Not valid COCO: images, annotations or categories are malformed.") from None


def _read(name: str, document: dict[str, Any]) -> LabelFile:
    classes = {str(item["id"]): class_name(item["name"]) for item in document.get("categories", ())}
    annotations = defaultdict(list)
    for position, annotation in enumerate(document.get("annotations", ()), 1):
        place = f"annotation {annotation.get('id', position)}"
        annotations[str(annotation.get("image_id"))].append((place, annotation))
    rows = []
    for image in document["images"]:
        frame = declared_size(image.get("width"), image.get("height"))
        labels, marks = [], []
        for place, annotation in annotations.pop(str(image["id"]), ()):
            label = classes.get(str(annotation.get("category_id")), "")
            if label and not annotation.get("bbox"):
                labels.append(label)
            else:
                x, y, width, height = corners(*annotation.get("bbox") or ())
                marks.append(Mark(label, (x, y, x + width, y + height), "", frame, name, place))
        # A file with no annotations at all lists images that are yet to be labelled.
        background = not marks and bool(document.get("annotations"))
        place = f"image {image['id']}"
        rows.append(
            Row(str(image["file_name"]), place, tuple(labels) or None, tuple(marks), background)
        )
    orphans = [
        Skipped(f"{name}, {place}", "Its image_id is not among the file's images.")
        for left in annotations.values()
        for place, _ in left
    ]
    return LabelFile(name, "COCO", rows, orphans)
