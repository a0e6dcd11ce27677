"""The chest check, fitted on one source and shown the others. It gets pixels, and no headers."""

import time

import numpy as np

from benchmarks.harness import best_of, data_folder, show
from cxrcore.imaging import Radiograph, read_radiograph
from cxrcore.inference.gate import ChestGate, gate_view
from cxrcore.parallel import thread_map

TRAINING = {"darkcovidnet": "darkcovidnet/*/*", "kermany": "kermany/*/*", "nih": "nih/images/*"}
OTHERS = {
    "cohen": "cohen/images/*",
    "hannover": "hannover/images/*",
    "DICOM chests": "dicom/[Cs]*|dicom/RG1*",
    "laterals": "laterals/*",
    "leg": "dicom/RG3_JPLL",
}


def views_of(patterns: str) -> np.ndarray:
    paths = sorted(path for pattern in patterns.split("|") for path in data_folder().glob(pattern))
    return np.stack(
        list(thread_map(lambda path: gate_view(read_radiograph(path).display()), paths))
    )


def main() -> None:
    views = {name: views_of(pattern) for name, pattern in (TRAINING | OTHERS).items()}
    rows = {name: {"shown": name, "images": str(len(shown))} for name, shown in views.items()}
    seconds = []
    for source in TRAINING:
        started = time.perf_counter()
        gate = ChestGate.fit(views[source])
        seconds.append(time.perf_counter() - started)
        for name in views.keys() - {source}:
            verdicts = [gate.check(Radiograph(view, (0, 255)), view) for view in views[name]]
            accepted = np.mean([not verdict.reason for verdict in verdicts])
            warned = np.mean([bool(verdict.warning) for verdict in verdicts])
            rows[name][f"fitted on {source}"] = f"{accepted:.1%} ({warned:.0%})"
    show("Accepted (and warned of), as shares of all shown", list(rows.values()))

    film = read_radiograph(next(data_folder().glob(TRAINING["nih"])))
    check = best_of(lambda: gate.check(film, gate_view(film.display())), 200)
    show("Cost", [{"fit s": min(seconds), "check of a 1024 px image, ms": 1000 * check}])


if __name__ == "__main__":
    main()
