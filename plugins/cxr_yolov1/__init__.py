"""Paper A's YOLO system, which detects COVID-19 and eight other diseases on a 7×7 grid."""

from cxrcore.registry import Claim, Plugin

plugin = Plugin(
    name="yolov1",
    task="detection",
    summary="YOLO's 7×7 grid, on paper A's 23 convolutions or any timm backbone",
    network="cxr_yolov1.network:YoloV1",
    heads=("dense", "convolutional"),
    presets={
        "paper": {
            "backbone": "cxr_darknet23",
            "head": "dense",
            "image_size": 448,
            "augmentation": "paper-a",
            "multi_scale": True,
            "balance_classes": True,
            "balanced_batches": True,
            "epochs": 120,
            "batch_size": 24,
            "optimizer": "sgd",
            "learning_rate": 0.001,
            "weight_decay": 0.0005,
        },
        "default": {
            "backbone": "vit_small_patch14_dinov2.lvd142m",
            "head": "convolutional",
            "pretrained": True,
            "freeze": True,
            "image_size": 224,
            "equalise": True,
            "class_weights": False,
            "epochs": 10,
            "min_steps": 200,
            "batch_size": 24,
            "learning_rate": 0.006,
            "weight_decay": 0.1,
        },
        "smoke": {
            "backbone": "cxr_darknet23_tiny",
            "head": "convolutional",
            "image_size": 160,
            "augmentation": "none",
            "epochs": 4,
            "batch_size": 8,
            "learning_rate": 0.003,
        },
    },
    pace=5,
    paper="A YOLO system that detects COVID-19 and eight other diseases in chest X-ray images",
    claims=(
        Claim("Top box true at IoU 0.45 and confidence 0.10, nine classes", 0.9067),
        Claim("Top box true at IoU 0.45 and confidence 0.10, COVID-19", 0.9631),
        Claim("One-against-rest accuracy, COVID-19", 0.9740),
    ),
)
