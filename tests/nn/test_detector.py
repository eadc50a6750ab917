import onnx
import pytest
import torch

from aerodet.config.detectors import load_detector
from aerodet.inference.conversion import to_int8
from aerodet.inference.draw import jpeg
from aerodet.inference.export import export_onnx
from aerodet.inference.pytorch import torch_engine
from aerodet.inference.runtime import Sizing, open_engine
from aerodet.nn import points
from aerodet.nn.cost import measure_cost
from aerodet.nn.detector import Deployed, Detector, fold
from tests.helpers import DETECTORS

VARIANTS = [
    *((name, {}) for name in [*DETECTORS, "yolov7", "yolov5s"]),
    *(("yolov7", {"backbone.siem_after": stage}) for stage in (1, 2, 4)),
    *(("yolov7", {"neck.kind": neck, "width": 0.3}) for neck in ("pan", "bifpn", "afpn")),
    ("yolov5s", {"head.kind": "pcd", "backbone.pool": "pisppf", "width": 0.3}),
    ("mfefnet", {"backbone.siem_after": 3, "backbone.siem_softmax": "channel"}),
    ("mfp-yolo", {"backbone.pool": "sppf", "head.kind": "yolox"}),
    ("mfp-yolo", {"width": 0.3}),
]


@pytest.mark.parametrize(
    ("name", "settings", "expected"),
    [
        ("yolov7", {}, (37_245_102, 36_528_391, 103.31)),
        ("yolov7", {"backbone.siem_after": 1}, (39_443_502, 38_725_447, 215.71)),
        ("yolov7", {"backbone.siem_after": 2}, (46_032_814, 45_313_415, 215.71)),
        ("yolov7", {"backbone.siem_after": 3}, (72_384_174, 71_662_087, 215.71)),
        ("yolov7", {"backbone.siem_after": 4}, (72_384_174, 71_662_087, 131.41)),
        ("yolov7", {"neck.kind": "bifpn"}, (36_213_687, 35_496_592, 101.42)),
        ("yolov7", {"neck.kind": "afpn"}, (28_767_548, 28_745_748, 91.04)),
        ("yolov5s", {}, (7_046_599, 7_037_095, 15.83)),
        ("yolov5s", {"head.kind": "yolox"}, (14_355_783, 14_342_439, 56.27)),
        ("yolov5s", {"head.kind": "pcd"}, (7_471_943, 7_461_479, 18.02)),
        ("mfefnet", {}, (35_290_884, 35_264_776, 212.49)),
        ("yolov7", {"neck.kind": "gafn"}, (33_092_484, 33_067_720, 100.08)),
        ("mfp-yolo", {}, (1_479_058, 1_473_472, 30.56)),
        ("mfp-yolo", {"head.kind": "coupled"}, (1_202_578, 1_197_632, 21.75)),
        ("mfp-yolo", {"head.kind": "coupled", "backbone.pool": "sppf"}, (1_025_338, 1_021_160, 19.39)),
    ],
)
def test_counts_equal_the_specification(name, settings, expected):
    parameters, fused, gflops = measure_cost(load_detector(name, settings))
    assert (parameters, fused, round(gflops, 2)) == expected


@pytest.mark.parametrize(("name", "limit"), [("scout-n", 1.5e6), ("scout-s", 10e6)])
def test_scout_stays_within_its_size(name, limit):
    assert measure_cost(load_detector(name)).parameters <= limit


@pytest.fixture(params=VARIANTS, ids=str)
def detector(request):
    name, settings = request.param
    torch.manual_seed(0)
    detector = Detector(load_detector(name, {"width": 0.25} | settings), classes=3)
    for module in detector.modules():  # statistics of real activations, or every layer would shrink its input
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = 1
            torch.nn.init.ones_(module.bias)  # at 0, a deep random network is chaotic and magnifies rounding
    detector(torch.rand(4, 3, 128, 128))
    return detector


def test_every_parameter_gets_a_gradient(detector):
    detector(torch.rand(2, 3, 64, 96)).square().mean().backward()
    assert all(parameter.grad.isfinite().all() for parameter in detector.parameters())


def test_folding_changes_nothing(detector):
    detector, images = detector.double(), torch.rand(2, 3, 64, 96).double()
    torch.testing.assert_close(fold(detector)(images), detector.eval()(images))


def test_the_onnx_graph_agrees_at_another_batch_and_size(detector, tmp_path):
    export_onnx(detector, tmp_path / "graph.onnx")
    pixels = torch.randint(256, (2, 160, 128, 3), dtype=torch.uint8).numpy()
    expected_boxes, expected_scores = torch_engine(detector).network(pixels)
    for engine in ("onnxruntime", "openvino-fp32"):
        boxes, scores = open_engine(tmp_path / "graph.onnx", engine).network(pixels)
        torch.testing.assert_close(boxes, expected_boxes, atol=0.3, rtol=1e-3)
        torch.testing.assert_close(scores, expected_scores, atol=1e-4, rtol=1e-2)


def test_a_deployed_detector_decodes_as_the_training_does(detector, monkeypatch):
    monkeypatch.setattr(points, "LEAST_LOGIT", -torch.inf)
    monkeypatch.setattr(points, "TRAINED_SHARE", 1)
    pixels, head = torch.randint(256, (2, 64, 96, 3), dtype=torch.uint8), detector.head
    raw = detector.eval()(pixels.permute(0, 3, 1, 2) / 255)
    boxes, scores = Deployed(detector)(pixels)
    boxes, scores = (each[..., scores.any(1).any(0)] for each in (boxes, scores))  # Scout adds fillers
    torch.testing.assert_close(boxes.mT, head.boxes(raw, head.priors(64, 96)), atol=0.3, rtol=1e-3)
    torch.testing.assert_close(scores.mT, head.scores(raw), atol=1e-4, rtol=1e-2)


def test_int8_leaves_siems_weighted_map_in_floats(tmp_path):
    export_onnx(Detector(load_detector("mfefnet", {"width": 0.25}), classes=3), tmp_path / "graph.onnx")
    image = jpeg(torch.randint(256, (64, 64, 3), dtype=torch.uint8).numpy())
    to_int8(tmp_path / "graph.onnx", tmp_path / "int8.onnx", [image], Sizing(64, 4096, 1))
    nodes = onnx.load(tmp_path / "int8.onnx").graph.node
    restored = {node.output[0] for node in nodes if node.op_type == "DequantizeLinear"}
    for layer, quantised in [("/transform/", False), ("/attend/", True)]:
        convolutions = [node for node in nodes if node.op_type == "Conv" and layer in node.name]
        assert {node.input[0] in restored for node in convolutions} == {quantised}
