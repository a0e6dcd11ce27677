"""Features from several depths of any timm backbone."""

from collections.abc import Sequence

from timm.models.vision_transformer import VisionTransformer
from torch import Tensor, nn
from torch.nn import functional

from cxrcore.errors import CxrError
from cxrcore.pretrained import Standardise, create_backbone
from cxrcore.recipe import Recipe


class Levels(nn.Module):
    """A vision transformer's blocks at `twelfths` of its depth, or a CNN's last three stages.

    A transformer's middle blocks tell radiographs apart better than its last, which are dropped.
    """

    def __init__(self, recipe: Recipe, twelfths: Sequence[int]) -> None:
        super().__init__()
        backbone = create_backbone(recipe.backbone, img_size=recipe.image_size, num_classes=0)
        self.blocks: list[int] = []
        if isinstance(backbone, VisionTransformer):
            patch = backbone.patch_embed.patch_size[0]
            if recipe.image_size % patch:
                raise CxrError(f"{recipe.backbone} needs an image_size that divides by {patch}.")
            self.blocks = sorted({max(0, len(backbone.blocks) * n // 12 - 1) for n in twelfths})
            backbone.prune_intermediate_layers(self.blocks, prune_norm=True)
            self.widths = [backbone.embed_dim] * len(self.blocks)
        else:
            options = {"features_only": True, "out_indices": (-3, -2, -1)}
            backbone = create_backbone(recipe.backbone, img_size=recipe.image_size, **options)
            self.widths = backbone.feature_info.channels()
        self.backbone, self.standardise = backbone, Standardise(backbone)
        self.has_tokens = bool(self.blocks and backbone.num_prefix_tokens)

    def levels(self, images: Tensor) -> tuple[list[Tensor], list[Tensor]]:
        """Maps, [images, height, width, channels], and class tokens if there are any."""
        images, tokens = self.standardise(images), []
        if self.blocks:
            maps = self.backbone.forward_intermediates(
                images, self.blocks, self.has_tokens, intermediates_only=True
            )
            if self.has_tokens:
                maps, tokens = [grid for grid, _ in maps], [prefix[:, 0] for _, prefix in maps]
        else:
            maps = self.backbone(images)
        if getattr(self.backbone, "output_fmt", "NCHW") != "NHWC":
            maps = [grid.permute(0, 2, 3, 1) for grid in maps]
        return self._normalised(maps), self._normalised(tokens)

    def _normalised(self, levels: list[Tensor]) -> list[Tensor]:
        pairs = zip(levels, self.widths, strict=False)
        return [functional.layer_norm(level.float(), [width]) for level, width in pairs]
