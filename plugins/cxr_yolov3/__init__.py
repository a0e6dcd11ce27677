"""Paper B's YOLOv3, and Ultralytics' other detectors."""

from cxrcore.recipe import PAPER_B_SCHEDULE
from cxrcore.registry import Claim, Plugin

_DEFAULT = {
    "backbone": "darknet53-narrow",
    "head": "ultralytics",
    "image_size": 160,
    "crop_margins": True,
    "chest_boxes": True,
    "epochs": 30,
    "batch_size": 16,
    "learning_rate": 0.002,
}

plugin = Plugin(
    name="yolov3",
    task="detection",
    summary="Paper B's Darknet-53 and feature pyramid, or another Ultralytics detector by name",
    network="cxr_yolov3.network:build",
    heads=("anchor", "ultralytics"),
    size_step=32,
    min_confidence=0.5,
    presets={
        "paper": {
            **PAPER_B_SCHEDULE,
            "backbone": "darknet53",
            "head": "anchor",
            "image_size": 416,
            "chest_boxes": True,
        },
        "default": {**_DEFAULT, "min_steps": 300},
        "smoke": {
            **_DEFAULT,
            "backbone": "darknet53-tiny",
            "image_size": 64,
            "augmentation": "none",
            "epochs": 12,
            "batch_size": 8,
            "learning_rate": 0.005,
        },
    },
    pace=30,
    paper="A deep learning-based COVID-19 automatic diagnostic framework using chest X-ray images",
    claims=(
        Claim("Overall accuracy, COVID-19 against the rest", 0.9981),
        Claim("Overall accuracy, three classes", 0.9566),
        Claim("Mean one-against-rest accuracy, three classes", 0.9711),
        Claim("Overall accuracy, four classes", 0.7646),
    ),
)
