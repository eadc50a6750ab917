import numpy as np
import pytest
import torch
import torch.nn.functional as F

from aerodet.config.schema import Training
from aerodet.data.anchors import fit_anchors
from aerodet.data.cache import ImageCache
from aerodet.data.sampler import Sampler
from aerodet.inference.runtime import Sizing
from tests.helpers import painted_data

BOXES = [(10, 10, 34, 30), (90, 60, 120, 100), (160, 20, 185, 44)]
IGNORED = [(20, 70, 70, 120)]
LAYOUTS = [
    {"layout": "crop", "crop": 96},
    {"layout": "crop", "crop": 160, "scale": (0.5, 2)},
    {"layout": "mosaic", "crop": 192, "scale": (0.3, 1.9), "translate": 0.2, "nine_tiles": 0.5},
    {"layout": "mosaic", "crop": 192, "mixup": 0.5},
]


def batch(folder, settings, numbers=range(24), progress=1):
    settings = Training(**{"hsv": (0, 0, 0)} | settings)
    cache = ImageCache(painted_data(folder, BOXES, IGNORED).split("train"), Sizing(192, 4096, 1), folder)
    return Sampler(cache, settings, 192).batch(numbers, progress).on(torch.device("cpu"))


def core(mask):
    """Without the rim, where resampling blends colours."""
    return -F.max_pool2d(F.pad(-mask.float(), [2] * 4), 5, 1) > 0


@pytest.mark.parametrize("settings", LAYOUTS, ids=str)
def test_boxes_and_ignored_regions_follow_their_pixels(tmp_path, settings):
    images, targets = batch(tmp_path, settings)
    red, blue = (images[:, [channel]] - images[:, [1]] > 0.1 for channel in (0, 2))
    boxed = torch.zeros_like(red)
    for image, box in (targets.labels >= 0).nonzero():
        x1, y1, x2, y2 = targets.boxes[image, box].round().int()
        boxed[image, :, y1:y2, x1:x2] = True
    ignored = targets.ignored > 0

    assert core(boxed).any() and core(blue).any()
    assert red[core(boxed)].all(), "a box lies beside its object"
    assert (boxed | ignored)[core(red)].all(), "an object would be learnt as background"
    assert ignored[core(blue)].all(), "an ignored region would be learnt as background"
    assert (red | blue)[core(ignored)].all(), "plain background is ignored"
    assert images.is_contiguous(memory_format=torch.channels_last)


def test_a_crop_depends_only_on_the_seed_and_its_number(tmp_path):
    settings = LAYOUTS[3] | {"hsv": (0.1, 0.5, 0.5)}
    whole, share = batch(tmp_path, settings)[0], batch(tmp_path, settings, range(1, 24, 2))[0]
    torch.testing.assert_close(whole[1::2], share)
    assert not torch.equal(whole, batch(tmp_path, settings | {"seed": 1})[0])


@pytest.mark.parametrize(("progress", "zoom"), [(0, 0.5), (0.45, 0.75), (0.9, 1), (1, 1)])
def test_the_zoom_grows_as_the_budget_is_spent(tmp_path, progress, zoom):
    _, targets = batch(tmp_path, {"crop": 96, "scale": (1, 1), "first_zoom": 0.5}, progress=progress)
    assert (targets.boxes[..., 3] - targets.boxes[..., 1]).max() == pytest.approx(40 * zoom)  # the tallest box


def test_anchors_find_the_sizes_in_the_data():
    sizes = np.array([(4, 6), (10, 5), (9, 14), (30, 12), (20, 40), (80, 60)])
    noisy = np.repeat(sizes, 100, axis=0) * np.random.default_rng(0).uniform(0.95, 1.05, (600, 2))
    np.testing.assert_allclose(np.reshape(fit_anchors(noisy, levels=2), (6, 2)), sizes, rtol=0.03)
    assert np.shape(fit_anchors(sizes[:1], levels=3)) == (3, 3, 2)
