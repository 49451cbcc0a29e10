import copy

import pytest
import timm
import torch

import eva_agents
from eva_agents.parts.convolutions import Depthwise, Pointwise, speed_up_convolutions
from eva_gym import evaluate
from support import UNSEEN, assert_same, preset_run

SMALL = {"encoder": "mobilenetv3-small"}


@pytest.fixture
def hub(monkeypatch):
    """Stands in for the download, and lists the weights that it handed out."""
    create, handed_out = timm.create_model, []

    def create_model(name, pretrained, **keywords):
        model = create(name, **keywords)
        if pretrained:
            handed_out.append({key: value.clone() for key, value in model.state_dict().items()})
        return model

    monkeypatch.setattr(timm, "create_model", create_model)
    return handed_out


@pytest.mark.parametrize("kind", ["eva-mobile", "dram-mobile", "saccader-mobile"])
def test_a_frozen_backbone_stays_as_it_was_and_reloads_without_the_hub(hub, kind):
    trained = preset_run(kind, epochs=1, options=SMALL, glimpses=2)
    loaded = eva_agents.load("run")
    (weights,) = hub
    assert_same(next(m for m in loaded.modules() if hasattr(m, "net")).net.state_dict(), weights)
    assert_same(*(evaluate(a, "EvaImages-v0", **UNSEEN).scores for a in (loaded, trained.agent)))


def test_fine_tuning_moves_the_backbone_at_its_own_small_rate(hub):
    options = SMALL | {"frozen": False, "backbone_scales": 2}
    agent = preset_run("eva-mobile", epochs=1, options=options, glimpses=2).agent
    moved = agent.encoder.features.backbone.net.conv_head.weight - hub[0]["conv_head.weight"]
    assert 0 < moved.abs().max() < 3 * 1e-4


def test_the_backbone_sees_the_fovea_alone(hub):
    agent = preset_run("eva-mobile", epochs=1, options=SMALL, glimpses=1).agent
    seen = {key: torch.rand_like(value) for key, value in agent.blank_observation(2).items()}
    assert_same(agent.encoder(seen)[0], agent.encoder(seen | {"periphery": seen["fovea"]})[0])


def test_without_the_hub_the_error_says_what_to_do(monkeypatch, tmp_path):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    with pytest.raises(ConnectionError, match="--no-pretrained"):
        preset_run("eva-mobile", options=SMALL)


def test_the_faster_convolutions_give_timms_features_and_gradients():
    plain = timm.create_model("mobilenetv3_small_100", num_classes=0).double()
    fast = copy.deepcopy(plain)
    speed_up_convolutions(fast)
    assert {Depthwise, Pointwise} < {type(layer) for layer in fast.modules()}
    pixels = torch.rand(4, 3, 32, 32, dtype=torch.double)  # whose last maps have one cell
    found = []
    for net in (plain, fast):
        features = net(pixels)
        features.square().sum().backward()
        found.append((features, {key: weight.grad for key, weight in net.named_parameters()}))
    torch.testing.assert_close(*found)
