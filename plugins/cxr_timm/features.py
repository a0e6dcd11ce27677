"""Feature maps from several depths of any timm backbone."""

from torch import Tensor, nn

from cxrcore.errors import CxrError
from cxrcore.pretrained import Standardise, create_backbone
from cxrcore.recipe import Recipe


class Levels(nn.Module):
    """A transformer's maps at a half, three quarters and all of its depth; a CNN's last three."""

    def __init__(self, recipe: Recipe) -> None:
        super().__init__()
        options = {"img_size": recipe.image_size, "features_only": True}
        levels = create_backbone(recipe.backbone, **options).feature_info.info
        depth = len(levels)
        if len({level["reduction"] for level in levels}) == 1:
            chosen = [depth // 2 - 1, 3 * depth // 4 - 1, depth - 1]
        else:
            chosen = list(range(depth))[-3:]
        self.backbone = create_backbone(recipe.backbone, out_indices=chosen, **options)
        if getattr(self.backbone, "output_fmt", "NCHW") != "NCHW":
            raise CxrError(f"{recipe.backbone} has no maps to freeze. Choose a CNN or a plain ViT.")
        self.standardise = Standardise(self.backbone)
        self.widths: list[int] = self.backbone.feature_info.channels()

    def forward(self, images: Tensor) -> list[Tensor]:
        return self.backbone(self.standardise(images))
