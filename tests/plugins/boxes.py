"""What the detectors' tests share."""

import torch
from hypothesis import strategies as st

from cxrcore.network import Targets
from cxrcore.registry import get_plugin

CLASSES = 3


@st.composite
def boxes(draw):
    """Corners as fractions, anywhere in the image."""
    width, height = (draw(st.floats(0.02, 1)) for _ in range(2))
    x, y = (draw(st.floats(0, 1)) * (1 - size) for size in (width, height))
    return [x, y, x + width, y + height]


def targets(*rows, weights=(1.0,) * CLASSES):
    """From rows of image, class and corners."""
    return Targets(
        class_weights=torch.tensor(weights),
        labels=torch.zeros(0, dtype=torch.long),
        boxes=torch.tensor([row[2] for row in rows]).reshape(-1, 4),
        box_labels=torch.tensor([row[1] for row in rows], dtype=torch.long),
        augmented=torch.zeros(0),
        box_images=torch.tensor([row[0] for row in rows], dtype=torch.long),
    )


def build(model, preset="smoke", classes=CLASSES, **changes):
    torch.manual_seed(0)
    plugin = get_plugin(model)
    return plugin.build(plugin.recipe(preset, **changes), classes)


def convolutions(module):
    return [layer for layer in module.modules() if isinstance(layer, torch.nn.Conv2d)]


def assert_safe_under_autocast(network):
    """As the loop calls it: in both modes, with boxes out of order, doubled, or absent."""
    side = network.recipe.image_size
    network.to(memory_format=torch.channels_last)
    images = torch.rand(2, 1, side, side).to(memory_format=torch.channels_last)
    lesion = (1, 2, [0.1, 0.2, 0.5, 0.6])
    for training, truth in [
        (True, targets(lesion, (0, 0, [0.6, 0.5, 1.0, 1.0]), lesion)),
        (True, targets()),
        (False, targets(lesion)),
    ]:
        network.train(training)
        with torch.autocast("cpu", torch.bfloat16):
            outputs = network(images)
            loss, candidates = network.loss(outputs, truth), network.decode(outputs)
        loss.backward()
        assert (loss.dtype, candidates.dtype) == (torch.float32, torch.float32)
        assert 0 < loss < torch.inf
        assert all(w.grad.isfinite().all() for w in network.parameters() if w.grad is not None)
        assert candidates.shape[::2] == (2, 4 + CLASSES)
        assert ((candidates[..., 4:] >= 0) & (candidates[..., 4:] <= 1)).all()
