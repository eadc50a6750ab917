import pytest
import torch

from aerodet.config.detectors import load_detector
from aerodet.nn.detector import Detector
from aerodet.nn.growth import can_halve, halved, widen
from tests.nn.test_detector import VARIANTS

HALVABLE = [(name, settings | {"width": 0.5}) for name, settings in VARIANTS]


def grown(name, settings):
    config = load_detector(name, {"width": 0.5} | settings)
    assert can_halve(config)
    torch.manual_seed(0)
    narrow, wide = (Detector(each, classes=3).double() for each in (halved(config), config))
    for parameter in narrow.parameters():  # or every channel of a batch norm would be like every other
        parameter.data += 0.3 * torch.rand_like(parameter) * (parameter.ndim == 1)
    widen(narrow, wide)
    return narrow, wide


@pytest.mark.parametrize(("name", "settings"), [*HALVABLE, ("mfp-yolo", {"width": 0.125})], ids=str)
def test_a_widened_detector_computes_the_same(name, settings):
    narrow, wide = grown(name, settings)
    images = torch.rand(2, 3, 64, 96).double()
    for training in (True, False):  # SIEM's softmax is in fp32
        torch.testing.assert_close(wide.train(training)(images), narrow.train(training)(images), atol=1e-5, rtol=0)


def test_the_copies_of_a_channel_learn_different_things():
    _, wide = grown("scout-s", {})
    wide(torch.rand(2, 3, 64, 64).double()).square().mean().backward()
    gradient = wide.neck.mix[0].conv.weight.grad
    assert (gradient[::2] - gradient[1::2]).norm() > 0.1 * gradient.norm()


@pytest.mark.parametrize(
    ("name", "settings"),
    [("mfefnet", {"width": 0.75}), ("scout-n", {"width": 0.25}), ("scout-s", {"backbone.timm": "resnet18.a1_in1k"})],
)
def test_some_networks_are_not_twice_another(name, settings):
    assert not can_halve(load_detector(name, settings))
