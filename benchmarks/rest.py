"""POST /api/v1/predict on a real `cxr serve`: overhead, throughput, a long run and overload.

The model is the modified DarkCovidNet at its paper's 256 px, barely trained, unless --model names
a bundle. The clients run on the same cores as the server.
"""

import argparse
import http.client
import statistics
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import psutil
from urllib3 import encode_multipart_formdata

from benchmarks.harness import data_folder, show
from benchmarks.processes import CXR, cxr, serving
from benchmarks.scratch_portal import publish, scratch_portal
from cxrcore.inference.predictor import Predictor


class Reply(NamedTuple):
    status: int
    seconds: float


class Server(NamedTuple):
    process: psutil.Process
    port: int
    key: str

    def send(self, images: Sequence[bytes], count: int, clients: int = 1) -> list[Reply]:
        forms = [encode_multipart_formdata({"image": ("film", data)}) for data in images]

        def client(first: int) -> list[Reply]:
            replies = []
            with closing(http.client.HTTPConnection("127.0.0.1", self.port, 120)) as connection:
                for number in range(first, count, clients):
                    body, content_type = forms[number % len(forms)]
                    headers = {"Content-Type": content_type, "Authorization": f"Bearer {self.key}"}
                    started = time.perf_counter()
                    connection.request("POST", "/api/v1/predict", body, headers)
                    response = connection.getresponse()
                    response.read()
                    replies.append(Reply(response.status, time.perf_counter() - started))
            return replies

        with ThreadPoolExecutor(clients) as pool:
            return [reply for replies in pool.map(client, range(clients)) for reply in replies]

    def rate(self, images: Sequence[bytes]) -> float:
        started = time.perf_counter()
        replies = self.send(images, 160, clients=8)
        assert all(reply.status == 200 for reply in replies)
        return len(replies) / (time.perf_counter() - started)

    def megabytes(self) -> float:
        return self.process.memory_info().rss / 2**20


def overhead(server: Server, predictor: Predictor, images: Sequence[bytes]) -> dict[str, float]:
    """Turn and turn about, so that both meet the same noise."""
    library, rest = [], []
    for _ in range(3):
        for data in images:
            started = time.perf_counter()
            predictor.predict(data)
            library.append(time.perf_counter() - started)
        rest += [reply.seconds for reply in server.send(images, len(images))]
    added = statistics.median(b - a for a, b in zip(library, rest, strict=True))
    medians = statistics.median(library), statistics.median(rest), added
    return dict(
        zip(("library ms", "REST ms", "added ms"), (1000 * s for s in medians), strict=True)
    )


def measure(ours: Server, plain: Server, model: Path, requests: int) -> None:
    kinds = {
        "448 px JPEG": sorted(data_folder().glob("darkcovidnet/*/*"))[::30],
        "1024 px JPEG": sorted(data_folder().glob("nih/images/*"))[:30],
        "full-size files": sorted(data_folder().glob("full-size/*/*")),
    }
    films = {kind: [path.read_bytes() for path in paths] for kind, paths in kinds.items()}
    small, predictor = films["448 px JPEG"], Predictor(model)
    for server in (ours, plain):
        server.send(small, 64, clients=8)
    rows = [{"images": kind, **overhead(ours, predictor, images)} for kind, images in films.items()]
    show("One warm call (medians)", rows)

    rows = []
    for kind, images in films.items():
        rounds = [(ours.rate(images), plain.rate(images)) for _ in range(2)]
        fast, slow = map(max, zip(*rounds, strict=True))
        rows.append({"images": kind, "cxrlab": fast, "plain DRF view": slow, "ratio": fast / slow})
    show(f"Requests a second, eight clients (ours compiled to {predictor.card.compiled})", rows)

    rows = [{"requests": 0, "server MB": ours.megabytes()}]
    for quarter in range(1, 5):
        statuses = Counter(reply.status for reply in ours.send(small, requests // 4, clients=8))
        done = quarter * (requests // 4)
        rows.append({"requests": done, "server MB": ours.megabytes(), "statuses": dict(statuses)})
    show("A long run", rows)

    replies = ours.send(small, 1000, clients=200)
    rows = [
        {"status": status, "requests": len(times), "slowest s": max(times)}
        for status in sorted({reply.status for reply in replies})
        if (times := [reply.seconds for reply in replies if reply.status == status])
    ]
    show("Overload, 200 clients", rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", type=Path)
    parser.add_argument("--requests", type=int, default=2000, help="In the long run.")
    options = parser.parse_args()
    with scratch_portal() as project, tempfile.TemporaryDirectory() as scratch:
        model = options.model or Path(scratch, "run", "final")
        if not options.model:
            recipe = ("--model", "darkcovidnet-modified", "--preset", "smoke", "--folds", 0)
            changes = ("--set", "image_size=256", "--set", "epochs=1")
            cxr("train", data_folder() / "full-size", "--out", model.parent, *recipe, *changes)
        key = publish(project, model)
        with (
            serving(CXR, "serve", "--no-demo", "--no-worker", "--port") as ours,
            serving(sys.executable, "-m", "benchmarks.rest_plain", model) as plain,
        ):
            measure(Server(*ours, key), Server(*plain, ""), model, options.requests)


if __name__ == "__main__":
    main()
