"""Faster R-CNN from torchvision: paper B's two-stage baseline."""

from cxrcore.recipe import PAPER_B_SCHEDULE
from cxrcore.registry import Claim, Plugin

_DEFAULT = {
    "backbone": "resnet18.a1_in1k",
    "head": "light",
    "pretrained": True,
    "image_size": 224,
    "crop_margins": True,
    "chest_boxes": True,
    "epochs": 8,
    "batch_size": 8,
}

plugin = Plugin(
    name="faster-rcnn",
    task="detection",
    summary="torchvision's two-stage detector, on a convolutional timm backbone",
    network="cxr_faster_rcnn.network:FasterRcnn",
    heads=("standard", "light"),
    size_step=32,
    min_confidence=0.5,
    presets={
        "paper": {
            **PAPER_B_SCHEDULE,
            "backbone": "resnet50.a1_in1k",
            "head": "standard",
            "image_size": 416,
            "chest_boxes": True,
        },
        "default": {**_DEFAULT, "min_steps": 300},
        "smoke": {
            **_DEFAULT,
            "backbone": "test_resnet",
            "pretrained": False,
            "image_size": 96,
            "augmentation": "none",
            "epochs": 3,
            "learning_rate": 0.003,
        },
    },
    pace=15,
    paper="A deep learning-based COVID-19 automatic diagnostic framework using chest X-ray images",
    claims=(
        Claim("Overall accuracy, COVID-19 against the rest", 0.9634),
        Claim("Mean one-against-rest accuracy, three classes", 0.9119),
    ),
)
