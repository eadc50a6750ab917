"""A detector is a backbone, a neck and a head, assembled from its config."""

import copy

import torch
from torch import Tensor, nn

from aerodet.config.schema import AnchorHead, DetectorConfig, ElanBackbone, PlainBackbone, PooledBackbone
from aerodet.nn.csp import CspPAN, csp_backbone
from aerodet.nn.elan import elan_backbone
from aerodet.nn.gafn import GAFN
from aerodet.nn.heads import AnchorBased, Head
from aerodet.nn.layers import Backbone, Foldable
from aerodet.nn.mfp import MirbNeck, mirb_backbone
from aerodet.nn.necks import AFPN, PAN, BiFPN
from aerodet.nn.points import Points
from aerodet.nn.scout import SumNeck, plain_backbone


class Detector(nn.Module):
    """From RGB in 0..1, (batch, 3, h, w) with sides of the config's `side_multiple`, to raw predictions."""

    def __init__(self, config: DetectorConfig, classes: int) -> None:
        super().__init__()
        self.backbone = _backbone(config)
        self.neck = _neck(config, self.backbone.widths)
        self.head: Head = (
            AnchorBased(config.head, self.neck.widths, config.strides, classes, config.width)
            if isinstance(config.head, AnchorHead)
            else Points(self.neck.widths, config.strides, classes, config.width)
        )
        self.to(memory_format=torch.channels_last)

    def forward(self, images: Tensor) -> Tensor:
        return self.head(self.neck(self.backbone(images)))


def _backbone(config: DetectorConfig) -> Backbone:
    match config.backbone:
        case ElanBackbone():
            return elan_backbone(config.backbone, config.width)
        case PooledBackbone(kind="csp"):
            return csp_backbone(config.backbone, config.width)
        case PooledBackbone():
            return mirb_backbone(config.backbone, config.width)
        case PlainBackbone():
            return plain_backbone(config.backbone, config.width)


def _neck(config: DetectorConfig, inputs: list[int]) -> PAN | BiFPN | AFPN | GAFN | CspPAN | MirbNeck | SumNeck:
    match config.neck.kind:
        case "pan":
            return CspPAN(inputs) if config.backbone.kind == "csp" else PAN(inputs, config.width)
        case "bifpn":
            return BiFPN(inputs, config.width)
        case "afpn":
            return AFPN(inputs, config.width)
        case "gafn":
            return GAFN(inputs, config.width)
        case "mirb":
            return MirbNeck(inputs)
        case "sum":
            return SumNeck(inputs)


class Deployed(nn.Module):
    """A detector as it predicts: folded, and from RGB bytes (batch, h, w, 3) to boxes and scores."""

    def __init__(self, detector: Detector) -> None:
        super().__init__()
        self.detector = fold(detector)
        self.eval()

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        detector = self.detector
        # In this order, OpenVINO keeps the pixels channels-last and never transposes them.
        maps = detector.neck(detector.backbone((pixels.float() / 255).permute(0, 3, 1, 2)))
        return detector.head.decoded(maps, pixels.shape[1], pixels.shape[2])


@torch.no_grad()
def fold(detector: Detector) -> Detector:
    """A frozen copy with batch norms, parallel branches and implicit vectors folded into the convolutions."""
    detector = copy.deepcopy(detector).eval()
    for parent in list(detector.modules()):
        for name, child in parent.named_children():
            if isinstance(child, Foldable):
                setattr(parent, name, child.folded())
    return detector.requires_grad_(False)
