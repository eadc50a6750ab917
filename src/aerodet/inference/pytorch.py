"""A PyTorch detector as the runtime's network."""

import numpy as np
import torch

from aerodet.config.schema import Precision
from aerodet.inference.runtime import Network
from aerodet.nn.detector import Deployed, Detector


def autocast(device: torch.device, precision: Precision) -> torch.autocast:
    dtype = torch.float16 if precision == "fp16" else torch.bfloat16
    return torch.autocast(device.type, dtype, enabled=precision != "fp32")


def torch_network(detector: Detector, precision: Precision = "fp32") -> Network:
    """Runs a frozen copy of the detector, on the detector's device."""
    deployed = Deployed(detector)
    device = detector.head.anchors.device

    @torch.inference_mode()
    def network(pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        with autocast(device, precision):
            boxes, scores = deployed(torch.from_numpy(pixels).to(device))
        return boxes.cpu().numpy(), scores.cpu().numpy()

    return network
