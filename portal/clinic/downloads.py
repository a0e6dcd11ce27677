"""A batch's files, the same from its page and from the API."""

from django.http import HttpResponse
from django.utils.http import content_disposition_header
from django.utils.text import slugify

from portal.clinic.models import Batch
from portal.clinic.services import worklist


def csv_response(batch: Batch) -> HttpResponse:
    disposition = content_disposition_header(True, f"{slugify(str(batch))}.csv")
    return HttpResponse(
        worklist.as_csv(batch),
        content_type="text/csv; charset=utf-8",
        headers={"Content-Disposition": disposition},
    )


def report_response(batch: Batch) -> HttpResponse:
    return HttpResponse(worklist.as_report(batch))
