"""The portal's settings, with a home of their own, whatever the developer's environment says.

CXR_TEST_DATABASE=postgres runs the tests on a PostgreSQL server that they start themselves.
"""

import atexit
import os
import shutil
import tempfile

for name in list(os.environ):
    if name in ("DATABASE_URL", "CELERY_BROKER_URL") or (
        name.startswith("CXR_") and not name.startswith(("CXR_DATA", "CXR_TEST_", "CXR_CACHE"))
    ):
        del os.environ[name]
os.environ["CXR_HOME"] = tempfile.mkdtemp(prefix="cxrlab-test-")
atexit.register(shutil.rmtree, os.environ["CXR_HOME"], ignore_errors=True)

from portal.settings import *  # noqa: E402, F403
from portal.settings import CXR_HOME, DATABASES  # noqa: E402

# A file, as in production: threads and child processes cannot share a database in memory.
DATABASES["default"] |= {"TEST": {"NAME": str(CXR_HOME / "test.sqlite3")}, "CONN_MAX_AGE": 0}
if os.environ.get("CXR_TEST_DATABASE") == "postgres":
    # conftest.py starts the server and fills in its address.
    DATABASES["default"] = {"ENGINE": "django.db.backends.postgresql", "NAME": "cxrlab"}
CELERY_BROKER_URL = "memory://"
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
WHITENOISE_AUTOREFRESH = True  # or each test's client would list every static file
