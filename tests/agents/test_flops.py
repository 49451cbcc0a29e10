import pytest
import torch
from torch import nn
from torch.utils.flop_counter import FlopCounterMode

from eva_agents.core.flops import flop_counter


def flops(call):
    with flop_counter() as counter:
        call()
    return counter.total


@pytest.mark.parametrize("mode", [torch.enable_grad, torch.no_grad, torch.inference_mode])
def test_the_total_is_that_of_torchs_counter(mode):
    net = nn.Sequential(nn.Conv2d(2, 3, 3), nn.Flatten(), nn.Linear(12, 5))
    with mode(), FlopCounterMode(display=False) as theirs:
        ours = flops(lambda: net(torch.ones(4, 2, 4, 4)))
    assert ours == theirs.get_total_flops() == 2 * 4 * (4 * 3 * 18 + 12 * 5)


@pytest.mark.parametrize("groups", [1, 6])
@pytest.mark.parametrize("first_layer", [False, True])
def test_each_gradient_of_a_convolution_costs_what_it_does(groups, first_layer):
    layer = nn.Conv2d(6, 12, 3, stride=2, groups=groups)
    inputs = torch.ones(4, 6, 5, 5, requires_grad=not first_layer)
    forward = 2 * 4 * 12 * 2**2 * 3**2 * 6 // groups
    assert flops(lambda: layer(inputs).sum().backward()) == (2 if first_layer else 3) * forward


def test_a_fused_lstm_costs_what_its_cell_does():
    fused, cell = nn.LSTM(5, 7), nn.LSTMCell(5, 7)
    counts = flops(lambda: fused(torch.ones(1, 3, 5))), flops(lambda: cell(torch.ones(3, 5)))
    assert counts == (2 * 3 * 28 * 12,) * 2


def test_cudnns_lstm_costs_what_the_cpus_does():
    # The operation that nn.LSTM calls on a GPU, here on tensors that have only shapes.
    lstm, inputs = nn.LSTM(5, 7, num_layers=2), torch.ones(4, 3, 5)
    weights = [weight.to("meta") for weight in lstm.parameters()]
    state = torch.zeros(2, 3, 7, device="meta")
    arguments = (inputs.to("meta"), weights, 4, None, state, state, 2, 7, 0, 2)
    cudnn = flops(lambda: torch._cudnn_rnn(*arguments, False, 0, False, False, [], None))
    assert cudnn == flops(lambda: lstm(inputs)) == 2 * 12 * 28 * (12 + 14)


@pytest.mark.parametrize("training", [False, True])
def test_a_transformer_layer_is_counted_whole(training):
    count, tokens, width, hidden = 3, 10, 16, 24
    layer = nn.TransformerEncoderLayer(width, 2, hidden, 0, batch_first=True).train(training)
    inputs = torch.ones(count, tokens, width, requires_grad=True)
    linear = 2 * count * tokens * (4 * width**2 + 2 * width * hidden)
    product = 2 * count * tokens**2 * width
    with torch.set_grad_enabled(training):
        assert flops(lambda: layer(inputs)) == linear + 2 * product
    if training:  # the fused backward pass works the attention's weights out again
        assert flops(lambda: layer(inputs).sum().backward()) == 3 * linear + 7 * product
    assert torch.backends.mha.get_fastpath_enabled()
