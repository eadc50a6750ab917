"""Scout looks closely at only some cells."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F

from aerodet.config.detectors import load_detector
from aerodet.inference.export import export_onnx
from aerodet.inference.pytorch import torch_engine
from aerodet.inference.runtime import open_engine
from aerodet.nn import points
from aerodet.nn.detector import Detector
from aerodet.nn.points import LEAST_LOGIT, OBJECTNESS, Cascade

ENGINES = ["onnxruntime", "openvino-fp32"]


def scout(glance):
    """With about this logit of objectness at a glance."""
    torch.manual_seed(0)
    detector = Detector(load_detector("scout-n", {"width": 0.25}), classes=3)
    for level in detector.head.levels:
        level.glance.conv.bias.data[OBJECTNESS] = glance
    return detector


def noise(*shape):
    return np.random.default_rng(0).integers(256, size=(*shape, 3), dtype=np.uint8)


def exported(detector, folder, *options):
    export_onnx(detector, folder / "graph.onnx")
    return open_engine(folder / "graph.onnx", *options).network


@pytest.fixture
def level():
    """A cascade and a map, with what a glance and a close look at every cell give: (batch, cells, numbers)."""
    torch.manual_seed(0)
    cascade = Cascade(8, 16, torch.tensor([[0.0] * 4 + [-4.5] + [0.0] * 3])).eval()
    x = 2 * torch.randn(2, 8, 12, 20)
    patches = F.unfold(F.pad(x, [1] * 4, "replicate"), 3).unflatten(1, (8, 9)).transpose(1, 2).flatten(1, 2)
    glanced, correction = cascade.glance(x.flatten(2).mT), cascade.look(patches.mT)
    correction[..., OBJECTNESS] = -F.softplus(correction[..., OBJECTNESS].clone())
    return cascade, x, glanced, glanced + correction


def test_a_training_corrects_each_images_likeliest_eighth(level):
    cascade, x, glanced, looked = level
    ranks = glanced[..., OBJECTNESS].argsort(descending=True).argsort()
    torch.testing.assert_close(cascade(x).flatten(1, 3), torch.where(ranks[..., None] < 12 * 20 / 8, looked, glanced))


def test_a_prediction_leaves_out_only_cells_that_would_stay_unlikely(level):
    cascade, x, glanced, looked = level
    raw, found, real = cascade.of_likely_cells(x)
    for image, own in enumerate(real > 0):
        cells = found[own]
        likely = glanced[image, :, OBJECTNESS] >= LEAST_LOGIT
        assert 12 * 20 / 8 < len(cells) < 12 * 20 / 2
        assert cells.tolist() == likely.nonzero()[:, 0].tolist()
        torch.testing.assert_close(raw[image, own], looked[image, cells])
        assert looked[image, ~likely, OBJECTNESS].max() < LEAST_LOGIT


@pytest.mark.parametrize("engine", ENGINES)
def test_an_image_without_a_likely_cell_has_no_score(engine, tmp_path):
    boxes, scores = exported(scout(-20), tmp_path, engine)(noise(2, 64, 96))
    assert scores.shape == (2, 3, 3 * points.CELL_MULTIPLE)
    assert np.isfinite(boxes).all() and not scores.any()


@pytest.mark.parametrize("engine", ENGINES)
def test_scout_needs_no_padding_to_its_coarsest_stride(engine, tmp_path):
    """Further from the edges than the network sees, an image with odd maps gives what the padded one does."""
    network, padded = exported(detector := scout(0), tmp_path, engine), noise(1, 384, 352)
    pixels = padded[:, :360, :328].copy()
    torch.testing.assert_close(network(pixels), torch_engine(detector).network(pixels), atol=1e-4, rtol=1e-5)
    assert network(pixels)[1].any(1).sum() == 90 * 82 + 45 * 41 + 23 * 21
    for tight, loose in zip(network(pixels), network(padded), strict=True):
        finest = tight[0, :, : 90 * 82].reshape(-1, 90, 82), loose[0, :, : 96 * 88].reshape(-1, 96, 88)
        torch.testing.assert_close(*(each[:, :40, :32] for each in finest), atol=1e-6, rtol=1e-5)


@pytest.mark.parametrize("usual_side", [0, 2048])
def test_far_boxes_stay_exact_at_the_default_precision(usual_side, tmp_path):
    """Where the CPU has bf16, decoding in it would round a corner this far out by up to 4 pixels."""
    pixels, detector = noise(1, 72, 2048), scout(0)
    boxes, _ = exported(detector, tmp_path, "openvino", usual_side)(pixels)
    torch.testing.assert_close(boxes, torch_engine(detector).network(pixels)[0], atol=1, rtol=0)
