import pytest
import timm
import torch
from torch import nn

import cxr_cnn10.network  # noqa: F401 (registers in timm)
import cxr_darkcovidnet.network  # noqa: F401

# Paper C's Table 1: each layer's output, and its convolution or dense parameters.
TABLE_1 = [
    ([8, 256, 256], 216),
    ([8, 128, 128], 0),
    ([16, 128, 128], 1_152),
    ([8, 130, 130], 128),
    ([16, 130, 130], 1_152),
    ([16, 65, 65], 0),
    ([32, 65, 65], 4_608),
    ([16, 67, 67], 512),
    ([32, 67, 67], 4_608),
    ([32, 33, 33], 0),
    ([64, 33, 33], 18_432),
    ([32, 35, 35], 2_048),
    ([64, 35, 35], 18_432),
    ([64, 17, 17], 0),
    ([128, 17, 17], 73_728),
    ([64, 19, 19], 8_192),
    ([128, 19, 19], 73_728),
    ([128, 9, 9], 0),
    ([256, 9, 9], 294_912),
    ([128, 11, 11], 32_768),
    ([256, 11, 11], 294_912),
    ([128, 13, 13], 32_768),
    ([256, 13, 13], 294_912),
    ([3, 13, 13], 6_912),
    ([507], 0),
    ([3], 1_524),
]


def of_type(model, kind):
    return [layer for layer in model.modules() if isinstance(layer, kind)]


def weights(model):
    return sum(
        w.numel() for part in of_type(model, nn.Conv2d | nn.Linear) for w in part.parameters()
    )


@pytest.fixture(scope="module")
def layers():
    model, maps, rows = (
        timm.create_model("cxr_darkcovidnet_modified"),
        torch.rand(1, 3, 256, 256),
        [],
    )
    for layer in model.layers:
        maps = layer(maps)
        rows.append((list(maps.shape[1:]), weights(layer)))
    return rows


@pytest.mark.parametrize("row", range(1, 27))
def test_each_layer_is_as_in_table_1(layers, row):
    assert layers[row - 1] == TABLE_1[row - 1]


def test_the_modified_network_has_19_convolutions_and_the_published_size():
    model = timm.create_model("cxr_darkcovidnet_modified")
    assert (len(of_type(model, nn.Conv2d)), weights(model)) == (19, 1_165_644)
    assert {layer.negative_slope for layer in of_type(model, nn.LeakyReLU)} == {0.01}


def test_the_original_has_17_convolutions_and_the_published_size():
    model = timm.create_model("cxr_darkcovidnet", num_classes=2)
    assert len(of_type(model, nn.Conv2d)) == 17
    assert sum(w.numel() for w in model.parameters()) == 1_164_434
    assert {layer.negative_slope for layer in of_type(model, nn.LeakyReLU)} == {0.1}


def test_cnn10_has_ten_convolutions_of_32_filters_and_three_dense_layers():
    model = timm.create_model("cxr_cnn10")
    assert [layer.out_channels for layer in of_type(model, nn.Conv2d)] == [32] * 10
    assert len(of_type(model, nn.Linear)) == 3
    assert model(torch.rand(2, 3, 256, 256)).shape == (2, 3)
