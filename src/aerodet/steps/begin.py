"""Opens a run, once everything that can be checked quickly has been."""

from aerodet.config.data import Data
from aerodet.config.detectors import flatten
from aerodet.config.experiments import Study
from aerodet.config.request import Assessment, Request
from aerodet.config.schema import DetectorConfig, PlainBackbone
from aerodet.data.source import recognisable
from aerodet.errors import UserError
from aerodet.inference.folder import ModelFolder
from aerodet.platform.launch.order import chosen_launcher
from aerodet.platform.registry import label_of
from aerodet.platform.run import Run
from aerodet.platform.workspace import Workspace
from aerodet.steps.scoring import check_choices

DESIGN_KEYS = ("width", "backbone.", "neck.", "head.kind", "head.implicit")


def begin(request: Request) -> Run:
    if isinstance(request, Study):
        check_choices(None, request.protocol)
    workspace = _ready_workspace()
    detectors = [_with_checked_start(config, workspace) for config in request.detectors]
    return Run.create(workspace, request.model_copy(update={"detectors": detectors}))


def begin_assessment(data: Data, model: str, split: str | None, protocol: str | None) -> Run:
    check_choices(split, protocol)
    spec, workspace = recognisable(data), _ready_workspace()
    version = label_of(workspace.registry.find(model))
    return Run.create(workspace, Assessment(data=spec, model=version, split=split, protocol=protocol))


def _ready_workspace() -> Workspace:
    workspace, launcher = Workspace(), chosen_launcher()
    workspace.store.probe()
    if launcher != "here" and not workspace.has_servers:
        raise UserError("A cluster needs servers that it shares with you; set AERODET_STORE and MLFLOW_TRACKING_URI.")
    if launcher == "jobs":
        from aerodet.platform.launch.jobs_api import connect

        connect()
    return workspace


def _with_checked_start(config: DetectorConfig, workspace: Workspace) -> DetectorConfig:
    """Check the weights that the training starts from, and name them by version, since an alias can move."""
    if config.train.init is None:
        if isinstance(config.backbone, PlainBackbone) and config.backbone.timm:
            from aerodet.nn.scout import plain_backbone

            plain_backbone(config.backbone, config.width).load_pretrained()
        return config

    if start := ModelFolder.at(config.train.init):
        reference = str(start.path)
    else:
        version = workspace.registry.find(config.train.init)
        start, reference = workspace.registry.open(version), label_of(version)
    theirs = flatten(start.plan.detector)
    for key, value in flatten(config).items():
        if key.startswith(DESIGN_KEYS) and theirs.get(key) != value:
            raise UserError(
                f"{config.name} cannot start from {config.train.init}, a {start.plan.detector.name} whose {key} is "
                f"{theirs.get(key)}, not {value}."
            )
    return config.model_copy(update={"train": config.train.model_copy(update={"init": reference})})
