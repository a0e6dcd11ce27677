"""Turns the environment's few variables into Django settings."""

import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

import environ
from platformdirs import user_data_path

from cxrcore.errors import CxrError


def home() -> Path:
    folder = Path(os.environ.get("CXR_HOME") or user_data_path("cxrlab")).expanduser().resolve()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def secret_key(file: Path) -> str:
    """The key in `file`, which is generated on first use."""
    if not file.exists():
        # Linking a finished file means that processes starting together agree on one key.
        with tempfile.NamedTemporaryFile("w", dir=file.parent) as draft, suppress(FileExistsError):
            draft.write(secrets.token_urlsafe(48))
            draft.flush()
            os.link(draft.name, file)
    return file.read_text().strip()


def database(url: str, default: Path) -> dict[str, Any]:
    if url and not url.startswith(("postgres://", "postgresql://", "sqlite://")):
        raise CxrError("DATABASE_URL must look like postgres://USER:PASSWORD@HOST/NAME.")
    config: dict[str, Any] = (
        dict(environ.Env.db_url_config(url))
        if url
        else {"ENGINE": "django.db.backends.sqlite3", "NAME": str(default)}
    )
    if config["ENGINE"].endswith("sqlite3"):
        # Writers queue for the lock up front; upgrading a read to a write would fail at once.
        options: dict[str, Any] = {
            "transaction_mode": "IMMEDIATE",
            "timeout": 60,
            "init_command": "PRAGMA journal_mode=WAL",
        }
    else:
        options = {"connect_timeout": 10}
    options |= config.get("OPTIONS", {})
    return {**config, "OPTIONS": options, "CONN_MAX_AGE": 600, "CONN_HEALTH_CHECKS": True}


def storage(url: str, default: Path) -> dict[str, Any]:
    parts = urlsplit(url)
    if parts.scheme in ("", "file"):
        options: dict[str, Any] = {"location": unquote(parts.path) or str(default)}
        return {"BACKEND": "portal.storage.AtomicFileStorage", "OPTIONS": options}
    if parts.scheme != "s3" or not parts.hostname:
        raise CxrError("CXR_STORAGE_URL must look like s3://BUCKET/PREFIX or file:///FOLDER.")
    options = {"bucket_name": parts.hostname, "location": parts.path.strip("/")}
    if parts.username:
        options["access_key"] = unquote(parts.username)
        options["secret_key"] = unquote(parts.password or "")
    options |= dict(parse_qsl(parts.query))
    return {"BACKEND": "storages.backends.s3.S3Storage", "OPTIONS": options}
