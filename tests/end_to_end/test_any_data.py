"""Other formats through the whole pipeline, the report, and the evaluate pipeline."""

import shutil
from dataclasses import replace
from html.parser import HTMLParser
from pathlib import Path

import pytest
from mlflow.models import Model

import aerodet as api
from aerodet.platform.workspace import Workspace
from tests.helpers import aerodet_json, subset
from tests.writers import write_coco, write_voc

CLASSES = ["<script>alert(1)</script>", "a/b", "a?b", "{{ 7 * 7 }} é"]


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.sources, self.text = set(), [], ""
        self.feed(Path(path).read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.sources += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


@pytest.fixture(scope="module")
def data(demo):
    test = [replace(sample, split="test") for sample in demo.split("val")[-3:]]
    samples = subset(demo, slice(30), slice(8)).samples + test
    return replace(demo, classes=CLASSES, samples=[replace(s, name=f"<b>{s.name}") for s in samples])


@pytest.fixture(scope="module")
def result(data, using, tmp_path_factory):
    root = write_coco(tmp_path_factory.mktemp("data") / "odd", data)
    with using({}):
        packed = shutil.make_archive(str(root), "zip", root)
        yield api.run(packed, detectors="scout-n", epochs=5, settings={"width": 0.25})


def test_the_report_is_whole_and_keeps_names_as_text(result):
    page = Page(result.report)
    assert not page.tags & {"script", "link", "iframe"}
    assert page.sources and all(source.startswith("data:image/jpeg") for source in page.sources)
    for text in [*CLASSES, "<b>generated-val", "Confusion matrix", "Grad-CAM", "test, coco500"]:
        assert text in page.text
    artifacts = Workspace().tracker.client.list_artifacts(result.run_id)
    assert {"report.html", "data.jpg"} <= {artifact.path for artifact in artifacts}


def test_metrics_the_test_split_and_the_default_confidence(result):
    version = Workspace().registry.find("odd")
    metrics = Workspace().tracker.client.get_run(version.run_id).data.metrics
    assert sum(name.startswith("coco500/ap_by_class/") for name in metrics) == len(CLASSES)
    assert metrics["coco500/ap"] == result.champion.ap != metrics["test/coco500/ap"]
    assert api.load("odd").confidence == float(version.tags["confidence"]) != 0.25
    (parameter,) = Model.load(Workspace().open_model("odd").path.parents[1]).signature.params
    assert parameter.default == float(version.tags["confidence"])


def test_the_evaluate_pipeline_matches_classes_by_name(result, data, tmp_path):
    root = write_voc(tmp_path / "other", data)  # whose classes come in another order
    recorded = aerodet_json("eval", "--data", root, "--model", "odd", "--record")
    assert recorded["ap"] == pytest.approx(result.champion.ap) and recorded["ap"] > 0.1
    assert "odd/1 on other" in Page(recorded["report"]).text
    assert Workspace().tracker.client.get_run(recorded["run_id"]).data.metrics["coco500/ap"] == recorded["ap"]
    assert [(run.pipeline, run.state) for run in api.runs()] == [("evaluate", "finished"), ("train", "finished")]
    assert api.resume(recorded["run_id"]).ap == recorded["ap"]

    direct = api.evaluate(root, model="odd", split="test", report=tmp_path / "test.html")
    assert "3 images of test" in " ".join(Page(direct.report).text.split())


@pytest.mark.long
@pytest.mark.parametrize(("folder", "protocol"), [("dota", "dota"), ("hit-uav/normal_json", "coco")])
def test_real_data_with_default_settings(real_data, home, folder, protocol):
    result = api.run(real_data / folder, detectors="scout-n", epochs=2)
    assert (
        f"{protocol}/ap"
        in Workspace().tracker.client.get_run(Workspace().registry.find(result.name).run_id).data.metrics
    )
    assert "Side by side" in Page(result.report).text
