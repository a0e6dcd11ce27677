"""Bearer secrets in the REST API, and the personal tokens among them."""

from datetime import timedelta
from typing import Any

from django.contrib.auth.models import User
from django.utils import timezone
from drf_spectacular.extensions import OpenApiAuthenticationExtension
from rest_framework.authentication import BaseAuthentication
from rest_framework.exceptions import AuthenticationFailed
from rest_framework.request import Request

from portal.accounts.models import Token
from portal.accounts.tokens import bearer, digest


class BearerAuthentication(BaseAuthentication):
    """A kind of secret. The schema shows it under its `name`, with its `description`."""

    name: str
    description: str

    def authenticate_header(self, request: Request) -> str:
        return "Bearer"


class BearerScheme(OpenApiAuthenticationExtension):
    target_class = BearerAuthentication
    match_subclasses = True

    def __init__(self, target: BearerAuthentication) -> None:
        super().__init__(target)
        self.name = target.name

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer", "description": self.target.description}


class TokenAuthentication(BearerAuthentication):
    name = "personalToken"
    description = "From your account page."

    def authenticate(self, request: Request) -> tuple[User, Token] | None:
        if not (secret := bearer(request)):
            return None
        tokens = Token.objects.select_related("user").filter(user__is_active=True)
        if not (token := tokens.filter(digest=digest(secret)).first()):
            raise AuthenticationFailed("Unknown token. Create one on your account page.")
        now = timezone.now()
        if not token.last_used or now - token.last_used > timedelta(minutes=1):
            Token.objects.filter(pk=token.pk).update(last_used=now)
        return token.user, token
