import pytest
import yaml
from pydantic import ValidationError

from aerodet.errors import UserError
from aerodet.platform.launch.compiled import NAMES, inputs
from aerodet.platform.launch.manifest import Cluster, ray_job
from aerodet.platform.launch.order import Order
from aerodet.platform.ray.shape import Node, Shape
from tests.helpers import aerodet, aerodet_json

RUN = "runs/" + "a" * 32


@pytest.mark.parametrize(
    ("asked", "nodes", "expected"),
    [
        ((0,), [Node(8, 0)], (1, 8, 0, 1)),
        ((3,), [Node(2, 0)], (3, 0.5, 0, 1)),
        ((1, 0, 16), [Node(2, 0)], (1, 1, 0, 2)),
        ((2, 0, 16), [Node(2, 0)], (2, 1, 0, 1)),
        ((0,), [Node(0, 0), Node(32, 4), Node(16, 4)], (8, 4, 1, 1)),
        ((1, 0.25, 100), [Node(64, 0), Node(16, 2)], (1, 2, 0.25, 8)),
        ((1, 0.4, 100), [Node(16, 2)], (1, 4, 0.4, 4)),
        ((1,), [Node(4, 0), Node(4, 0)], (1, 4, 0, 1)),
    ],
)
def test_teams_share_out_the_cluster(asked, nodes, expected):
    assert Shape.fit(*asked, nodes=nodes) == expected


@pytest.mark.parametrize(("asked", "nodes"), [((3,), [Node(64, 2)]), ((1, 0.5), [Node(8, 0)]), ((64,), [Node(2, 0)])])
def test_what_the_cluster_can_never_hold_is_refused(asked, nodes):
    with pytest.raises(UserError):
        Shape.fit(*asked, nodes=nodes)


@pytest.mark.parametrize(
    ("gpus", "workers", "trials", "expected"),
    [
        (4, 0, 0, (1, 4)),
        (4, 1, 0, (1, 1)),
        (4, 6, 0, (2, 3)),
        (4, 0, 100, (4, 4)),
        (1, 8, 9, (8, 1)),
        (0, 0, 3, (3, 0)),
    ],
)
def test_a_rayjob_has_the_size_asked_for(gpus, workers, trials, expected):
    job = ray_job(Order(work="search", key=RUN, workers=workers, trials=trials), Cluster(gpus=gpus), "image")
    (group,) = job["spec"]["rayClusterSpec"]["workerGroupSpecs"]
    limits = group["template"]["spec"]["containers"][0]["resources"]["limits"]
    assert (group["replicas"], limits.get("nvidia.com/gpu", 0)) == expected


@pytest.mark.parametrize(
    "key", [f"{RUN}; id", f"{RUN}/detectors/$(id)", f"{RUN}/detectors/a b", f"{RUN}\nx", "runs/.."]
)
def test_no_input_reaches_a_jobs_command(key):
    with pytest.raises(ValidationError):
        Order(work="train", key=key)


def test_compile_puts_the_image_and_the_volume_into_every_step(tmp_path):
    files = aerodet_json("compile", "--image", "team/own:2", "--data-claim", "photos", "--out", tmp_path)
    assert len(files) == len(NAMES)
    for text in (file.read_text() for file in tmp_path.iterdir()):
        pipeline, platforms = yaml.load_all(text, yaml.CSafeLoader)
        assert "aerodet:0.1.0" not in text
        assert {each["container"]["image"] for each in pipeline["deploymentSpec"]["executors"].values()} == {
            "team/own:2"
        }
        steps = platforms["platforms"]["kubernetes"]["deploymentSpec"]["executors"].values()
        assert [step["pvcMount"][0]["constant"] for step in steps] == ["photos"] * len(
            pipeline["deploymentSpec"]["executors"]
        )
    assert "not an image" in aerodet("compile", "--image", "a b", status=2).stderr


@pytest.mark.parametrize("name", NAMES)
def test_a_drop_down_offers_its_default(name):
    choices = [each for each in inputs(name).values() if each.choices]
    assert choices and all(each.default in each.choices for each in choices)
