"""Open a DICOM file within the limits, and write it again with only what the picture needs."""

import hashlib
import io
import warnings
import zlib

import pydicom
from pydicom import uid
from pydicom.dataset import Dataset, FileMetaDataset
from pydicom.encaps import encapsulate, get_frame

from cxrcore.imaging.radiograph import MAX_BYTES, ImageError, check_frames, check_length, check_size
from cxrcore.imaging.streams import TRUNCATED, bare_jpeg, bare_jpeg_2000, coded_size

# pydicom's complaints about a header quote its values, and would put identifiers in logs.
warnings.filterwarnings("ignore", module=r"pydicom\.")
pydicom.config.logger.propagate = False

MANUFACTURER = "cxrlab"  # on the results that we write

_KEPT = (
    *("SOPClassUID", "Modality", "BodyPartExamined", "ViewPosition"),
    *("Rows", "Columns", "SamplesPerPixel", "PlanarConfiguration", "PhotometricInterpretation"),
    *("BitsAllocated", "BitsStored", "HighBit", "PixelRepresentation", "PixelData"),
    *("RescaleSlope", "RescaleIntercept", "PresentationLUTShape"),
    *("WindowCenter", "WindowWidth", "VOILUTFunction"),
    *(
        f"{colour}PaletteColorLookupTable{part}"
        for colour in ("Red", "Green", "Blue")
        for part in ("Descriptor", "Data")
    ),
)
_SYNTAXES = {
    (True, True): uid.ImplicitVRLittleEndian,
    (False, True): uid.ExplicitVRLittleEndian,
    (False, False): uid.ExplicitVRBigEndian,
}


def open_dicom(data: bytes) -> Dataset:
    """The dataset of a single image, not yet decoded."""
    _check_inflation(data)
    dataset = pydicom.dcmread(io.BytesIO(data), force=True)
    meta = dataset.file_meta
    if meta.get("MediaStorageSOPClassUID") == uid.MediaStorageDirectoryStorage:
        raise ImageError("This is a DICOMDIR, an index of other files, not an image.")
    if dataset.get("Manufacturer") == MANUFACTURER:
        raise ImageError("This is a result that cxrlab made, not a radiograph.")
    if "PixelData" not in dataset:
        if "Rows" in dataset or "Image" in uid.UID(meta.get("MediaStorageSOPClassUID", "")).name:
            raise ImageError(TRUNCATED)
        raise ImageError("This DICOM file has no pixels: it is a report or other non-image object.")
    check_frames(int(dataset.get("NumberOfFrames") or 1))
    dataset.pop("NumberOfFrames", None)
    check_size(dataset.Columns, dataset.Rows)
    if not meta.get("TransferSyntaxUID"):
        meta.TransferSyntaxUID = _SYNTAXES[dataset.original_encoding]  # type: ignore[index]
    if meta.TransferSyntaxUID not in uid.AllTransferSyntaxes:
        raise ImageError("The pixels are compressed in a way that is not part of standard DICOM.")
    if meta.TransferSyntaxUID.is_compressed and meta.TransferSyntaxUID != uid.RLELossless:
        _strip_codestream(dataset)
    return dataset


def scrub_dicom(data: bytes) -> bytes:
    original = open_dicom(data)
    clean = _copy(original, _KEPT)
    for sequence in ("ModalityLUTSequence", "VOILUTSequence"):
        if original.get(sequence):
            setattr(clean, sequence, [_copy(original[sequence][0], ("LUTDescriptor", "LUTData"))])
    if not clean.get("SOPClassUID"):
        clean.SOPClassUID = uid.SecondaryCaptureImageStorage
    clean.SOPInstanceUID = f"2.25.{int.from_bytes(hashlib.sha256(clean.PixelData).digest()[:16])}"
    clean.file_meta = FileMetaDataset()
    clean.file_meta.TransferSyntaxUID = original.file_meta.TransferSyntaxUID
    written = io.BytesIO()
    clean.save_as(written, enforce_file_format=True)
    return written.getvalue()


def _copy(dataset: Dataset, keywords: tuple[str, ...]) -> Dataset:
    return Dataset({dataset[key].tag: dataset[key] for key in keywords if key in dataset})


def _check_inflation(data: bytes) -> None:
    """pydicom inflates a deflated file whole, so find out first how large it would be."""
    if uid.DeflatedExplicitVRLittleEndian.encode() not in data:
        return
    stream = io.BytesIO(data)
    pydicom.filereader.read_preamble(stream, force=True)
    meta = pydicom.filereader.read_dataset(
        stream, False, True, stop_when=lambda tag, vr, length: tag.group != 2
    )
    if meta.get("TransferSyntaxUID") == uid.DeflatedExplicitVRLittleEndian:
        check_length(len(zlib.decompressobj(-15).decompress(stream.read(), MAX_BYTES + 1)))


def _strip_codestream(dataset: Dataset) -> None:
    """A JPEG inside DICOM has its own comments, and its own size, which decoders believe."""
    frame = get_frame(dataset.PixelData, 0, number_of_frames=1)
    frame = bare_jpeg(frame) if frame.startswith(b"\xff\xd8") else bare_jpeg_2000(frame)
    check_size(*coded_size(frame))
    dataset.PixelData = encapsulate([frame])
    dataset.pop("ExtendedOffsetTable", None)
