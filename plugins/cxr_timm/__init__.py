"""Our default models: light heads on a timm backbone."""

from cxrcore.recipe import PAPER_B_SCHEDULE
from cxrcore.registry import Plugin

_FROZEN = {
    "backbone": "vit_small_patch14_dinov2.lvd142m",
    "pretrained": True,
    "freeze": True,
    "crop_margins": True,
}
_DETECTOR = {
    **_FROZEN,
    "equalise": True,
    "min_steps": 200,
    "batch_size": 24,
    "learning_rate": 6e-3,
    "weight_decay": 0.1,
    "class_weights": False,
}
_SMOKE = {"backbone": "test_resnet", "batch_size": 8, "learning_rate": 3e-3}

timm_classifier = Plugin(
    name="timm-classifier",
    task="classification",
    summary="Any timm backbone: frozen under a kernel head, or trained whole",
    network="cxr_timm.classifier:create",
    presets={
        # Paper B's baselines. Its others are mobilenetv2_100.ra_in1k and vgg16.tv_in1k.
        "paper": {
            **PAPER_B_SCHEDULE,
            "backbone": "resnet50.a1_in1k",
            "image_size": 224,
            "patience": 25,
        },
        "default": {
            **_FROZEN,
            "image_size": 336,
            "augmentation": "acquisition",
            "views": 4,
        },
        "smoke": {**_SMOKE, "image_size": 64, "epochs": 12},
    },
    pace=5,
)

timm_detector = Plugin(
    name="timm-detector",
    task="detection",
    summary="A light anchor-free head on any timm backbone",
    network="cxr_timm.detector:Detector",
    presets={
        # There is no paper to follow, so this is the default without the two-core budget.
        "paper": {**_DETECTOR, "image_size": 448, "views": 6, "epochs": 16},
        "default": {**_DETECTOR, "image_size": 392, "views": 3, "epochs": 8},
        "smoke": {**_SMOKE, "image_size": 96, "epochs": 12},
    },
    pace=5,
)
