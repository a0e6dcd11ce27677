"""Secrets that are shown once and stored as hashes."""

import hashlib
import secrets

from django.contrib.auth.models import User
from django.http import HttpRequest

from portal.accounts.models import Token


def digest(secret: str) -> str:
    # The secrets are random and long, so a fast hash is as safe as a slow one.
    return hashlib.sha256(secret.encode()).hexdigest()


def new_secret(prefix: str) -> str:
    return f"{prefix}_{secrets.token_hex(24)}"


def bearer(request: HttpRequest) -> str:
    """The secret in `Authorization: Bearer SECRET`, or nothing."""
    scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
    return secret.strip() if scheme.lower() == "bearer" else ""


def create_token(user: User, name: str) -> str:
    secret = new_secret("cxru")
    Token.objects.create(user=user, name=name, digest=digest(secret))
    return secret
