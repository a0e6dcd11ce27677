"""From a spooled image to its spooled results."""

import logging
import time
from dataclasses import replace
from pathlib import Path

from django.db import close_old_connections
from pydicom.filereader import read_file_meta_info

from cxrcore.errors import CxrError
from cxrcore.imaging import ImageError, read_radiograph
from cxrcore.inference.card import Result
from cxrcore.inference.dicom import dicom_results
from portal.clinic.listener.spool import Spool
from portal.clinic.models import Channel, Clinic
from portal.clinic.services import serving
from portal.clinic.services.calls import Caller

logger = logging.getLogger(__name__)


def answer_waiting(inbox: Spool, outbox: Spool, clinic_id: int, model: str) -> bool:
    """Whether nothing is left to answer. An image that cannot be answered now stays."""
    finished = True
    for path in inbox.waiting():
        close_old_connections()
        # Both are read again for each image, so that a manager's changes need no restart.
        clinic = Clinic.objects.get(pk=clinic_id)
        if clinic.suspended:
            raise CxrError(f"The clinic {clinic} is suspended.")
        served = serving.serve(clinic.project_id, model)
        try:
            _answer(path, outbox, served, Caller(clinic.project_id, clinic, "", Channel.DICOM))
        except Exception as error:  # one file must not hold up those behind it
            # Only the kind of error: its text could quote the patient's header.
            logger.error("%s stays in the spool after a %s.", path.name, type(error).__name__)
            finished = False
    return finished


def _answer(path: Path, outbox: Spool, served: serving.Served, caller: Caller) -> None:
    started, data = time.monotonic(), path.read_bytes()
    caller = replace(caller, name=str(read_file_meta_info(path).SendingApplicationEntityTitle))
    try:
        radiograph = read_radiograph(data)
    except ImageError:
        radiograph = None  # the predictor words the reason
    result = served.predictor.predict(radiograph or data)
    if result.status == "ok":
        try:
            for file in dicom_results(data, result, radiograph):
                outbox.put(file)
        except CxrError as error:
            result = Result(file="", status="error", reason=str(error), model=result.model)
    caller.record(served, result, data, started)
    path.unlink()
    logger.info("An image from %s: %s", caller.name, result.reason or "answered.")
