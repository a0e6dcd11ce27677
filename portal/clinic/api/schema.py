"""The OpenAPI schema and its page. Both are public: they describe the API, and hold no data."""

from http import HTTPStatus
from typing import Any

from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_safe
from drf_spectacular.generators import SchemaGenerator
from drf_spectacular.renderers import OpenApiJsonRenderer2, OpenApiYamlRenderer
from drf_spectacular.views import SpectacularAPIView

from portal.clinic.errors import CODES, ERROR_SCHEMA, error_body

ERROR = {"application/json": {"schema": {"$ref": "#/components/schemas/Error"}}}


class SchemaWithErrors(SchemaGenerator):
    """Every endpoint fails in the same shape, so none has to declare it."""

    def get_schema(self, request: Any = None, public: bool = False) -> dict[str, Any]:
        schema = super().get_schema(request, public)
        schema["components"]["schemas"]["Error"] = ERROR_SCHEMA
        schema["tags"] = [{"name": "clinic"}, {"name": "batches"}]  # shown first
        for path, operations in schema["paths"].items():
            for operation in operations.values():
                statuses = [400, 401, 403, 404]
                statuses += [409] * ("{" in path) + [413, 415] * ("requestBody" in operation)
                statuses += [429, 503] * ({"clinicKey": []} in operation.get("security", []))
                for status in statuses:
                    described = {"description": f"{HTTPStatus(status).phrase}: `{CODES[status]}`"}
                    operation["responses"].setdefault(str(status), described | {"content": ERROR})
        return schema


class Schema(SpectacularAPIView):
    authentication_classes = ()
    renderer_classes = [OpenApiJsonRenderer2, OpenApiYamlRenderer]
    generator_class = SchemaWithErrors


@login_not_required
@require_safe
def docs(request: HttpRequest) -> HttpResponse:
    return render(request, "clinic/api.html", {"api": request.build_absolute_uri("/api/v1")})


@csrf_exempt
@login_not_required
def not_found(request: HttpRequest) -> HttpResponse:
    message = "There is no such endpoint. /api/v1/docs lists them."
    return JsonResponse(error_body(404, message), status=404)
