import json
import secrets
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier
from urllib.request import Request, urlopen

import pytest

from cxr_phantoms import write_phantoms
from tests.portal.annotation.support import box
from tests.portal.support import Installation

IMAGES, EDITS = 3, 3


@pytest.mark.services
@pytest.mark.parametrize("database", ["sqlite", "postgres"])
def test_twenty_readers_saving_at_once_lose_no_write(database, request, tmp_path):
    address = request.getfixturevalue("postgres").new_database() if database == "postgres" else ""
    folder = write_phantoms(tmp_path / "phantoms", IMAGES, size=128)
    with Installation(tmp_path / "home", DATABASE_URL=address) as installation:
        server = installation.serve("--no-demo", "--no-worker")
        script = f"from tests.portal.annotation.crowd import *; gather({str(folder)!r})"
        crowd = json.loads(installation.admin("shell", "-c", script).stdout.splitlines()[-1])
        together = Barrier(len(crowd["seats"]), timeout=120)
        csrf = secrets.token_hex(16)

        def call(seat, path, body=None):
            """Any answer but 200 raises."""
            headers = {
                "Cookie": f"cxr_session={seat['session']}; cxr_csrf={csrf}",
                "X-CSRFToken": csrf,
            }
            data = None if body is None else json.dumps(body).encode()
            with urlopen(
                Request(server.url + crowd["study"] + path, data, headers), timeout=120
            ) as r:
                return r.read().decode()

        def work(seat):
            for read in seat["reads"]:
                token = ""
                for edit in range(EDITS):
                    parent, token = token, secrets.token_hex(16)
                    marks = {"boxes": [box(10, 10, 50 + edit, 50)]}
                    done = edit == EDITS - 1
                    together.wait()
                    call(
                        seat,
                        f"reads/{read}",
                        {"token": token, "parents": [parent], "marks": marks, "done": done},
                    )
            together.wait()
            call(seat, "sign-off", {})
            return [json.loads(call(seat, f"reads/{read}/revisions")) for read in seat["reads"]]

        with ThreadPoolExecutor(len(crowd["seats"])) as pool:
            histories = [history for seat in pool.map(work, crowd["seats"]) for history in seat]

        assert len(histories) == 20 * IMAGES
        for history in histories:
            kept = [(one["marks"]["boxes"][0]["xyxy"][2], one["note"]) for one in history]
            assert kept == [(52, ""), (51, ""), (50, "")]
        # All twenty finished each image at once, and one must have seen that it was the last.
        for seat in crowd["seats"]:
            assert call(seat, "?state=agreed").count('badge good">Agreed') == IMAGES
        assert "Traceback" not in server.output
