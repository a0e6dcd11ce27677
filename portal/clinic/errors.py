"""The one shape of every API error: {"error": {"code", "message"}}."""

from collections.abc import Iterator
from typing import Any

from django.core.exceptions import PermissionDenied, SuspiciousOperation
from django.http import Http404
from rest_framework import exceptions, serializers
from rest_framework.response import Response
from rest_framework.views import exception_handler

from cxrcore.errors import CxrError

CODES = {
    400: "bad_request",
    401: "unauthorized",
    403: "forbidden",
    404: "not_found",
    405: "method_not_allowed",
    406: "not_acceptable",
    409: "conflict",
    413: "too_large",
    415: "unsupported_media_type",
    429: "rate_limited",
    500: "server_error",
    503: "unavailable",
}


class ProblemSerializer(serializers.Serializer):
    code = serializers.ChoiceField(list(CODES.values()))
    message = serializers.CharField(help_text="The cause and the fix, for a person to read.")


class ErrorSerializer(serializers.Serializer):
    error = ProblemSerializer()


class Refusal(exceptions.APIException):
    """An error with any status. `wait` becomes the Retry-After header."""

    def __init__(self, status: int, message: str, wait: int | None = None) -> None:
        super().__init__(message)
        self.status_code, self.wait = status, wait


def error_body(status: int, message: str) -> dict[str, Any]:
    return {"error": {"code": CODES.get(status, CODES[400]), "message": message}}


def error_responses(*statuses: int) -> dict[int, type[ErrorSerializer]]:
    """For the `responses` of `extend_schema`."""
    return dict.fromkeys(statuses, ErrorSerializer)


def _sentences(detail: Any, field: str = "") -> Iterator[str]:
    if isinstance(detail, dict):
        for name, inner in detail.items():
            yield from _sentences(inner, "" if name in ("detail", "non_field_errors") else name)
    elif isinstance(detail, list):
        for inner in detail:
            yield from _sentences(inner, field)
    else:
        yield f"{field}: {detail}" if field else str(detail)


def handler(error: Exception, context: dict[str, Any]) -> Response | None:
    """DRF's EXCEPTION_HANDLER."""
    if isinstance(error, CxrError | SuspiciousOperation):
        error = Refusal(400, str(error))
    elif isinstance(error, Http404):
        error = exceptions.NotFound()
    elif isinstance(error, PermissionDenied):
        error = exceptions.PermissionDenied(str(error) or None)
    response = exception_handler(error, context)
    if response is not None:
        response.data = error_body(response.status_code, " ".join(_sentences(response.data)))
    return response
