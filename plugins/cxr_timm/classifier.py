from cxrcore.pretrained import TimmClassifier
from cxrcore.recipe import Recipe


def create(recipe: Recipe, num_classes: int) -> TimmClassifier:
    return TimmClassifier(recipe.backbone, recipe, num_classes)
