"""DarkCovidNet, and the modified network of paper C."""

from cxrcore.registry import Claim, Plugin

_PRESETS: dict[str, dict[str, object]] = {
    "paper": {
        "image_size": 256,
        "epochs": 50,
        "patience": 15,
        "optimizer": "adam",
        "learning_rate": 3e-3,
        "weight_decay": 0,
        "schedule": "one-cycle",
        "augmentation": "none",
        "class_weights": False,
    },
    "default": {
        "image_size": 224,
        "epochs": 30,
        "min_steps": 300,
        "learning_rate": 2e-3,
        "weight_decay": 0.1,
        "schedule": "one-cycle",
        "augmentation": "shift",
        "label_smoothing": 0.1,
        "class_weights": False,
    },
    "smoke": {"image_size": 64, "epochs": 12, "batch_size": 8, "learning_rate": 2e-3},
}

modified = Plugin(
    name="darkcovidnet-modified",
    task="classification",
    summary="Paper C's DarkNet classifier, with 19 convolutions",
    network="cxr_darkcovidnet.network:modified",
    presets=_PRESETS,
    pace=90,
    paper="Diagnosis of COVID-19 using chest X-ray images based on modified DarkCovidNet model",
    claims=(
        Claim("Overall accuracy, two classes", 0.9953),
        Claim("Overall accuracy, three classes", 0.9413),
    ),
)

original = Plugin(
    name="darkcovidnet",
    task="classification",
    summary="The original DarkCovidNet, with 17 convolutions",
    network="cxr_darkcovidnet.network:original",
    presets={**_PRESETS, "paper": {**_PRESETS["paper"], "epochs": 100, "patience": 0}},
    pace=100,
    paper="The original DarkCovidNet, as paper C reports it",
    claims=(
        Claim("Overall accuracy, two classes", 0.9808),
        Claim("Overall accuracy, three classes", 0.8702),
    ),
)
