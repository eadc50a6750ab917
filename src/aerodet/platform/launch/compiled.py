"""The compiled pipelines that the package carries."""

import re
from typing import Any, NamedTuple

import yaml

from aerodet.assets import PIPELINES
from aerodet.errors import UserError

NAMES = ("train", "sweep", "study", "evaluate")
_IMAGE = re.compile(r"[a-z0-9][\w.:/@-]{0,510}")
_CLAIM = re.compile(r"[a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?")


class Input(NamedTuple):
    default: Any
    description: str
    choices: list[str]


def documents(name: str) -> tuple[dict[str, Any], dict[str, Any]]:
    """The pipeline, and its settings for Kubernetes."""
    pipeline, platforms = yaml.load_all((PIPELINES / f"{name}.yaml").read_bytes(), yaml.CSafeLoader)
    return pipeline, platforms


def inputs(name: str) -> dict[str, Input]:
    types = {"NUMBER_INTEGER": int, "NUMBER_DOUBLE": float, "BOOLEAN": bool, "STRING": str}
    return {
        key: Input(types[each["parameterType"]](each["defaultValue"]), each["description"], each.get("literals", []))
        for key, each in documents(name)[0]["root"]["inputDefinitions"]["parameters"].items()
    }


def for_cluster(name: str, image: str, data_claim: str | None = None) -> str:
    """The YAML with a team's own image and, at /data, its volume."""
    from aerodet.platform.launch.manifest import DATA_MOUNT

    if not _IMAGE.fullmatch(image):
        raise UserError(f"{image!r} is not an image reference, such as team/aerodet:0.1.0.")
    if data_claim and not _CLAIM.fullmatch(data_claim):
        raise UserError(f"{data_claim!r} is not the name of a PersistentVolumeClaim.")
    pipeline, platforms = documents(name)
    for key, executor in pipeline["deploymentSpec"]["executors"].items():
        container = executor["container"]
        container["image"] = image
        own = {"AERODET_IMAGE": image} | ({"AERODET_DATA_CLAIM": data_claim} if data_claim else {})
        kept = [variable for variable in container["env"] if variable["name"] not in own]
        container["env"] = kept + [{"name": variable, "value": value} for variable, value in own.items()]
        if data_claim:
            mount = {"constant": data_claim, "pvcNameParameter": {"runtimeValue": {"constant": data_claim}}}
            settings = platforms["platforms"]["kubernetes"]["deploymentSpec"]["executors"][key]
            settings["pvcMount"] = [mount | {"mountPath": DATA_MOUNT}]
    return yaml.safe_dump_all([pipeline, platforms])
