"""timm's ImageNet weights for Darknet-53, mapped onto Ultralytics' layers."""

from torch import nn

from cxrcore.errors import CxrError
from cxrcore.pretrained import pretrained_state
from cxrcore.recipe import Recipe

TIMM_NAME = "darknet53.c2ns_in1k"


def load_backbone_layers(layers: nn.Sequential, recipe: Recipe) -> None:
    if recipe.backbone != "darknet53":
        raise CxrError(
            f"There are no starting weights for {recipe.backbone}. "
            "Set pretrained=false, or backbone=darknet53."
        )
    state = pretrained_state(TIMM_NAME, recipe, in_chans=1, num_classes=0)
    # The two libraries name the tensors differently, and list them in the same order.
    layers.load_state_dict(dict(zip(layers.state_dict(), state.values(), strict=True)))
