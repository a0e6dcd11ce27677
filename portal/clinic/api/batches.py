from typing import Any
from uuid import UUID

from django.conf import settings
from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import reverse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from portal.clinic.api.base import ClinicView, check_length, fields
from portal.clinic.api.serializers import BatchStatus, NewBatchSerializer, Worklist
from portal.clinic.downloads import csv_response, report_response
from portal.clinic.errors import Refusal
from portal.clinic.models import Batch, Channel
from portal.clinic.services import batches


def _status(batch: Batch) -> dict[str, Any]:
    release, job = batch.release, batch.job
    assert job
    return {
        "id": str(batch.pk),
        "state": job.state,
        "progress": job.progress,
        "error": job.error,
        "created": batch.created.isoformat(),
        "model": {
            "name": release.model.name,
            "version": str(release.version),
            "limits": release.limits,
        },
    }


class BatchView(ClinicView):
    channel = Channel.BATCH

    def own_batches(self) -> Any:
        return batches.with_details(Batch.objects.filter(clinic=self.caller.clinic))

    def finished(self, batch: UUID) -> Batch:
        found = get_object_or_404(self.own_batches(), pk=batch)
        if found.state != "done":
            raise Refusal(409, f"This batch has no results: its state is {found.state}.")
        return found


class Batches(BatchView):
    @extend_schema(
        operation_id="list_batches",
        summary="This clinic's latest 100 batches",
        tags=["batches"],
        responses={200: {"type": "array", "items": {"$ref": "#/components/schemas/BatchStatus"}}},
    )
    def get(self, request: Request) -> Response:
        return Response([_status(batch) for batch in self.own_batches()[:100]])

    @extend_schema(
        operation_id="create_batch",
        summary="Send many images, or zips of them",
        tags=["batches"],
        request=NewBatchSerializer,
        responses={202: BatchStatus},
    )
    def post(self, request: Request) -> Response:
        check_length(request, settings.MAX_REQUEST_BYTES)
        form = NewBatchSerializer(
            data=fields(request) | {"images": request.FILES.getlist("images")}
        )
        form.is_valid(raise_exception=True)
        asked = form.validated_data
        batch = batches.submit(self.caller, asked["images"], asked["model"])
        return Response(
            _status(batch), 202, headers={"Location": reverse("batch", args=[batch.pk])}
        )


class OneBatch(BatchView):
    @extend_schema(
        operation_id="get_batch",
        summary="A batch's progress, and then its worklist",
        tags=["batches"],
        responses=Worklist,
    )
    def get(self, request: Request, batch: UUID) -> Response:
        found = get_object_or_404(self.own_batches(), pk=batch)
        status = _status(found)
        rows = found.rows.values_list("risk", "result")
        results = [result | {"risk": risk, "model": status["model"]} for risk, result in rows]
        return Response(status | {"results": results})

    @extend_schema(
        operation_id="delete_batch",
        summary="Stop a batch, and forget its file names and results",
        tags=["batches"],
        responses={204: None},
    )
    def delete(self, request: Request, batch: UUID) -> Response:
        batches.delete(get_object_or_404(self.own_batches(), pk=batch))
        return Response(status=204)


class BatchCsv(BatchView):
    @extend_schema(
        operation_id="get_batch_csv",
        summary="The worklist for a spreadsheet",
        tags=["batches"],
        responses={(200, "text/csv"): OpenApiTypes.STR},
    )
    def get(self, request: Request, batch: UUID) -> HttpResponse:
        return csv_response(self.finished(batch))


class BatchReport(BatchView):
    @extend_schema(
        operation_id="get_batch_report",
        summary="The worklist to print",
        tags=["batches"],
        responses={(200, "text/html"): OpenApiTypes.STR},
    )
    def get(self, request: Request, batch: UUID) -> HttpResponse:
        return report_response(self.finished(batch))
