"""What other apps may ask of datasets."""

from portal.datasets.services.counts import class_counts, has_boxes
from portal.datasets.services.editing import classes_renamed, clear_reference, set_reference
from portal.datasets.services.importing import import_paths
from portal.datasets.services.samples import image_ids, open_image, to_core, to_sample

__all__ = [
    "class_counts",
    "classes_renamed",
    "clear_reference",
    "has_boxes",
    "image_ids",
    "import_paths",
    "open_image",
    "set_reference",
    "to_core",
    "to_sample",
]
