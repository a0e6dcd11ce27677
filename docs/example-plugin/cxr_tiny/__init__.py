from cxrcore.registry import Plugin

plugin = Plugin(
    name="tiny",
    task="classification",
    summary="Two convolutions",
    network="cxr_tiny.network:Tiny",
    presets={
        "default": {"image_size": 128, "epochs": 20},
        "smoke": {"image_size": 64, "epochs": 2},
    },
)
