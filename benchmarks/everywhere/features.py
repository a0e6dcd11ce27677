"""What is measured."""

from enum import Enum


class Feature(Enum):
    """Its title, and its usual input."""

    VIEW = "View an image", 4, "megapixels"
    IMPORT = "Inspect or import", 1000, "images"
    EXPORT = "Export", 1000, "images"
    AUDIT = "Audit", 1000, "images"
    TRAIN = "Train", 300, "images"
    EVALUATE = "Evaluate", 300, "images"
    REPORT = "Score and report", 1000, "predictions"
    PREDICT_ONE = "Predict one", 4, "megapixels"
    PREDICT_MANY = "Predict many", 300, "images"
    DICOM_RESULTS = "Predict with DICOM results", 10, "films"
    READING = "Start a reading study", 1000, "images"
    BACKUP = "Back up", 1000, "images"

    def __init__(self, title: str, usual: int, unit: str) -> None:
        self.title, self.usual, self.unit = title, usual, unit
