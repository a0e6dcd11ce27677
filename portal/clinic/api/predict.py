import time
from base64 import b64encode
from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from cxrcore.imaging import MAX_BYTES, ImageError, ImageTooLarge, NotAnImage, read_radiograph
from cxrcore.inference.overlay import overlay_png
from portal.clinic.api.base import ClinicView, check_length, fields
from portal.clinic.api.serializers import (
    Answer,
    CallSerializer,
    LogQuerySerializer,
    ModelDescription,
    PredictSerializer,
)
from portal.clinic.errors import Refusal
from portal.clinic.models import Call, Outcome, Release
from portal.clinic.services import calls, limits, serving


class Predict(ClinicView):
    @extend_schema(
        operation_id="predict",
        summary="Answer for one radiograph",
        description="What is readable but no frontal chest gets 200, with the status `rejected`.",
        tags=["clinic"],
        request=PredictSerializer,
        responses=Answer,
    )
    def post(self, request: Request) -> Response:
        started = time.monotonic()
        check_length(request, MAX_BYTES)
        with limits.admission.turn() as in_parallel:
            asked = _options(request)
            served = serving.serve(self.caller.project_id, asked["model"])
            data = asked["image"].read()
            try:
                radiograph = read_radiograph(data)
            except ImageError as error:
                calls.log(self.caller.call(Outcome.ERROR, release_id=served.release_id))
                status = {ImageTooLarge: 413, NotAnImage: 415}.get(type(error), 400)
                raise Refusal(status, str(error)) from error
            name, min_score = asked["image"].name, asked.get("min_score")
            result = served.predictor.predict(
                radiograph, name, min_score=min_score, in_parallel=in_parallel
            )
            body = result.model_dump(mode="json")
            if asked["overlay"] and result.status == "ok":
                body["overlay"] = b64encode(overlay_png(radiograph, result)).decode()
            if asked["dicom"] and result.status == "ok":
                from cxrcore.inference.dicom import dicom_results  # highdicom is slow to import

                files = dicom_results(data, result, radiograph)._asdict()
                body["dicom"] = {kind: b64encode(file).decode() for kind, file in files.items()}
        self.caller.record(served, result, data, started)
        return Response(body)


def _options(request: Request) -> dict[str, Any]:
    if len(request.FILES.getlist("image")) > 1:
        raise Refusal(400, "Send one image, or send them all to /api/v1/batches.")
    form = PredictSerializer(data=fields(request))
    form.is_valid(raise_exception=True)
    return form.validated_data


class Models(ClinicView):
    @extend_schema(
        operation_id="list_models",
        summary="The models that this key can call",
        tags=["clinic"],
        responses={200: {"type": "array", "items": ModelDescription.model_json_schema()}},
    )
    def get(self, request: Request) -> Response:
        live = Release.objects.filter(serves__project=self.caller.project_id).order_by(
            "model__name"
        )
        models = [
            ModelDescription(default=release.model.is_default, **dict(serving.card_of(release)))
            for release in live.select_related("model", "bundle")
        ]
        return Response([model.model_dump() for model in models])


class Requests(ClinicView):
    @extend_schema(
        operation_id="list_requests",
        summary="This clinic's own requests, newest first",
        tags=["clinic"],
        parameters=[LogQuerySerializer],
        responses=CallSerializer(many=True),
    )
    def get(self, request: Request) -> Response:
        query = LogQuerySerializer(data=request.query_params.dict())
        query.is_valid(raise_exception=True)
        own = Call.objects.filter(clinic=self.caller.clinic, pk__lt=query.validated_data["before"])
        newest = own.select_related("release__model")[: query.validated_data["limit"]]
        return Response(CallSerializer(newest, many=True).data)
