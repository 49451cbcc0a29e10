import json
from dataclasses import replace
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import timm
import torch
from PIL import Image

import eva_agents
from eva_agents.cli import main
from eva_agents.core.seeding import seeded
from eva_agents.parts.priority import GaussianMixture
from eva_agents.photo import backbones
from eva_agents.photo.config import CALIBRATED, PhotoConfig
from eva_agents.photo.locator import AttentionMap
from eva_agents.runs.loading import read_config
from eva_gym import gaze
from support import ROOT, assert_same


@pytest.fixture
def small_backbones(monkeypatch):
    """Untrained, in place of the download."""

    def published(side):
        torch.manual_seed(0)
        dino = timm.create_model(backbones.DINO_ARCHITECTURE, img_size=side, depth=1, embed_dim=24)
        return dino, timm.create_model("resnet18", channels=(4, 4, 4, 4))

    monkeypatch.setattr(backbones, "published", published)


def test_it_learns_from_a_few_of_imagenets_classes_and_stores_no_backbone(small_backbones, capsys):
    for name in ("n01440764", "goldfish"):
        Path(f"images/{name}").mkdir(parents=True)
        for number, pixels in enumerate(np.random.default_rng(len(name)).random((10, 20, 30, 3))):
            Image.fromarray(np.uint8(255 * pixels)).save(f"images/{name}/{number}.png")
    sizes = {"image_size": 56, "overview": 28, "fovea": 16, "glimpses": 3, "progress": False}
    how = {"run_dir": "run", "root": "images", "precision": "float32", **sizes}
    trained = eva_agents.train("eva-photo", "EvaImageFolder-v0", **how).agent
    assert trained.spec.classes[:2] == ("tench", "goldfish")
    assert len(set(trained.spec.classes)) == 1000
    assert trained.locator.heads.any()
    assert trained.log_gain != 0
    assert Path("run/weights.safetensors").stat().st_size < 2000
    both = (eva_agents.predict(each, "images/goldfish/0.png") for each in (trained, "run"))
    assert_same(*map(vars, both))
    main(["eval", "run", "--json"])
    said, result = (
        json.loads(capsys.readouterr().out),
        json.loads(Path("run/result.json").read_text()),
    )
    assert (said["images"], said["accuracy"]) == (2, result["test_accuracy"])
    assert said["accuracy_by_glimpse"] == result["accuracy_by_glimpse"]
    Path("images/goldfish").rename("images/pets")
    with pytest.raises(SystemExit, match="pets is not among the 1,000 classes"):
        main(["eval", "run"])


def test_it_visits_the_nearer_peak_and_then_the_other_and_never_the_margins():
    overview, attention = torch.ones(1, 3, 32, 32), torch.zeros(1, backbones.HEADS, 32, 32)
    overview[:, :, :4], attention[..., 1, 16] = 0, 30
    attention[..., 16, 20] = attention[..., 16, 6] = 9
    places = []
    for inhibition in (4, 0):
        locator = AttentionMap(replace(PhotoConfig(), inhibition=3 * inhibition))
        maps = {"overview": overview, "attention": attention, "class_map": torch.zeros(1, 7, 7)}
        location, state = torch.zeros(1, 2), locator.initial_state(maps)
        for _ in range(2):
            fixation, visits = locator(None, torch.ones(1), location, state)
            location, state = fixation.mode, state | visits
            places.append((16 * location[0] + 15.5).tolist())
    assert places == [[20, 16], [6, 16], [20, 16], [20, 16]]


def next_fixation(config, training=False):
    """From the centre of a random attention map, with margins above and below."""
    generator = torch.Generator().manual_seed(0)
    overview = torch.zeros(50, 3, 32, 32)
    overview[:, :, 4:28] = 1
    attention = 2 * torch.randn(50, backbones.HEADS, 16, 16, generator=generator)
    maps = {"overview": overview, "attention": attention, "class_map": torch.zeros(50, 7, 7)}
    locator = AttentionMap(config).train(training)
    return locator(None, torch.full([50], 0.02), torch.zeros(50, 2), locator.initial_state(maps))[0]


