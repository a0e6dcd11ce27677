"""Turns the environment's few variables into Django settings."""

import logging
import math
import os
import re
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit
from zoneinfo import ZoneInfo

import environ
from platformdirs import user_data_path

from cxrcore.errors import CxrError


def home() -> Path:
    folder = Path(os.environ.get("CXR_HOME") or user_data_path("cxrlab")).expanduser().resolve()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def positive(name: str, default: float) -> float:
    with suppress(ValueError):
        if 0 < (number := float(os.environ.get(name) or default)) < math.inf:
            return number
    raise CxrError(f"{name} must be a number above 0, such as {default}.")


def log_level(name: str) -> str:
    if name.upper() not in logging.getLevelNamesMapping():
        raise CxrError("CXR_LOG_LEVEL must be DEBUG, INFO, WARNING or ERROR.")
    return name.upper()


def time_zone(name: str) -> str:
    try:
        return ZoneInfo(name).key
    except (KeyError, ValueError, OSError):
        raise CxrError("CXR_TIME_ZONE must look like Europe/Lisbon or UTC.") from None


def public_url(url: str) -> str:
    if url and not re.fullmatch(r"https?://[^/\s]+/?", url):
        raise CxrError("CXR_PUBLIC_URL must look like https://cxr.example.org, with no path.")
    return url.rstrip("/").lower()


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
    # In file://data/cxr, "data" is a host. Taking only the path would put the files in /cxr.
    if not url or url.startswith(("/", "file:///")):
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
