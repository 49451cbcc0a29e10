"""Find the places in the training pictures that reveal their class, from labels or boxes.

The teacher reads whole pictures at the working size, which the agent itself never does.
"""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from eva_agents.glance.config import GlanceRecipe
from eva_agents.glance.linear import Criterion, LinearFit, balancing
from eva_agents.glance.locator import NEVER, peaks_of
from eva_agents.glance.meter import Meter
from eva_agents.glance.networks import FirstAnswer, best_places
from eva_agents.glance.pictures import Pictures
from eva_agents.glance.sizes import STRIDE
from eva_gym.sources.boxes import OTHER

CANDIDATES, PEAK_RADIUS = 6, 2  # places in each picture, and the cells around each
OFFSET = -2  # pixels from a cell's middle to where the backbone's features are centred
LARGE_CLASS, TRIES = 1 / 3, 3  # A class with this share of the pictures may be the background.
SMALL_BOX = (
    96  # pixels: such a box is looked at in its middle, and a larger one where it tells most
)
SURE = 10.0  # the logit of a place inside a box
FIT = LinearFit("teacher", ridge=0.001)


class Candidates(NamedTuple):
    """Each training picture's most informative places, the best first."""

    places: Tensor  # (N, K, 2) in pixels
    logits: Tensor  # (N, K): how sure it is that a place shows something
    targets: Tensor  # (N, K): the class that it would show
    boxed: Tensor  # (N, K): whether the place comes from a box
    nothing: Tensor  # (1,): the background class, or the number of classes if there is none


def find_candidates(
    backbone: FirstAnswer, train: Pictures, validation: Pictures, recipe: GlanceRecipe, meter: Meter
) -> Candidates:
    classes = backbone.places.out_features
    features, held_out = (_features(backbone, each, meter) for each in (train, validation))

    def tried(
        targets_of: Tensor, outputs: int, criterion: Criterion
    ) -> tuple[float, Tensor, Tensor]:
        """Return the balanced loss on validation, the weight and the bias."""
        layer = FIT(
            features.flatten(1, 2), targets_of[train.labels], outputs, criterion, recipe, meter
        )
        scores = (functional.linear(each.flatten(0, 1).float(), *layer) for each in held_out)
        logits, targets = (
            torch.cat([best_places(x[None]) for x in scores]).cpu(),
            targets_of[validation.labels],
        )
        return float(criterion(logits, targets) @ balancing(targets)), *layer

    # A softmax over rare classes finds nothing, so first try background against the rest.
    tries = [
        (*tried((torch.arange(classes) != kind).long(), 1, _either), kind)
        for kind in _possible_backgrounds(train) * TRIES
    ]
    tries = tries or [(*tried(torch.arange(classes), classes, _one_of), classes)]
    _, weight, bias, nothing = min(tries, key=lambda each: each[0])
    found = []
    for row, label in enumerate(train.labels.tolist()):
        output = label if nothing == classes else 0
        scores = (features[row].float() @ weight[output] + bias[output]).cpu()
        found.append(_places_in(scores, train.boxes(row), label, nothing))
    places, logits, targets, boxed = map(torch.stack, zip(*found, strict=True))
    return Candidates(places, logits, targets, boxed, torch.tensor([nothing]))


def _possible_backgrounds(train: Pictures) -> list[int]:
    """Return the classes whose pictures may show nothing in particular. Boxes rule a class out."""
    boxed = {int(kind) for row in range(len(train)) for kind in train.boxes(row)[:, 4]}
    counts = torch.bincount(train.labels).tolist()
    least = 1 if boxed - {OTHER} else LARGE_CLASS * len(train)
    possible = [kind for kind, count in enumerate(counts) if count >= least and kind not in boxed]
    return sorted(possible, key=counts.__getitem__)[-3:]


def _places_in(scores: Tensor, boxes: Tensor, label: int, nothing: int) -> tuple[Tensor, ...]:
    """Return one picture's rows of `Candidates`, from its map of `scores` (H, W) and its boxes."""
    logits, cells = (each[0] for each in peaks_of(scores[None], PEAK_RADIUS))
    points = STRIDE * cells + OFFSET
    boxes = boxes[boxes[:, 4] != OTHER]
    boxes = boxes[torch.randperm(len(boxes))]
    boxes = boxes[(boxes[:, 4] != label).argsort(stable=True)][:CANDIDATES]
    low, high = boxes[:, None, :2], boxes[:, None, 2:4]
    inside = ((low <= points) & (points <= high)).all(dim=2)  # (boxes, cells)
    best_inside = points[(scores.flatten() - NEVER * ~inside).argmax(dim=1)]
    is_small = ((high - low).amax(dim=2) <= SMALL_BOX) | ~inside.any(dim=1, keepdim=True)
    in_boxes = torch.where(is_small, (low + high)[:, 0] / 2, best_inside)

    order = (logits - NEVER * inside.any(dim=0)).argsort(descending=True)
    others = order[torch.arange(CANDIDATES - len(boxes)) % len(order)]
    # Where boxes show the class, the other places are taken to show nothing.
    unboxed = nothing if (boxes[:, 4] == label).any() and len(boxes) < CANDIDATES else label
    return (
        torch.cat([in_boxes, points[others]]),
        torch.cat([torch.full((len(boxes),), SURE), logits[others]]),
        torch.cat([boxes[:, 4].long(), torch.full_like(others, unboxed)]),
        torch.arange(CANDIDATES) < len(boxes),
    )


def _features(backbone: FirstAnswer, pictures: Pictures, meter: Meter) -> Tensor:
    """Return half-precision features (N, H / 16, W / 16, D) of the whole pictures."""
    cells = (-(-side // STRIDE) for side in pictures.size)
    found = torch.empty(
        len(pictures), *cells, backbone.places.in_features, dtype=torch.half, device=pictures.device
    )

    def read(row: int) -> None:
        with meter.autocast():
            found[row] = backbone.maps(pictures.whole(row))[0].movedim(0, 2)

    meter.repeat("Reading whole pictures", len(pictures), read)
    return found


def _either(logits: Tensor, targets: Tensor) -> Tensor:
    return functional.binary_cross_entropy_with_logits(
        logits[:, 0], targets.float(), reduction="none"
    )


def _one_of(logits: Tensor, targets: Tensor) -> Tensor:
    return functional.cross_entropy(logits, targets, reduction="none")
