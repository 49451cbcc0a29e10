import pytest
import torch

from eva_agents.training import muon


@pytest.mark.parametrize("shape", [(20, 30), (40, 20), (24, 3, 3, 3)])
def test_muon_agrees_with_torchs_on_the_flattened_matrix(shape):
    torch.manual_seed(0)
    start = torch.randn(shape)
    ours, theirs = (torch.nn.Parameter(x.clone()) for x in (start, start.flatten(1)))
    reference = {"momentum": muon.MOMENTUM, "ns_steps": muon.ITERATIONS}
    optimizers = [muon.Muon([ours], 0.1, 0.2), torch.optim.Muon([theirs], 0.1, 0.2, **reference)]
    for gradient in torch.randn(4, *shape):
        ours.grad, theirs.grad = gradient, gradient.flatten(1)
        for optimizer in optimizers:
            optimizer.step()
    torch.testing.assert_close(ours.flatten(1), theirs, atol=0.01, rtol=0)  # torch's is bfloat16
    assert (ours - start * 0.98**4).abs().max() > 0.1


def test_a_dead_units_momentum_never_becomes_subnormal():
    weight = torch.nn.Parameter(torch.ones(2, 2))
    optimizer = muon.Muon([weight], 0.1, 0)
    for step in range(850):
        weight.grad = torch.tensor([[1.0, 1.0], [step == 0, 0]])
        optimizer.step()
    assert optimizer.state[weight]["momentum"][1].tolist() == [0, 0]
