"""Runs a model's graph, on OpenVINO or on ONNX Runtime."""

import os
import sys
import threading
from collections.abc import Callable
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

type Network = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]
"""From RGB bytes (batch, h, w, 3) to corners (batch, 4, n) and scores (batch, classes, n). Threads may share it."""

ENGINES = ("cuda", "openvino", "openvino-fp32", "onnxruntime")
MOST_STREAMS = 8
"""Each holds an image's activations."""
MOST_SHAPES = 6

# OpenVINO's bindings set themselves up at their first calls, and two threads in that at once can deadlock.
_bindings = threading.Lock()


class Engine(NamedTuple):
    network: Network
    """Quick for one image."""
    name: str = "a function"
    streaming: Network | None = None
    """Quicker in all when several threads call it."""
    threads: int = 1
    """That keep it busy."""
    batch: int = 2
    """Tiles in one pass."""


def open_engine(graph: Path, choice: str | None = None, usual_side: int = 0) -> Engine:
    """Without a choice: OpenVINO if it is installed, else ONNX Runtime. `cuda` takes ONNX Runtime's build for GPUs.

    Images with the long side `usual_side` come in few shapes, so OpenVINO compiles a quicker graph for each.
    """
    choice = choice or ("openvino" if find_spec("openvino") else "onnxruntime")
    if choice not in ENGINES:
        raise ValueError(f"there is no engine {choice!r}; choose from {', '.join(ENGINES)}")
    if choice.startswith("openvino"):
        return _openvino(graph, usual_side, exact=choice.endswith("fp32"))
    if graph.suffix != ".onnx":
        raise ValueError("this export runs only on OpenVINO")
    return _onnxruntime(graph, "CUDA" if choice == "cuda" else "CPU")


def import_openvino() -> Any:
    # Loading its converter, which is not needed here, would report home.
    sys.modules.setdefault("openvino.tools.ovc", None)  # type: ignore[arg-type]
    import openvino

    return openvino


def import_onnxruntime() -> Any:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # it reports home from the moment that it is loaded
    import onnxruntime

    return onnxruntime


def _openvino(graph: Path, usual_side: int, exact: bool) -> Engine:
    core = import_openvino().Core()
    precision = "bf16" if "BF16" in core.get_property("CPU", "OPTIMIZATION_CAPABILITIES") and not exact else "f32"
    cores = len(os.sched_getaffinity(0))
    streams = min(cores, MOST_STREAMS)

    def network(streams: int) -> Network:
        settings = {"INFERENCE_PRECISION_HINT": precision, "NUM_STREAMS": str(streams), "ENABLE_CPU_PINNING": False}

        @lru_cache(MOST_SHAPES)
        def compiled_for(shape: tuple[int, ...] | None) -> tuple[Any, list[Any]]:
            """With a list for its idle requests."""
            model = core.read_model(graph)
            if shape:
                model.reshape(list(shape))
            return core.compile_model(model, "CPU", settings), []

        def run(pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            # The shape alone decides, since the two kinds of graph round differently.
            usual = len(pixels) == 1 and max(pixels.shape) == usual_side
            with _bindings:
                compiled, idle = compiled_for(pixels.shape if usual else None)
                request = idle.pop() if idle else compiled.create_infer_request()
                request.start_async(pixels, share_inputs=True)
            request.wait()
            with _bindings:
                boxes, scores = (request.get_tensor(name).data.copy() for name in ("boxes", "scores"))
                idle.append(request)
            return boxes, scores

        return run

    name = f"OpenVINO ({precision.replace('f32', 'fp32')})"
    return Engine(network(1), name, network(streams) if streams > 1 else None, streams + 1)


def _onnxruntime(graph: Path, device: str) -> Engine:
    onnxruntime, provider = import_onnxruntime(), f"{device}ExecutionProvider"
    if provider not in onnxruntime.get_available_providers():
        raise ValueError("there is no GPU that can be used")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = len(os.sched_getaffinity(0))
    options.add_session_config_entry("session.set_denormal_as_zero", "1")
    # Idle threads would otherwise spin, and take the cores from decoding and NMS.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    session = onnxruntime.InferenceSession(graph, options, providers=[provider])
    return Engine(lambda pixels: tuple(session.run(None, {"pixels": pixels})), f"ONNX Runtime ({device})", threads=2)
