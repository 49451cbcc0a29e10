"""Where the cells of a map, a glimpse and a zoom lie in the image. The Signs result rests on it."""

from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest
import torch

from eva_agents import Episodes, EvaConfig, Recipe, Spec, Step
from eva_agents.parts.evidence import UNTAUGHT, class_shown
from eva_agents.parts.places import boxes_in_fovea, cell_axes, heat_map, image_extent, worths_of
from eva_agents.parts.score_map import MapFromBoxes, worth_at
from eva_agents.parts.zoom import CELL, SHARE, Zoom, zoom_loss
from eva_gym.sources.windowed import PictureList

WIDE = Spec(("a", "b"), 1, (64, 128), fovea=16, scales=1, overview=(32, 64))
NAN = float("nan")


@pytest.mark.parametrize("overview", [(32, 32), (16, 64), 32])
@pytest.mark.parametrize("sizes", [[(64, 128)], [(64, 128), (128, 64), (128, 128)]])
def test_the_cell_that_shows_a_spot_lies_where_the_spot_is(sizes, overview):
    images = [np.zeros((*size, 1), np.uint8) for size in sizes]
    for image in images:
        image[40:48, 16:24] = 255
    source = PictureList(images * 2, np.arange(2 * len(sizes)) % 2, ["a", "b"])
    envs = gym.make_vec("EvaImages-v0", len(sizes), images=source, overview=overview)
    seen, _ = envs.reset(options={"index": np.arange(len(sizes))})
    seen, spec = {key: torch.tensor(x) for key, x in seen.items()}, Spec.of(envs)
    xs, ys = cell_axes(image_extent(seen, spec), spec, 1, spec.overview_shape)
    weights = seen["overview"][:, 0] / seen["overview"].sum(dim=(1, 2, 3))[:, None, None]
    found = torch.stack([(weights.sum(1) * xs).sum(1), (weights.sum(2) * ys).sum(1)], dim=1)
    expected = [[2 * 20 / width - 1, 2 * 44 / height - 1] for height, width in sizes]
    torch.testing.assert_close(found, torch.tensor(expected), atol=0.01, rtol=0)


def test_the_heat_peaks_at_each_boxs_centre_by_its_worth():
    axes = cell_axes(torch.tensor([[128.0, 64]]), WIDE, 4, (8, 16))
    x, y = (axis[0].tolist() for axis in axes)
    boxes = [
        [x[c] - 0.05, y[r] - 0.05, x[c] + 0.05, y[r] + 0.05, k]
        for r, c, k in [(1, 12, 0), (6, 2, -1)]
    ]
    boxes = torch.tensor([[*boxes, [NAN] * 5]])
    heat = heat_map(axes, boxes, worths_of(boxes))[0, 0]
    assert [heat[1, 12], heat[6, 2], heat[4, 8]] == pytest.approx([1, 0.25, 0], abs=1e-4)


def episodes_at(locations, boxes, states=()):
    observations = [{"location": torch.tensor([each])} for each in locations]
    steps = [Step(None, None, None, state) for state in states]
    return Episodes(observations, steps, None, None, None, None, None, torch.tensor([boxes]))


def test_a_box_is_measured_in_the_fovea_that_sees_it():
    """The box has x from 64 to 72 and y from 16 to 32. The first fovea is centred on (64, 24)."""
    episodes = episodes_at([[0, -0.25], [0.125, 0]], [[0, -0.5, 0.125, 0, 1]])
    assert boxes_in_fovea(episodes, WIDE).tolist() == [[[0, -1, 1, 1, 1]], [[-1, -2, 0, 0, 1]]]


@pytest.mark.parametrize(
    ("centre", "kind", "focus", "shown"),
    [
        (0.4, 1, None, 1),
        (0.8, 1, None, UNTAUGHT),
        (1.2, 1, None, 2),
        (0.0, -1, None, 2),
        (0.4, 1, 0.35, 1),
        (0.4, 1, 0.25, UNTAUGHT),
        (0.4, 1, 0.0, 2),
    ],
)
def test_a_glimpse_is_taught_the_class_of_the_box_that_it_is_on(centre, kind, focus, shown):
    boxes = torch.tensor([[[NAN] * 5, [centre - 0.2, -0.2, centre + 0.2, 0.2, kind]]])
    focus = None if focus is None else torch.tensor([[focus, 0.0]])
    assert class_shown(boxes, focus, nothing=2).tolist() == [shown]


