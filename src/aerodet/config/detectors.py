"""Reads detector files and applies `key=value` settings to them."""

from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import BaseModel

from aerodet.assets import MODELS, names_in
from aerodet.config.documents import parse_yaml, read_named, validated
from aerodet.config.schema import DetectorConfig, Recipe, Training
from aerodet.errors import UserError, nearest

# Keys that matter only while another key has one of certain values.
DEPENDS_ON: dict[str, tuple[str, list[Any]]] = {
    "backbone.siem_softmax": ("backbone.siem_after", [1, 2, 3, 4]),
    "head.implicit": ("head.kind", ["coupled"]),
    "loss.gamma": ("loss.iou", ["focal_eiou"]),
    "train.focus": ("train.layout", ["crop"]),
    "train.nine_tiles": ("train.layout", ["mosaic"]),
    "train.translate": ("train.layout", ["mosaic"]),
}


def load_detector(detector: str, settings: Mapping[str, Any] | None = None, recipe: Recipe = "fast") -> DetectorConfig:
    """One detector, given by name or as a YAML file."""
    return load_detectors([detector], settings, recipe)[0]


def load_detectors(
    detectors: Sequence[str], settings: Mapping[str, Any] | None = None, recipe: Recipe = "fast"
) -> list[DetectorConfig]:
    """Apply the recipe and then the settings: `key` to every detector, and `name:key` to that one alone."""
    configs = [read_named(DetectorConfig, detector, MODELS, "detector") for detector in detectors]
    names = [config.name for config in configs]
    if not names:
        raise UserError(f"Name at least one detector: {', '.join(names_in(MODELS))}.")
    if repeated := [name for name in names if names.count(name) > 1]:
        raise UserError(f"Two detectors are called {repeated[0]}; each needs a name of its own.")

    scopes: dict[str, dict[str, Any]] = {scope: {} for scope in ["", *names]}
    for scoped_key, value in (settings or {}).items():
        scope, _, key = scoped_key.rpartition(":")
        if scope not in scopes:
            raise UserError(f"The setting {scoped_key} is for {scope}, but the detectors are {', '.join(names)}.")
        scopes[scope][key] = value
    return [with_settings(_with_recipe(config, recipe), scopes[""] | scopes[config.name]) for config in configs]


def parse_settings(assignments: Sequence[str]) -> dict[str, Any]:
    """Turn `key=value` texts, whose values are YAML, into a mapping."""
    settings = {}
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not equals or not value.strip():
            raise UserError(f"The setting {assignment!r} needs the form key=value, such as loss.box=0.07.")
        settings[key.strip()] = parse_yaml(value, f"The value of {key}")
    return settings


def flatten(section: BaseModel, prefix: str = "") -> dict[str, Any]:
    """Every dotted key of a config, with its value."""
    flat = {}
    for key, value in section:
        flat.update(flatten(value, f"{prefix}{key}.") if isinstance(value, BaseModel) else {prefix + key: value})
    return flat


def as_written(config: DetectorConfig) -> dict[str, Any]:
    """The keys that were given, without defaults, so that the recipe still knows what it may choose."""
    return config.model_dump(mode="json", exclude_unset=True)


def _with_recipe(config: DetectorConfig, recipe: Recipe) -> DetectorConfig:
    if recipe == "fast":
        return config
    if config.paper is None:
        raise UserError(f"{config.name} has no paper settings; use the fast recipe.")
    train = config.paper.train.model_dump(exclude_unset=True) | config.train.model_dump(exclude_unset=True)
    published = {"nms_iou": config.paper.nms_iou, "vote": False}
    update = published | config.model_dump(include=set(published), exclude_unset=True)
    update |= {"image_size": config.image_size or config.paper.image_size, "train": Training(**train)}
    return config.model_copy(update=update)


def with_settings(config: DetectorConfig, settings: Mapping[str, Any]) -> DetectorConfig:
    keys = [key for key in flatten(config) if key != "name" and not key.startswith("paper")]
    document = as_written(config)
    for key, value in settings.items():
        if key not in keys:
            raise UserError(f"{config.name} has no setting {key}; the nearest is {nearest(key, keys)}.")
        section, _, field = key.rpartition(".")
        (document.setdefault(section, {}) if section else document)[field] = value
    config = validated(DetectorConfig, document, f"A setting for {config.name}")

    values = flatten(config)
    for key in settings.keys() & DEPENDS_ON.keys():
        other, needed = DEPENDS_ON[key]
        if values[other] not in needed:
            raise UserError(
                f"{key} has no effect on {config.name}, whose {other} is {values[other]}; change {other}, "
                f"or write NAME:{key} to set it for one detector alone."
            )
    return config
