"""Stock Ultralytics as a rival. It runs in a process of its own, as its users would have it,
except that it stays offline and gets as many threads as we do."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import yaml

from benchmarks.harness import best_of
from cxrcore.parallel import cores


def run_stock(job: Callable[..., Any], folder: Path, **arguments: Any) -> Any:
    """Calls one of the jobs below in a new process, with `folder` for all that it writes."""
    from cxr_yolov3.library import OFFLINE

    # Its trainer downloads this font unless the file exists. Nothing is drawn with it here.
    (folder / "Ultralytics").mkdir(exist_ok=True)
    (folder / "Ultralytics" / "Arial.ttf").touch()
    settings = {"YOLO_CONFIG_DIR": str(folder), "OMP_NUM_THREADS": str(cores())}
    subprocess.run(
        [sys.executable, "-m", __name__, job.__name__, str(folder), json.dumps(arguments)],
        env=os.environ | OFFLINE | settings,
        cwd=Path(__file__).parents[1],
        stdout=subprocess.DEVNULL,
        check=True,
    )
    return json.loads((folder / "result.json").read_bytes())


def write_config(folder: Path, backbone: str, classes: int) -> str:
    """The config that our plugin builds under this name, with the same one input channel."""
    from cxr_yolov3.configs import find_config

    path = folder / f"{backbone}.yaml"  # Ultralytics reads the scale from the name
    path.write_text(yaml.safe_dump(find_config(backbone) | {"nc": classes, "channels": 1}))
    return str(path)


def train(folder: Path, config: str, device: str, **settings: Any) -> list[float]:
    """Each epoch's seconds, without validation or checkpoints."""
    import torch
    from ultralytics.engine import trainer
    from ultralytics.models.yolo.detect import DetectionTrainer

    trainer.check_amp = lambda model: device == "cuda"  # its own answer, without its download
    started: list[float] = []
    seconds: list[float] = []

    class TrainingOnly(DetectionTrainer):
        def validate(self) -> tuple[dict[str, float], float]:
            return {}, 0.0

        def final_eval(self) -> None:
            pass

        def save_model(self) -> None:
            pass

    def start(_: object) -> None:
        torch.set_num_threads(cores())  # it keeps one core idle
        started.append(time.perf_counter())

    def stop(_: object) -> None:
        if device == "cuda":
            torch.cuda.synchronize()
        seconds.append(time.perf_counter() - started[-1])

    settings |= {"model": config, "device": device, "project": str(folder)}
    quiet = {"pretrained": False, "plots": False, "val": False, "close_mosaic": 0}
    run = TrainingOnly(overrides=settings | quiet)
    run.add_callback("on_train_epoch_start", start)
    run.add_callback("on_train_epoch_end", stop)
    run.train()
    return seconds


def predict(
    folder: Path, config: str, device: str, side: int, files: list[list[str]]
) -> dict[str, list[float]]:
    """Images a second, alone and together, for plain `predict` and its fastest float form."""
    import torch
    from ultralytics import YOLO

    alone, together = files
    listing = folder / "files.txt"
    listing.write_text("\n".join(together))

    def measure(model: Any, batch: int = 1, **options: Any) -> list[float]:
        run = partial(model.predict, imgsz=side, rect=False, device=device, **options)
        run(alone[0])
        torch.set_num_threads(cores())
        return [
            len(alone) / best_of(lambda: [run(file) for file in alone], 2),
            len(together) / best_of(lambda: run(str(listing), batch=batch), 2),
        ]

    weights = folder / "model.pt"
    YOLO(config, task="detect").save(weights)
    if device == "cuda":
        return {
            "Ultralytics' predict": measure(YOLO(weights), 64),
            "The same in float16": measure(YOLO(weights), 64, quantize=16),
        }
    exported = YOLO(weights).export(format="openvino", imgsz=side)  # its fastest on a processor
    return {
        "Ultralytics' predict": measure(YOLO(weights), 8),
        "Its OpenVINO export": measure(YOLO(exported, task="detect")),
    }


if __name__ == "__main__":
    _, name, scratch, given = sys.argv
    jobs: dict[str, Callable[..., Any]] = {"train": train, "predict": predict}
    result = jobs[name](Path(scratch), **json.loads(given))
    Path(scratch, "result.json").write_text(json.dumps(result))
