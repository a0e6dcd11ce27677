"""With nothing set, everything lives under CXR_HOME. docs/deployment.md lists the variables."""

import os
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import urlsplit

import cxrcore
from portal import environment

CXR_HOME = environment.home()
# Both belong to this machine alone, and may be emptied while nothing runs.
CACHE_DIR = CXR_HOME / "cache"
SCRATCH_DIR = CXR_HOME / "scratch"
os.environ.setdefault("CXR_CACHE", str(CACHE_DIR / "training"))
# The only folders on the server that a web user may name.
SERVER_FOLDERS = [
    Path(folder).expanduser().resolve()
    for folder in os.environ.get("CXR_SERVER_FOLDERS", str(CXR_HOME / "incoming")).split(os.pathsep)
    if folder
]

SECRET_KEY = os.environ.get("CXR_SECRET_KEY") or environment.secret_key(CXR_HOME / "secret.key")
DEBUG = False

DATABASES = {
    "default": environment.database(os.environ.get("DATABASE_URL", ""), CXR_HOME / "db.sqlite3")
}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
STORAGES = {
    "default": environment.storage(os.environ.get("CXR_STORAGE_URL", ""), CXR_HOME / "files"),
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
}
CELERY_BROKER_URL = (
    os.environ.get("CELERY_BROKER_URL") or f"sqla+sqlite:///{CXR_HOME / 'broker.sqlite3'}"
)
# A job or worker that has been silent for this many seconds is taken for dead.
JOB_TIMEOUT = environment.positive("CXR_JOB_TIMEOUT", 60)
# Functions that workers call every hour.
HOUSEKEEPING = [
    "portal.datasets.services.housekeeping:tidy",
    "portal.clinic.services.batches:discard_abandoned_uploads",
]

INSTALLED_APPS = [
    "portal.accounts",
    "portal.jobs",
    "portal.viewer",
    "portal.datasets",
    "portal.experiments",
    "portal.annotation",
    "portal.clinic",
    "portal",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django.forms",
    "django_htmx",
    "rest_framework",
    "drf_spectacular",
    "drf_spectacular_sidecar",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.auth.middleware.LoginRequiredMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "portal.middleware.PortalMiddleware",
]
ROOT_URLCONF = "portal.urls"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "APP_DIRS": True,
        "OPTIONS": {
            "builtins": [
                "django.contrib.humanize.templatetags.humanize",
                "django.templatetags.static",
                "portal.tags",
            ],
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "portal.pages.navigation",
            ],
        },
    }
]
FORM_RENDERER = "portal.pages.FormRenderer"
USE_I18N = False
TIME_ZONE = environment.time_zone(os.environ.get("CXR_TIME_ZONE") or "UTC")

# Static files are served from where they are installed, so there is nothing to collect.
STATIC_URL = "/static/"
_plotly = find_spec("plotly")
assert _plotly is not None
STATICFILES_DIRS = [
    ("plotly", Path(str(_plotly.origin)).parent / "package_data"),
    ("report", Path(cxrcore.__file__).parent / "studies" / "static"),
]
WHITENOISE_USE_FINDERS = True
WHITENOISE_ALLOW_ALL_ORIGINS = False

MAX_UPLOAD_BYTES = int(environment.positive("CXR_MAX_UPLOAD_GB", 50) * 2**30)
MAX_REQUEST_BYTES = min(MAX_UPLOAD_BYTES, 4 * 2**30)
DATA_UPLOAD_MAX_NUMBER_FILES = 10_000
DATA_UPLOAD_MAX_NUMBER_FIELDS = 20_000
FILE_UPLOAD_PERMISSIONS = 0o600

LOGIN_URL = "accounts:sign-in"
LOGIN_REDIRECT_URL = "accounts:home"
LOGOUT_REDIRECT_URL = LOGIN_URL
PASSWORD_RESET_TIMEOUT = 7 * 24 * 3600
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("UserAttributeSimilarity", "MinimumLength", "CommonPassword", "NumericPassword")
]
# Cookies ignore ports, so the stock names would clash with any other Django site on localhost.
SESSION_COOKIE_NAME = "cxr_session"
CSRF_COOKIE_NAME = "cxr_csrf"

ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]"]
PUBLIC_URL = environment.public_url(os.environ.get("CXR_PUBLIC_URL", ""))
if PUBLIC_URL:
    ALLOWED_HOSTS.append(urlsplit(PUBLIC_URL).hostname or "")
    CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]
if PUBLIC_URL.startswith("https://"):
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = True
    SECURE_REDIRECT_EXEMPT = [r"^healthz$", r"^metrics$"]
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True
# The one address whose X-Forwarded-For and X-Forwarded-Proto headers are believed.
_local_proxy = "127.0.0.1" if PUBLIC_URL.startswith("https://") else ""
TRUSTED_PROXY = os.environ.get("CXR_TRUSTED_PROXY") or _local_proxy
METRICS_TOKEN = os.environ.get("CXR_METRICS_TOKEN", "")

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": ["portal.accounts.api.TokenAuthentication"],
    "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAuthenticated"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "EXCEPTION_HANDLER": "portal.clinic.errors.handler",
}
SPECTACULAR_SETTINGS = {
    "TITLE": "cxrlab",
    "DESCRIPTION": cxrcore.DISCLAIMER,
    "VERSION": "1",
    "OAS_VERSION": "3.1.0",
    "COMPONENT_SPLIT_REQUEST": True,
    "SERVE_INCLUDE_SCHEMA": False,
}

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"line": {"format": "%(asctime)s %(levelname)s %(name)s: %(message)s"}},
    "handlers": {"console": {"class": "logging.StreamHandler", "formatter": "line"}},
    "root": {"handlers": ["console"], "level": "WARNING"},
    "loggers": {
        "portal": {"level": environment.log_level(os.environ.get("CXR_LOG_LEVEL") or "INFO")},
        "django.request": {"level": "ERROR"},
        "waitress.queue": {"level": "ERROR"},
    },
}
