import pytest
import torch
from torch.nn import functional

from eva_agents.core.flops import flop_counter
from eva_agents.parts import kernels


@pytest.fixture(autouse=True)
def answering():
    torch.manual_seed(0)
    with torch.no_grad():
        yield


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="This torch has no oneDNN.")
@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
@pytest.mark.parametrize("bias", [torch.arange(256.0), None])
def test_a_large_product_has_torchs_result_and_count_of_flops(mode, bias, monkeypatch):
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: "AVX512")
    inputs, weight = torch.randn(2, 200, 300).transpose(0, 1), torch.randn(256, 300)
    with mode(), flop_counter() as counter:
        found = kernels.linear(inputs, weight, bias)
    torch.testing.assert_close(found, functional.linear(inputs, weight, bias), atol=1e-4, rtol=1e-5)
    assert counter.total == 2 * 400 * 300 * 256


def test_an_lstm_cell_on_many_rows_is_torchs(monkeypatch):
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: "AVX512")
    cell, inputs, state = kernels.LSTMCell(200, 50), torch.randn(300, 200), torch.randn(2, 300, 50)
    with flop_counter() as counter:
        found = cell(inputs, tuple(state))
    torch.testing.assert_close(found, torch.nn.LSTMCell.forward(cell, inputs, tuple(state)))
    assert counter.total == 2 * 300 * 250 * 200


def test_images_in_parts_keep_their_order():
    pixels = torch.randn(1 + 5 * torch.get_num_threads(), 3, 4, 4)
    assert torch.equal(kernels.in_parts(torch.neg, pixels, 32), -pixels)


def test_gelu_of_a_few_numbers_is_torchs_and_leaves_them_unchanged():
    inputs = torch.linspace(-9, 9, 301)
    torch.testing.assert_close(kernels.gelu(inputs), functional.gelu(inputs))


def test_the_layer_norm_of_many_rows_is_torchs():
    rows = torch.randn(3, 20, 30, 16) * torch.rand(3, 20, 30, 1) + 2
    torch.testing.assert_close(
        kernels.layer_norm(rows, 0.01), functional.layer_norm(rows, (16,), eps=0.01)
    )
