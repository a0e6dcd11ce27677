"""The one shape of every API error: {"error": {"code", "message"}}."""

import logging
from collections.abc import Iterator
from typing import Any

from django.core.exceptions import (
    PermissionDenied,
    RequestDataTooBig,
    SuspiciousOperation,
    TooManyFilesSent,
)
from django.db import InterfaceError, OperationalError
from django.http import Http404
from rest_framework import exceptions
from rest_framework.response import Response
from rest_framework.views import exception_handler

from cxrcore.errors import CxrError

logger = logging.getLogger(__name__)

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

_PROBLEM = {
    "code": {"type": "string", "enum": list(CODES.values())},
    "message": {"type": "string", "description": "The cause and the fix, for a person to read."},
}
ERROR_SCHEMA = {
    "type": "object",
    "properties": {"error": {"type": "object", "properties": _PROBLEM, "required": list(_PROBLEM)}},
    "required": ["error"],
}


class Refusal(exceptions.APIException):
    """An error with any status. `wait` becomes the Retry-After header."""

    def __init__(self, status: int, message: str, wait: int | None = None) -> None:
        super().__init__(message)
        self.status_code, self.wait = status, wait


def error_body(status: int, message: str) -> dict[str, Any]:
    return {"error": {"code": CODES.get(status, CODES[400]), "message": message}}


def _sentences(detail: Any, field: str = "") -> Iterator[str]:
    if isinstance(detail, dict):
        for name, inner in detail.items():
            yield from _sentences(inner, "" if name in ("detail", "non_field_errors") else name)
    elif isinstance(detail, list):
        for inner in detail:
            yield from _sentences(inner, field)
    else:
        yield f"{field}: {detail}" if field else str(detail)


def handler(error: Exception, context: dict[str, Any]) -> Response:
    """DRF's EXCEPTION_HANDLER."""
    match error:
        case exceptions.APIException() | PermissionDenied():
            pass
        case Http404():
            error = exceptions.NotFound()
        case RequestDataTooBig() | TooManyFilesSent():
            error = Refusal(413, "The form is too large. Send images as files, and many as a zip.")
        case CxrError() | SuspiciousOperation():
            error = Refusal(400, str(error))
        case OperationalError() | InterfaceError():
            logger.error("The database does not answer", exc_info=error)
            error = Refusal(503, "The database does not answer. Try again shortly.", 5)
        case _:
            logger.error("An API request failed", exc_info=error)
            error = Refusal(500, "The server failed. Its log has the details.")
    response = exception_handler(error, context)
    assert response
    response.data = error_body(response.status_code, " ".join(_sentences(response.data)))
    return response
