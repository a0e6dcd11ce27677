"""An empty installation of the portal, in this process."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import TemporaryDirectory


@contextmanager
def scratch_portal() -> Iterator[None]:
    """On SQLite and a temporary folder, never on the user's own. Import models inside it."""
    with TemporaryDirectory() as home:
        for name in ("DATABASE_URL", "CELERY_BROKER_URL", "CXR_STORAGE_URL", "CXR_PUBLIC_URL"):
            os.environ.pop(name, None)
        os.environ["CXR_HOME"] = home
        from portal.commands import manage

        manage(["cxr", "migrate", "--verbosity=0", "--skip-checks"])
        yield