def score_map(spec=WIDE, **observation):
    config = EvaConfig(score_map="boxes", inhibition=12, inhibition_width=0.6)
    locator = MapFromBoxes(4, spec, config)
    observation |= {"overview": torch.zeros(1, 1, 32, 64), "location": torch.zeros(1, 2)}
    return locator, locator.initial_state(observation)


def test_the_eye_goes_to_the_best_place_and_then_to_the_next_best():
    locator, state = score_map()
    state["worth"] = torch.zeros(1, 8, 16)
    state["worth"][0, 1, 12], state["worth"][0, 6, 2] = 5, 3
    location, path = torch.zeros(1, 2), []
    for _ in range(2):
        fixation, new = locator(torch.zeros(1, 4), torch.ones(1), location, state)
        location, state = fixation.mode, state | new
        path.append([*location[0].tolist(), worth_at(state, location).item()])
    assert path == [[25 / 16 - 1, 3 / 8 - 1, 5], [5 / 16 - 1, 13 / 8 - 1, 3]]


def test_the_margins_of_a_narrow_picture_are_never_chosen():
    locator, state = score_map(replace(WIDE, image_size=None), size=torch.tensor([[64.0, 64]]))
    state["worth"] = 20 * state["xs"].abs()[:, None].expand(-1, 8, -1)
    fixation, _ = locator(torch.zeros(1, 4), torch.ones(1), torch.zeros(1, 2), state)
    assert fixation.mode[0, 0].abs() == 7 / 8


def test_boxes_raise_the_worth_of_their_own_place_most():
    locator, state = score_map()
    state["worth"] = torch.zeros(1, 8, 16, requires_grad=True)
    episodes = episodes_at([[0, 0]] * 2, [[0.5, -0.75, 0.625, -0.5, 0]], [state] * 2)
    locator.loss_terms(episodes, Recipe())["map"].backward()
    assert divmod(state["worth"].grad.argmin().item(), 16) == (1, 12)


def test_the_zoom_crops_the_square_that_it_has_guessed():
    zoom, side = Zoom(replace(WIDE, channels=2, fovea=32), 4).eval(), 32 // CELL
    guess = torch.zeros(1, 4, side, side)
    guess[0, :, 1, 2] = torch.tensor([9, 0.4, -0.2, 1 + 2 * np.log(0.25)])
    zoom.head.register_forward_hook(lambda *_: guess)
    ramp = (2 * torch.arange(32.0) + 1) / 32 - 1
    coordinates = torch.stack([ramp.expand(32, -1), ramp[:, None].expand(-1, 32)])[None]
    found = zoom.prepare({"fovea": (coordinates + 1) / 2})
    torch.testing.assert_close(found["focus"], torch.tensor([[0.35, -0.3]]))
    offsets = SHARE * 0.25 * torch.tensor([-0.75, -0.25, 0.25, 0.75])
    torch.testing.assert_close(2 * found["zoomed"][0, 0, 0] - 1, 0.35 + offsets)
    torch.testing.assert_close(2 * found["zoomed"][0, 1, :, 0] - 1, -0.3 + offsets)


def test_the_zooms_loss_leads_to_the_boxs_centre_and_radius():
    guesses = torch.zeros(1, 4, 4, 4, requires_grad=True)
    optimizer, box = torch.optim.Adam([guesses], 0.01), torch.tensor([[[0.1, -0.5, 0.5, -0.1, 0]]])
    for _ in range(200):
        optimizer.zero_grad()
        zoom_loss(guesses, box, 32).backward()
        optimizer.step()
    assert divmod(guesses[0, 0].argmax().item(), 4) == (1, 2)
    assert guesses[0, 1:, 1, 2].tolist() == pytest.approx([0.3, -0.3, np.log(0.2)], abs=0.03)
