"""File to answer with Darknet-53 at paper B's size: our predictor against stock Ultralytics.

Both run the same config, with Ultralytics' head, on the same full-size files and threads. Our times
include the chest check. Neither network is usefully trained, which leaves its speed as is.
Ultralytics' OpenVINO export computes in bfloat16 on a processor that has it.
"""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks import ultralytics_stock as stock
from benchmarks.harness import compared, device_option, in_new_process, show
from benchmarks.predicting import JOBS, accepted_files, barely_train, our_rates
from cxrcore.inference.bundle import read_card

CHANGES = {"head": "ultralytics"}
TARGETS = (4, 2)  # against plain `predict`, and against its fastest float form


def rows(device: str = "cpu") -> list[dict[str, Any]]:
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        bundle = folder / "bundle"
        in_new_process(partial(barely_train, **CHANGES), "yolov3", bundle, device)
        card, files = read_card(bundle), accepted_files(bundle, device)
        ours = in_new_process(our_rates, bundle, files, device)
        theirs = stock.run_stock(
            stock.predict,
            folder,
            config=stock.write_config(folder, card.recipe.backbone, len(card.box_classes)),
            device=device,
            side=card.recipe.image_size,
            files=files,
        )
    return [
        compared(f"yolov3, {job}, {precision}", rival, rates[i], theirs[rival][i], target)
        for i, job in enumerate(JOBS)
        for rival, target in zip(theirs, TARGETS, strict=True)
        for precision, rates in ours.items()
    ]


if __name__ == "__main__":
    show("File to answer against Ultralytics", rows(device_option(__doc__)))
