"""Limits password guessing. Attempts are rows, so every web process sees the same count."""

from datetime import timedelta

from django.utils import timezone
from django.utils.crypto import salted_hmac

from portal.accounts.models import SignInAttempt

MINUTES = 15
# The tight limit is on the pair, so that one stranger cannot lock a colleague out.
PER_NAME_AND_ADDRESS = 5
PER_NAME = 50
PER_ADDRESS = 50


def admit(username: str, address: str) -> bool:
    """Count an attempt before its password is checked, so that parallel guesses count too."""
    SignInAttempt.objects.filter(time__lt=timezone.now() - timedelta(minutes=MINUTES)).delete()
    attempt = SignInAttempt.objects.create(name_digest=_digest(username), address=address)
    by_name = SignInAttempt.objects.filter(name_digest=attempt.name_digest)
    admitted = (
        by_name.filter(address=address).count() <= PER_NAME_AND_ADDRESS
        and by_name.count() <= PER_NAME
        and SignInAttempt.objects.filter(address=address).count() <= PER_ADDRESS
    )
    if not admitted:
        attempt.delete()
    return admitted


def forgive(username: str, address: str) -> None:
    SignInAttempt.objects.filter(name_digest=_digest(username), address=address).delete()


def _digest(username: str) -> str:
    return salted_hmac("sign-in", username.casefold(), algorithm="sha256").hexdigest()
