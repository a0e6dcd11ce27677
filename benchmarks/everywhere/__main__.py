"""Time and peak memory of each feature through each interface, as a Markdown table."""

import os
import re
import sys
from argparse import ArgumentParser
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from benchmarks.everywhere import commands, dicom, library, web
from benchmarks.everywhere.features import Feature
from benchmarks.everywhere.inputs import Inputs
from benchmarks.everywhere.meter import Cost, measure
from benchmarks.everywhere.site import Site, running_site
from benchmarks.harness import in_new_process
from benchmarks.scratch_portal import scratch_portal

INTERFACES = {
    "library": library.JOBS,
    "CLI": commands.JOBS,
    "page": web.PAGES,
    "REST": web.REST,
    "DICOM": dicom.JOBS,
}
SCALES = (1, 10)
Row = tuple[Feature, str]


def cost_of(row: Row, size: int, inputs: Inputs, site: Callable[[], Site]) -> Cost:
    feature, interface = row
    if interface in ("page", "REST"):
        jobs = web.PAGES if interface == "page" else web.REST
        return measure(jobs[feature](site(), size), site().process)
    if interface == "DICOM":
        site().warm_model()
        return dicom.run(feature, inputs, size)
    if feature is Feature.BACKUP:  # of this dataset, and of whatever earlier rows have left
        site().dataset(inputs.images(size))
    with TemporaryDirectory() as scratch, patch.dict(os.environ, CXR_CACHE=scratch):
        job = (feature, inputs, size, Path(scratch, "out"))
        return commands.run(*job) if interface == "CLI" else in_new_process(library.run, *job)


def measure_rows(rows: list[Row], kept: Path | None) -> dict[Row, list[Cost]]:
    costs: dict[Row, list[Cost]] = {row: [] for row in rows}
    with ExitStack() as stack:
        project = stack.enter_context(scratch_portal())
        inputs = Inputs((kept or Path(stack.enter_context(TemporaryDirectory()))).resolve())
        inputs.folder.mkdir(exist_ok=True)
        site = cache(lambda: stack.enter_context(running_site(project, inputs)))
        # Every usual input first, since a server keeps some of the memory that a large one took.
        for scale in SCALES:
            for feature, interface in rows:
                cost = cost_of((feature, interface), scale * feature.usual, inputs, site)
                costs[feature, interface].append(cost)
                print(f"{feature.title}, {interface}, {scale}×: {cost}", file=sys.stderr)
    return costs


def markdown(costs: dict[Row, list[Cost]]) -> Iterator[str]:
    yield "| Feature | Interface | Usual input | s | CPU s | MB | Ten times: s | CPU s | MB |"
    yield "|---" * 9 + "|"
    for (feature, interface), pair in costs.items():
        cells = (feature.title, interface, f"{feature.usual:,} {feature.unit}", *map(str, pair))
        yield f"| {' | '.join(cells)} |"


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="?", default="", help="A pattern, such as 'export.*page'.")
    parser.add_argument("--inputs", type=Path, help="Keep the inputs here, for the next run.")
    options = parser.parse_args()
    rows = [
        (feature, interface)
        for feature in Feature
        for interface, jobs in INTERFACES.items()
        if feature in jobs and re.search(options.only, f"{feature.title}, {interface}", re.I)
    ]
    if not rows:
        parser.error(f"No row's “feature, interface” matches {options.only}.")
    print(*markdown(measure_rows(rows, options.inputs)), sep="\n")


if __name__ == "__main__":
    main()
