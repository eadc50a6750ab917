"""Turns a model's ONNX graph into other forms."""

import logging
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from aerodet.inference.runtime import Sizing, opened, pad, resize
from aerodet.inference.runtime.engines import import_onnxruntime, import_openvino

CALIBRATION_SIDE = 512


def to_openvino(graph: Path, target: Path) -> None:
    openvino = import_openvino()
    openvino.save_model(openvino.Core().read_model(graph), target, compress_to_fp16=False)


def to_int8(graph: Path, target: Path, images: Iterable[bytes], sizing: Sizing) -> None:
    """ONNX with the inputs and weights of convolutions in 8 bits. Decoding stays in floats, for exact boxes."""
    import onnx

    import_onnxruntime()
    from onnxruntime import quantization

    class Reader(quantization.CalibrationDataReader):
        crops = _crops(images, sizing)

        def get_next(self) -> dict[str, np.ndarray] | None:
            return next(({"pixels": crop[None]} for crop in self.crops), None)

    model = onnx.load(graph)
    shapes = {tensor.name: tensor.dims for tensor in model.graph.initializer}
    # Depthwise and very narrow layers gain little, and lose most.
    dense = [
        node.name
        for node in model.graph.node
        if node.op_type == "Conv" and node.input[1] in shapes and min(shapes[node.input[1]][:2]) >= 16
    ]
    # What SIEM's softmax has weighted spans a range that 8 bits cannot hold.
    dense = [name for name in dense if "/transform/" not in name]
    options = {"OpTypesToExcludeOutputQuantization": ["Conv"], "QuantizeBias": False, "CalibMovingAverage": True}
    logging.disable(logging.WARNING)  # its advice is for the author of this call
    try:
        with tempfile.TemporaryDirectory() as scratch:  # it writes beside the graph that it reads
            onnx.save(model, source := Path(scratch, graph.name))
            quantization.quantize_static(
                source,
                target,
                Reader(),
                op_types_to_quantize=["Conv"],
                nodes_to_quantize=dense,
                per_channel=True,
                reduce_range=True,  # with all 8 bits in the weights, CPUs without VNNI overflow
                activation_type=quantization.QuantType.QUInt8,
                extra_options=options | {"CalibMovingAverageConstant": 0.1},
            )
    finally:
        logging.disable(logging.NOTSET)


def _crops(images: Iterable[bytes], sizing: Sizing) -> Iterator[np.ndarray]:
    """The middle of each image, at the model's scale. Calibration holds every activation at once."""
    for image in images:
        with opened(image, sizing.long_side) as pixels:
            whole = resize(pixels.array, sizing.of(pixels.width, pixels.height))
        top, left = (max(0, side - CALIBRATION_SIDE) // 2 for side in whole.shape[:2])
        yield pad(whole[top : top + CALIBRATION_SIDE, left : left + CALIBRATION_SIDE])