def test_calibration_changes_neither_the_likeliest_fixations_nor_training():
    plain, calibrated = next_fixation(PhotoConfig()), next_fixation(CALIBRATED)
    assert torch.equal(calibrated.mode, plain.mode)
    assert torch.equal(next_fixation(CALIBRATED, training=True).logits, plain.logits)
    plain_cells, cells = plain.masses(16), calibrated.masses(16)
    assert cells[:, 2:14].log().mean() > plain_cells[:, 2:14].log().mean() + 1
    assert cells[:, [0, 15]].sum() < 1e-6  # the margins


def test_the_calibrated_forecast_is_the_distribution_from_which_it_draws():
    fixation = next_fixation(CALIBRATED)
    with seeded(torch.device("cpu"), 0):
        x, y = fixation.sample([200]).flatten(0, 1).T.numpy()
    shares = np.histogram2d(y, x, 8, [(-1, 1)] * 2)[0] / len(x)
    assert np.abs(shares - fixation.masses(8).mean(dim=0).detach().numpy()).sum() < 0.08


def test_the_shipped_run_has_the_chosen_calibration_and_an_older_run_has_none():
    best = json.loads((ROOT / "benchmarks/results/osie/calibration-grid.json").read_bytes())
    chosen = {name: x for name, x in best["rows"][0].items() if name not in ("gain", "gcs")}
    assert PhotoConfig(**read_config("eva-photo")["agent"]) == PhotoConfig(**chosen) == CALIBRATED
    older = read_config(ROOT / "tests/fixtures/release-0.2.0/runs/photo")["agent"]
    assert type(next_fixation(PhotoConfig(**older))) is GaussianMixture


@pytest.mark.parametrize("option", [{"exploration": 1}, {"focus": 0}, {"exploring_focus": 0}])
def test_a_calibration_that_ignores_the_map_is_refused(option):
    with pytest.raises(ValueError, match="exploration below 1"):
        PhotoConfig(**option)


def test_it_keeps_off_the_margins_at_a_low_contrast(small_backbones):
    keywords = eva_agents.core.registry.class_of("eva-photo").default_sensing | {"overview": 28}
    del keywords["image_size"], keywords["fit"]
    keywords |= {"classes": list(keywords["classes"].values()), "fovea": 16, "contrast": 0.5}
    images = np.zeros((1, 56, 56, 3), np.uint8)
    images[:, 14:42] = np.random.default_rng(0).integers(50, 256, (28, 56, 3))
    env = gym.make_vec("EvaImages-v0", 1, images=images, labels=[0], **keywords)
    agent = eva_agents.core.registry.class_of("eva-photo")(eva_agents.Spec.of(env))
    worth = agent.initial_state({k: torch.tensor(x) for k, x in env.reset()[0].items()})["worth"]
    is_barred = worth.view(32, 32).amax(dim=1) < -500
    assert is_barred.tolist() == [True] * 8 + [False] * 16 + [True] * 8


def test_without_the_hub_the_error_names_the_weights(monkeypatch, tmp_path):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    with pytest.raises(SystemExit, match="weights of facebook/dinov2-small"):
        main(["export", "eva-photo"])


def test_the_shipped_agent_names_a_real_picture_and_looks_where_people_do(shared_data):
    try:
        agent = eva_agents.load("eva-photo")
    except ConnectionError:
        pytest.skip("eva-photo's backbones are not in the Hugging Face cache")
    balls = sorted((shared_data / "imagenette/val/n03445777").iterdir())[:10]
    assert [found.answer for found in eva_agents.predict(agent, balls)].count("golf ball") > 5
    people = gaze.read_osie(shared_data / "osie")
    people = people.only(people.images[:8])
    scores = gaze.score(people, {"it": gaze.scanpaths_of(agent, people, rollouts=1)}, 9)
    assert scores.interval("it", "nss", minus="it, swapped")[0] > 0.4
