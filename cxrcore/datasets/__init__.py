"""Images with their labels: reading any format, duplicates, selection, folds and export.

`read_dataset` does it all. An import with a preview calls `survey`, then `examine` on each entry.
"""

from cxrcore.datasets.entries import Entry
from cxrcore.datasets.examining import Examined, examine
from cxrcore.datasets.files import find_images
from cxrcore.datasets.formats.fields import FIELDS, GuessedTable
from cxrcore.datasets.labels import is_no_finding
from cxrcore.datasets.model import NO_FINDING, Box, Corners, Dataset, Read, Sample, Skipped
from cxrcore.datasets.reading import merge, read_dataset
from cxrcore.datasets.surveying import Survey, survey
from cxrcore.imaging import ImageFile

__all__ = [
    "FIELDS",
    "NO_FINDING",
    "Box",
    "Corners",
    "Dataset",
    "Entry",
    "Examined",
    "GuessedTable",
    "ImageFile",
    "Read",
    "Sample",
    "Skipped",
    "Survey",
    "examine",
    "find_images",
    "is_no_finding",
    "merge",
    "read_dataset",
    "survey",
]
