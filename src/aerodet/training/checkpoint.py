"""The whole state of a training in one safetensors file, so that loading it runs no code."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
from torch import Tensor

from aerodet.errors import AerodetError, check_format

FORMAT_VERSION = 1


def write_checkpoint(path: Path, parts: Mapping[str, Mapping[str, Tensor]], facts: Mapping[str, Any]) -> None:
    tensors = {f"{part}/{name}": tensor.contiguous() for part in parts for name, tensor in parts[part].items()}
    metadata = {"format_version": str(FORMAT_VERSION), "facts": json.dumps(facts)}
    safetensors.torch.save_file(tensors, path, metadata)


def read_checkpoint(path: Path) -> tuple[dict[str, dict[str, Tensor]], dict[str, Any]]:
    try:
        with safetensors.safe_open(path, "pt") as file:
            metadata = file.metadata()
            check_format(f"The checkpoint {path.name}", int(metadata["format_version"]), FORMAT_VERSION)
            parts: dict[str, dict[str, Tensor]] = {}
            for key in file.keys():  # noqa: SIM118 (the file is not a dict)
                part, name = key.split("/", 1)
                parts.setdefault(part, {})[name] = file.get_tensor(key)
    except safetensors.SafetensorError as error:
        raise AerodetError(f"The checkpoint {path.name} is damaged ({error}).") from None
    return parts, json.loads(metadata["facts"])
