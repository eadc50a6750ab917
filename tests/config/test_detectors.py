import pytest
import yaml

from aerodet.assets import MODELS
from aerodet.config.detectors import as_written, load_detector, load_detectors, parse_settings
from aerodet.config.request import Request
from aerodet.errors import UserError


def test_a_setting_for_one_detector_wins_over_a_shared_one():
    settings = parse_settings(["mfp-yolo:loss.box=0.07", "loss.box=0.03", "mfp-yolo:loss.gamma=0.7", "train.lr=1e-3"])
    mfefnet, mfp = load_detectors(["mfefnet", "mfp-yolo"], settings)
    assert (mfefnet.loss.box, mfp.loss.box, mfp.loss.gamma, mfp.train.lr) == (0.03, 0.07, 0.7, 0.001)


def test_a_recipe_leaves_the_network_and_the_loss_alone():
    fast, paper = load_detector("mfefnet"), load_detector("mfefnet", {"train.batch": 4}, "paper")
    assert all(getattr(fast, part) == getattr(paper, part) for part in ("backbone", "neck", "head", "loss"))
    assert (paper.image_size, paper.train.optimizer, paper.train.batch) == (640, "sgd", 4)


def test_only_the_paper_recipe_takes_the_published_nms(tmp_path):
    (own := tmp_path / "own.yaml").write_text(yaml.safe_dump(as_written(load_detector("mfefnet", {"vote": True}))))
    configs = [load_detector("mfefnet"), *(load_detector(each, {}, "paper") for each in ("mfefnet", str(own)))]
    assert [(each.nms_iou, each.vote) for each in configs] == [(0.5, True), (0.65, False), (0.65, True)]


@pytest.mark.parametrize(
    ("detector", "setting", "message"),
    [
        ("mfefnt", "width=1", "the nearest is mfefnet"),
        ("mfefnet", "loss.bx=1", "the nearest is loss.box"),
        ("mfefnet", "loss.gamma=0.7", "no effect on mfefnet, whose loss.iou is mpdiou"),
        ("mfp-yolo", "backbone.siem_after=2", "has no setting backbone.siem_after"),
        ("mfefnet", "backbone.siem_after=5", "backbone.siem_after should be less than or equal to 4, not 5"),
        ("mfefnet", "loss.iou=best", "loss.iou should be 'ciou'"),
        ("mfefnet", "image_size=650", "multiple of 32"),
        ("mfefnet", "loss.box=.nan", "finite"),
        ("mfefnet", "train.batch=0", "greater than 0"),
        ("mfefnet", "train.batch=yes", "not True"),
        ("mfefnet", "train.scale=[2,1]", "smallest, largest"),
        ("mfefnet", "train.translate=0.3", "no effect"),
        ("mfefnet", "neck.kind=mirb", "takes neck.kind"),
        ("mfefnet", "mfp-yolo:width=1", "but the detectors are mfefnet"),
        ("mfefnet", "width", "key=value"),
        ("mfefnet", "width=[", "not valid YAML"),
    ],
)
def test_a_mistake_is_named(detector, setting, message):
    with pytest.raises(UserError, match=message):
        load_detector(detector, parse_settings([setting]))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_users_file_reads_as_editors_save_it(tmp_path, encoding):
    (path := tmp_path / "mine.yml").write_text((MODELS / "mfp-yolo.yaml").read_text(), encoding, newline="\r\n")
    assert load_detector(str(path)) == load_detector("mfp-yolo")


@pytest.mark.parametrize(
    ("addition", "message"), [("widht: 2", "widht is not one of its keys"), ("width: 2", "width is given twice")]
)
def test_a_mistake_in_a_file_is_named(tmp_path, addition, message):
    (path := tmp_path / "mine.yaml").write_text((MODELS / "scout-n.yaml").read_text() + addition)
    with pytest.raises(UserError, match=message):
        load_detector(str(path))


def test_a_stored_request_still_knows_what_the_recipe_may_choose():
    request = Request.checked("/data/My Fields", detectors="scout-n", settings={"train.lr": 0.02})
    restored = Request.model_validate_json(request.model_dump_json(exclude_unset=True))
    assert restored.name == "My-Fields"
    assert restored.detectors[0].train.model_fields_set == {"lr"}


@pytest.mark.parametrize(
    "options",
    [
        {"epochs": 0},
        {"minutes": -1},
        {"epochs": 1, "minutes": 1},
        {"workers": 0},
        {"name": "a' OR '1"},
        {"recipe": "x"},
    ],
)
def test_a_bad_request_is_refused(options):
    with pytest.raises(UserError):
        Request.checked("demo", **options)
