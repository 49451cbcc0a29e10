import torch
from torch.distributions import Categorical, Independent, MixtureSameFamily, Normal

from eva_agents.parts.priority import GaussianMixture, PriorityMap
from support import tiny_eva

POINTS = torch.tensor([[-0.5, 0.0], [0.5, 0.0], [0.0, 0.75]])


def test_the_density_and_its_gradient_equal_torchs_mixture():
    torch.manual_seed(0)
    logits, sigma = torch.randn(50, 3, requires_grad=True), torch.linspace(0.05, 0.5, 50)
    gaussians = Independent(Normal(POINTS.expand(50, 3, 2), sigma[:, None, None]), 1)
    ours, theirs = (
        GaussianMixture(logits, POINTS, sigma),
        MixtureSameFamily(Categorical(logits=logits), gaussians),
    )
    samples = ours.sample()
    densities = [each.log_prob(samples) for each in (ours, theirs)]
    torch.testing.assert_close(*densities)
    torch.testing.assert_close(*(torch.autograd.grad(each.sum(), logits) for each in densities))


def test_samples_have_the_stated_shares_and_spread():
    torch.manual_seed(0)
    shares = torch.tensor([0.2, 0.7, 0.1])
    mixture = GaussianMixture(shares.log()[None], POINTS, torch.tensor([0.05]))
    samples = mixture.sample((20_000,))[:, 0]
    nearest = torch.cdist(samples, POINTS).argmin(dim=1)
    torch.testing.assert_close(nearest.bincount() / 20_000, shares, atol=0.01, rtol=0)
    assert abs((samples - POINTS[nearest]).std() - 0.05) < 0.002
    assert mixture.mode.tolist() == [[0.5, 0]]


def test_an_untrained_map_does_not_return_to_where_it_has_been():
    locator = PriorityMap(4, 8, 9, tiny_eva()[0].spec)
    state, path = {"visited": torch.zeros(1, 81)}, [torch.zeros(1, 2)]
    for _ in range(4):
        mixture, state = locator(torch.zeros(1, 4), torch.ones(1), path[-1], state)
        path.append(mixture.mode)
    assert torch.pdist(torch.cat(path)).min() > 0.4
    assert torch.cat(path).abs().max() <= 0.6 + 1e-6
