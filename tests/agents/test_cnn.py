import pytest
import torch
from torch.nn import functional

from eva_agents.parts.cnn import CompactCnn, PaperCnn, SmallMapConv2d


@pytest.mark.parametrize(("side", "map_side"), [(8, 1), (8, 2), (11, 2), (12, 1)])
def test_the_compact_cnn_equals_plain_convolutions(side, map_side):
    torch.manual_seed(0)
    cnn, patches = CompactCnn(3, side, (5, 7), map_side), torch.randn(4, 3, side, side)
    whitened = cnn.first.whitening @ functional.unfold(patches, 3)
    maps = (cnn.first.weight.flatten(1) @ whitened + cnn.first.bias[:, None]).unflatten(
        2, (side - 2, -1)
    )
    maps = functional.gelu(functional.max_pool2d(maps, 2, ceil_mode=True))
    kernel = cnn.second.weight.view(7, 2, 2, 5).permute(0, 3, 1, 2)
    maps = functional.adaptive_max_pool2d(
        functional.conv2d(maps, kernel, cnn.second.bias), map_side
    )
    expected = functional.gelu(maps).permute(0, 2, 3, 1).flatten(1)
    torch.testing.assert_close(cnn(patches), expected, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("side", [1, 3, 8, 13])
def test_any_fovea_gives_the_stated_width(side):
    for cnn in (CompactCnn(1, side, (4, 6), 2), PaperCnn(1, (2, 3, 4, 5))):
        assert cnn(torch.ones(2, 1, side, side)).shape == (2, cnn.width)


def test_the_product_on_a_small_map_is_the_padded_convolution():
    layer, maps = SmallMapConv2d(3, 5, 3, 1, 1), torch.randn(4, 3, 2, 2)
    expected = torch.nn.functional.conv2d(maps, layer.weight, layer.bias, padding=1)
    torch.testing.assert_close(layer(maps), expected)
