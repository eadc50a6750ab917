"""From an image to boxes in that image's pixels: decoding, resizing, tiling, NMS and the way back.

This package is the only copy of that logic. Every registered or exported model carries it verbatim, and so predicts
without aerodet. It needs NumPy, OpenCV and Pillow, and OpenVINO or ONNX Runtime to run a model's graph.
"""

from .detections import Detections, best_first, suppress
from .engines import ENGINES, Engine, Network, open_engine
from .images import PADDING_GREY, SIDE_MULTIPLE, ImageError, decode, fitted_size, opened, pad, resize
from .predictor import CARD_FILE, DEFAULT_CONFIDENCE, Predictor
from .tiles import Sizing

__all__ = [
    "CARD_FILE",
    "DEFAULT_CONFIDENCE",
    "ENGINES",
    "PADDING_GREY",
    "SIDE_MULTIPLE",
    "Detections",
    "Engine",
    "ImageError",
    "Network",
    "Predictor",
    "Sizing",
    "best_first",
    "decode",
    "fitted_size",
    "open_engine",
    "opened",
    "pad",
    "resize",
    "suppress",
]
