"""Makes an installation ready to run: its tables, its secret key and its first administrator."""

import fcntl
import secrets
from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings
from django.contrib.auth.models import User
from django.core.management import call_command
from django.db import OperationalError, ProgrammingError, connection
from django.db.migrations.executor import MigrationExecutor
from django.utils.crypto import salted_hmac

from cxrcore.errors import CxrError
from portal.accounts.models import KeyCheck, Project

ADVISORY_LOCK = int.from_bytes(b"cxrlab")


def prepare() -> None:
    """Create what is missing. Any number of processes may call this at once."""
    migrate()
    (settings.CXR_HOME / "incoming").mkdir(exist_ok=True)
    check, _ = KeyCheck.objects.get_or_create(pk=1, defaults={"digest": key_digest()})
    if check.digest != key_digest():
        # Patient ids are hashed with the key: under two keys, one patient would land in two folds.
        raise CxrError(
            "This machine's secret key is not the one that the database was made with. Set "
            "CXR_SECRET_KEY to that key (secret.key in the first machine's CXR_HOME), or run "
            "`cxr admin accept_secret_key` if it is lost."
        )


def migrate() -> None:
    with explaining_database_errors(), _alone():
        executor = MigrationExecutor(connection)
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            call_command("migrate", verbosity=0, skip_checks=True)


@contextmanager
def explaining_database_errors() -> Iterator[None]:
    try:
        yield
    except (OperationalError, ProgrammingError) as error:
        cause = str(error).partition("\n")[0]
        raise CxrError(
            f"The database cannot be used: {cause}. Check that CXR_HOME ({settings.CXR_HOME}) "
            "and DATABASE_URL are those that `cxr serve` runs with."
        ) from None


def is_in_use() -> bool:
    return User.objects.exists() or Project.objects.exists()


def key_digest() -> str:
    return salted_hmac("key check", "", algorithm="sha256").hexdigest()


def create_first_administrator() -> str | None:
    """The password of a new account named admin, if nobody had an account yet."""
    with _alone():
        if User.objects.exists():
            return None
        password = "-".join(secrets.token_hex(3) for _ in range(4))
        User.objects.create_superuser("admin", password=password)
        return password


@contextmanager
def _alone() -> Iterator[None]:
    if connection.vendor == "sqlite":
        with (settings.CXR_HOME / "setup.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield
        return
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_lock(%s)", [ADVISORY_LOCK])
        try:
            yield
        finally:
            cursor.execute("SELECT pg_advisory_unlock(%s)", [ADVISORY_LOCK])
