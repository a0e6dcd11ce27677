"""Pascal VOC and CVAT XML."""

import re
from pathlib import PurePosixPath
from xml.etree.ElementTree import Element, ParseError

import cv2
from defusedxml import DefusedXmlException
from defusedxml.ElementTree import fromstring

from cxrcore.datasets.formats.rows import (
    LabelFile,
    Mark,
    Row,
    class_name,
    corners,
    declared_size,
    enclosing,
    number,
)
from cxrcore.datasets.model import Corners
from cxrcore.errors import CxrError


def read_xml(name: str, data: bytes) -> LabelFile | None:
    try:
        root = fromstring(data)
    except DefusedXmlException:
        raise CxrError("The XML declares entities, which are refused as unsafe.") from None
    except (ParseError, LookupError, ValueError) as error:
        raise CxrError(f"The XML cannot be read: {error}.") from None
    if root.tag == "annotation":
        return LabelFile(name, "Pascal VOC", [_voc_row(name, root)])
    if root.tag != "annotations":
        return None
    if root.find("track") is not None:
        raise CxrError("This is CVAT's video format. Export as “CVAT for images”.")
    return LabelFile(name, "CVAT", [_cvat_row(name, image) for image in root.iterfind("image")])


def _voc_row(name: str, root: Element) -> Row:
    frame = declared_size(root.findtext("size/width"), root.findtext("size/height"))
    marks = tuple(
        Mark(
            class_name(item.findtext("name")),
            corners(
                *(item.findtext(f"bndbox/{edge}") for edge in ("xmin", "ymin", "xmax", "ymax"))
            ),
            frame=frame,
            file=name,
            place=f"object {position}",
        )
        for position, item in enumerate(root.iterfind("object"), 1)
    )
    # VOC pairs files by name. <filename> goes stale when they are renamed, so it comes second.
    facts = {"other_name": root.findtext("filename", "").strip()}
    return Row(PurePosixPath(name).stem, marks=marks, background=not marks, facts=facts)


def _cvat_row(name: str, image: Element) -> Row:
    frame = declared_size(image.get("width"), image.get("height"))
    place = f"image {image.get('id', image.get('name'))}"
    tags = tuple(label for tag in image.iterfind("tag") if (label := class_name(tag.get("label"))))
    marks = tuple(
        Mark(class_name(shape.get("label")), _cvat_corners(shape), "", frame, name, place)
        for shape in image
        if shape.tag != "tag"
    )
    return Row(image.get("name", ""), place, tags or None, marks, background=not marks)


def _cvat_corners(shape: Element) -> Corners:
    """The upright box around any shape."""
    if points := shape.get("points"):
        return enclosing([number(value) for value in re.split("[,;]", points)])
    if shape.tag == "mask":
        x, y, width, height = corners(*map(shape.get, ("left", "top", "width", "height")))
        return x, y, x + width, y + height
    if shape.tag == "ellipse":
        x, y, across, down = corners(*map(shape.get, ("cx", "cy", "rx", "ry")))
        x0, y0, x1, y1 = x - across, y - down, x + across, y + down
    else:
        x0, y0, x1, y1 = corners(*map(shape.get, ("xtl", "ytl", "xbr", "ybr")))
    if angle := number(shape.get("rotation", 0)):
        turned = cv2.boxPoints((((x0 + x1) / 2, (y0 + y1) / 2), (x1 - x0, y1 - y0), angle))
        return enclosing(turned.ravel().tolist())
    return x0, y0, x1, y1
