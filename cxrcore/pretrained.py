"""timm backbones for grey images, and their starting weights."""

from pathlib import Path
from typing import Any

import timm
from huggingface_hub import try_to_load_from_cache
from torch import Tensor, nn

from cxrcore.errors import CxrError
from cxrcore.network import Classifier
from cxrcore.recipe import Recipe


def create_backbone(name: str, **options: Any) -> Any:
    """A timm model with one input channel and random weights.

    `img_size` may always be given: it is passed on only to the models that need to know it.
    """
    if not timm.is_model(name):
        raise CxrError(f"timm has no backbone {name!r}. Try resnet18.a1_in1k.")
    try:
        config = timm.get_pretrained_cfg(name)
        if not (config and config.fixed_input_size):
            options.pop("img_size", None)
        backbone = timm.create_model(name, in_chans=1, **options)
    except RuntimeError as error:
        raise CxrError(f"timm cannot build {name}: {error}") from error
    backbone.created_with = (name, {"in_chans": 1, **options})
    return backbone


def load_backbone(backbone: Any, recipe: Recipe) -> None:
    name, options = backbone.created_with
    state = pretrained_state(name, recipe, **options)
    backbone.load_state_dict({key: state[key] for key in backbone.state_dict()})  # it may be pruned


def pretrained_state(name: str, recipe: Recipe, **options: Any) -> dict[str, Tensor]:
    """The weights of a timm model, from the recipe's file or else from the model hub."""
    if recipe.weights and not (
        recipe.weights.endswith(".safetensors") and Path(recipe.weights).is_file()
    ):
        raise CxrError(
            f"{recipe.weights} is not a .safetensors file. Other formats can run code when "
            "loaded, so convert the weights first."
        )
    try:
        file = recipe.weights or _downloaded(name)
        overlay = {"file": file, "custom_load": False} if file else None
        model = timm.create_model(name, pretrained=True, pretrained_cfg_overlay=overlay, **options)
    except Exception as error:  # the hub, safetensors and torch each raise their own kinds
        cause = str(error).strip().partition("\n")[0][:200]
        raise CxrError(
            f"No weights for {name} from {recipe.weights or 'the model hub'} ({cause})\n"
            "Set weights=FILE.safetensors to a copy of them, or pretrained=false to go without."
        ) from error
    return model.state_dict()


def _downloaded(name: str) -> str | None:
    """An earlier download. Given only a name, the hub's client would call the hub every time."""
    config = timm.get_pretrained_cfg(name)
    if config is None or not config.hf_hub_id:
        return None
    file = try_to_load_from_cache(config.hf_hub_id, "model.safetensors")
    return file if isinstance(file, str) else None


class Standardise(nn.Module):
    """Shifts grey levels from 0–1 to the range that a backbone was trained on."""

    def __init__(self, backbone: Any) -> None:
        super().__init__()
        mean, std = (backbone.pretrained_cfg[key] for key in ("mean", "std"))
        self.mean, self.std = sum(mean) / len(mean), sum(std) / len(std)

    def forward(self, images: Tensor) -> Tensor:
        return (images - self.mean) / self.std


class TimmClassifier(Classifier):
    """Any classifier that timm knows by name, trained whole."""

    capturable = True

    def __init__(self, name: str, recipe: Recipe, num_classes: int) -> None:
        super().__init__()
        self.recipe, self.label_smoothing = recipe, recipe.label_smoothing
        self.model = create_backbone(name, num_classes=num_classes, img_size=recipe.image_size)
        self.standardise = Standardise(self.model)

    def load_pretrained(self) -> None:
        load_backbone(self.model, self.recipe)

    def forward(self, images: Tensor) -> Tensor:
        return self.model(self.standardise(images))
