"""Authentication, limits and errors, for every endpoint that takes a clinic's key."""

import math
from typing import Any

from rest_framework.exceptions import (
    AuthenticationFailed,
    NotAuthenticated,
    PermissionDenied,
    UnsupportedMediaType,
)
from rest_framework.parsers import MultiPartParser
from rest_framework.renderers import JSONRenderer
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from portal.accounts.api import BearerAuthentication
from portal.accounts.tokens import bearer, digest
from portal.clinic.errors import Refusal
from portal.clinic.models import Channel, Clinic, Outcome
from portal.clinic.services import limits
from portal.clinic.services.batches import TooManyBatches
from portal.clinic.services.calls import Caller, log
from portal.clinic.services.clinics import clinic_of
from portal.clinic.services.serving import NoModel, UnknownModel


class KeyAuthentication(BearerAuthentication):
    name = "clinicKey"
    description = "A clinic's key, cxrc_…"

    def authenticate(self, request: Request) -> tuple[None, Clinic]:
        if not (secret := bearer(request)):
            raise NotAuthenticated("Send the clinic's key as `Authorization: Bearer KEY`.")
        if not (clinic := clinic_of(secret)):
            raise AuthenticationFailed("This key is unknown or revoked. Ask for a new one.")
        return None, clinic


class ClinicView(APIView):
    authentication_classes = (KeyAuthentication,)
    permission_classes = ()
    parser_classes = (MultiPartParser,)
    channel = Channel.REST
    caller: Caller

    def perform_content_negotiation(self, request: Request, force: bool = False) -> Any:
        # Each endpoint has one format, whatever the client's Accept header asks for.
        return JSONRenderer(), JSONRenderer.media_type

    def initial(self, request: Request, *arguments: Any, **named: Any) -> None:
        super().initial(request, *arguments, **named)
        clinic, secret = request.auth, bearer(request)
        assert isinstance(clinic, Clinic)
        if clinic.suspended:
            raise PermissionDenied("This clinic is suspended. Ask a manager of the project.")
        self.caller = Caller(clinic.project_id, clinic, f"…{secret[-4:]}", self.channel)
        if wait := math.ceil(limits.rate_limit.wait(digest(secret), clinic.requests_per_minute)):
            allowance = f"This key may make {clinic.requests_per_minute:,} requests a minute."
            raise Refusal(429, f"{allowance} Try again in {wait} s.", wait)

    def handle_exception(self, error: Exception) -> Response:
        match error:
            case UnsupportedMediaType():
                error = Refusal(415, "Send a multipart form, as `curl -F image=@chest.dcm` does.")
            case UnknownModel():
                error = Refusal(404, str(error))
            case NoModel():
                error = Refusal(503, str(error), 60)
            case TooManyBatches():
                error = Refusal(429, str(error), 30)
            case limits.Busy():
                error = Refusal(503, "The server is at capacity. Try again in a second.", 1)
        if isinstance(error, Refusal) and error.status_code in (429, 503):
            log(self.caller.call(Outcome.LIMITED))
        response = super().handle_exception(error)
        if isinstance(error, Refusal):
            # Django would log each 503 as a failure, and an overload would flood the console.
            response._has_been_logged = True  # type: ignore[attr-defined]
        return response


def check_length(request: Request, limit: int) -> None:
    """Before the body is parsed. The allowance is for the form around the files."""
    if int(request.META.get("CONTENT_LENGTH") or 0) > limit + 2**16:
        raise Refusal(413, f"The request is larger than the limit of {limit >> 20:,} MB.")


def fields(request: Request) -> dict[str, Any]:
    """From the form or the query: a `?model=` that was ignored would get another model's answer."""
    return request.query_params.dict() | request.POST.dict() | request.FILES.dict()
