"""One zip that holds an installation: rows as JSON, stored files, and the secret key.

Nothing in it depends on the database or the storage, so restoring is also how to move them.
"""

import io
import os
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from django.apps import apps
from django.conf import settings
from django.contrib.auth.models import User
from django.core import serializers
from django.core.exceptions import SuspiciousFileOperation
from django.core.files.storage import default_storage
from django.core.management import call_command
from django.core.serializers.base import DeserializationError
from django.core.serializers.json import DjangoJSONEncoder
from django.db import IntegrityError, connection, transaction
from django.db.models import Model

from cxrcore.errors import CxrError
from cxrcore.files import replacing
from portal import installation, storage
from portal.accounts.models import KeyCheck, SignInAttempt
from portal.jobs.models import Worker

ROWS, KEY, FILES = "database.jsonl", "secret.key", "files/"
# Uploads that wait for their import still carry their identifying headers.
RAW_UPLOADS = "uploads/"
ENCRYPTED = 1  # among a zip member's flags
START_AFRESH = "Restore into a new CXR_HOME and an empty database, before the first `cxr serve`."


class ExactEncoder(DjangoJSONEncoder):
    """Keeps the microseconds that Django's drops."""

    def default(self, o: Any) -> Any:
        return o.isoformat() if isinstance(o, datetime) else super().default(o)


def back_up(target: Path) -> int:
    """Write the backup while the portal runs. Returns the number of stored files in it."""
    if target.exists():
        raise CxrError(f"{target} exists already. Choose another name.")
    with replacing(target) as draft, draft.open("xb") as file:
        draft.chmod(0o600)
        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr(KEY, settings.SECRET_KEY)
            # Rows first: a file is stored before the row that names it.
            _write_rows(archive)
            count = _write_files(archive)
        file.flush()
        os.fsync(file.fileno())
    return count


def restore(source: Path) -> int:
    """Fill an empty installation. A restore that fails leaves its database empty."""
    installation.migrate()
    if installation.is_in_use():
        raise CxrError(f"This installation is in use. {START_AFRESH}")
    try:
        with zipfile.ZipFile(source) as archive, tempfile.TemporaryDirectory() as folder:
            if any(member.flag_bits & ENCRYPTED for member in archive.infolist()):
                raise zipfile.BadZipFile("it has been given a password")
            if not archive.getinfo(ROWS).file_size:
                raise zipfile.BadZipFile("it holds no rows")
            rows = archive.extract(ROWS, folder)
            _adopt_key(archive.read(KEY).decode().strip())
            names = [n for n in archive.namelist() if n.startswith(FILES) and not n.endswith("/")]
            for name in names:
                with archive.open(name) as file:
                    storage.put(name.removeprefix(FILES), file)
            call_command("loaddata", rows, verbosity=0)
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, SuspiciousFileOperation) as error:
        raise CxrError(
            f"{source} is not a whole cxrlab backup ({error}). "
            "Give the zip as `cxr admin backup` wrote it."
        ) from None
    except (DeserializationError, IntegrityError):
        raise CxrError(
            f"The rows in {source} do not fit this version of cxrlab. "
            "Restore it with the version that wrote it, then upgrade."
        ) from None
    return len(names)


def _adopt_key(key: str) -> None:
    if key == settings.SECRET_KEY:
        return
    if os.environ.get("CXR_SECRET_KEY"):
        raise CxrError(f"Set CXR_SECRET_KEY to the backup's own key, its {KEY} file.")
    if any(storage.keys("")):  # their owner's database is elsewhere, and needs both files and key
        raise CxrError(f"The storage holds another installation's files. {START_AFRESH}")
    KeyCheck.objects.all().delete()
    (settings.CXR_HOME / KEY).write_text(key)


def _write_rows(archive: zipfile.ZipFile) -> None:
    if connection.vendor == "sqlite":
        connection.ensure_connection()
        connection.transaction_mode = "DEFERRED"  # type: ignore[attr-defined]  # writers carry on
    member = archive.open(ROWS, "w", force_zip64=True)
    with transaction.atomic(), io.TextIOWrapper(member, "utf-8") as text:
        if connection.vendor == "postgresql":
            connection.cursor().execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
        serializers.serialize("jsonl", _rows(), stream=text, cls=ExactEncoder)


def _rows() -> Iterator[Model]:
    for model in apps.get_models():
        ours = model is User or model.__module__.startswith("portal.")
        if ours and model not in (Worker, SignInAttempt):
            yield from model._base_manager.order_by("pk").iterator(chunk_size=1000)


def _write_files(archive: zipfile.ZipFile) -> int:
    count = 0
    for key in storage.keys(""):
        if key.startswith(RAW_UPLOADS):
            continue
        # A running fold deletes its checkpoint when it ends.
        with suppress(FileNotFoundError), default_storage.open(key) as file:
            # A bare ZipInfo stores without compressing, which images and weights would not repay.
            with archive.open(zipfile.ZipInfo(FILES + key), "w", force_zip64=True) as member:
                shutil.copyfileobj(file, member)
            count += 1
    return count
