"""A PyTorch detector as the runtime's engine."""

import statistics
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch

from aerodet.config.plan import Plan
from aerodet.config.schema import Precision
from aerodet.inference.runtime import Engine
from aerodet.nn.detector import Deployed, Detector

MOST_THREADS = 12

# cuDNN plans each convolution anew in every thread, so one thread makes all of the GPU's passes.
_gpu_thread = ThreadPoolExecutor(1)


def autocast(device: torch.device, precision: Precision) -> torch.autocast:
    dtype = torch.float16 if precision == "fp16" else torch.bfloat16
    return torch.autocast(device.type, dtype, enabled=precision != "fp32")


def torch_engine(detector: Detector, precision: Precision = "fp32") -> Engine:
    """Runs a frozen copy of the detector, on the detector's device."""
    deployed = Deployed(detector)
    device = detector.head.anchors.device

    @torch.inference_mode()
    def network(pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        with autocast(device, precision):
            boxes, scores = deployed(torch.from_numpy(pixels).to(device))
        return boxes.cpu().numpy(), scores.cpu().numpy()

    name = f"PyTorch ({device.type.upper()}, {precision})"
    if device.type != "cuda":
        return Engine(network, name)
    threads = min(torch.get_num_threads() + 1, MOST_THREADS)
    return Engine(lambda pixels: _gpu_thread.submit(network, pixels).result(), name, threads=threads, batch=8)


def network_seconds(plan: Plan, repeats: int = 5) -> float:
    """Of the plan's network alone, for one square image, on a GPU if there is one."""
    detector = Detector(plan.detector, len(plan.classes)).to("cuda" if torch.cuda.is_available() else "cpu")
    network, times = torch_engine(detector, plan.detector.train.precision).network, []
    pixels = np.zeros((1, plan.image_size, plan.image_size, 3), np.uint8)
    for _ in range(2 + repeats):
        began = time.perf_counter()
        network(pixels)
        times.append(time.perf_counter() - began)
    return statistics.median(times[2:])
