from torch import Tensor, nn

from cxrcore.network import Classifier
from cxrcore.recipe import Recipe


class Tiny(Classifier):
    def __init__(self, recipe: Recipe, num_classes: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Conv2d(1, 16, 5, stride=4),
            nn.ReLU(),
            nn.Conv2d(16, 32, 5, stride=4),
            nn.ReLU(),
            nn.AdaptiveAvgPool2d(1),
            nn.Flatten(),
            nn.Linear(32, num_classes),
        )

    def forward(self, images: Tensor) -> Tensor:
        return self.layers(images)
