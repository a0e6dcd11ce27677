"""The ten-layer network of paper D."""

from cxrcore.registry import Claim, Plugin

plugin = Plugin(
    name="cnn10",
    task="classification",
    summary="Paper D's ten convolutions and three dense layers",
    network="cxr_cnn10.network:create",
    presets={
        "paper": {
            "image_size": 256,
            "epochs": 200,
            "optimizer": "adam",
            "learning_rate": 3e-4,
            "weight_decay": 0,
            "schedule": "constant",
            "augmentation": "none",
            "class_weights": False,
        },
        "default": {
            "image_size": 128,
            "epochs": 30,
            "min_steps": 300,
            "learning_rate": 2e-3,
            "weight_decay": 0.05,
            "schedule": "one-cycle",
            "augmentation": "shift",
            "label_smoothing": 0.1,
            "class_weights": False,
        },
        "smoke": {"image_size": 64, "epochs": 12, "batch_size": 8},
    },
    pace=20,
    paper="Detection Methods of COVID-19",
    claims=(Claim("Mean one-against-rest accuracy, three classes", 0.9134),),
)
