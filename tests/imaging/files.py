"""Image files that tests build."""

import io

import numpy as np
from PIL import Image
from pydicom import uid
from pydicom.dataset import Dataset, FileMetaDataset

# No two rows or columns alike, not square, and spanning 0 to 255.
PICTURE = np.rint(np.add.outer(np.linspace(0, 75, 48), np.linspace(0, 180, 64))).astype(np.uint8)


def encoded(pixels=PICTURE, format="PNG", mode=None, **options):
    image, stream = Image.fromarray(pixels), io.BytesIO()
    (image.convert(mode) if mode else image).save(stream, format, **options)
    return stream.getvalue()


def dicom_dataset(pixels=PICTURE, bits=None, photometric="MONOCHROME2", **elements):
    dataset = Dataset()
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    dataset.SOPClassUID = uid.ComputedRadiographyImageStorage
    dataset.set_pixel_data(pixels, photometric, bits or 8 * pixels.itemsize)
    dataset.update(elements)
    return dataset


def saved(dataset):
    stream = io.BytesIO()
    dataset.save_as(stream, enforce_file_format=True)
    return stream.getvalue()


def dicom(*arguments, **elements):
    return saved(dicom_dataset(*arguments, **elements))
