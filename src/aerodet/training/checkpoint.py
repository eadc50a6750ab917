"""The whole state of a training in one safetensors file, so that loading it runs no code."""

import json
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
from torch import Tensor

from aerodet.errors import DamagedError, check_format

FORMAT_VERSION = 1


def write_checkpoint(path: Path, parts: Mapping[str, Mapping[str, Tensor]], facts: Mapping[str, Any]) -> None:
    tensors = {f"{part}/{name}": tensor.cpu().contiguous() for part in parts for name, tensor in parts[part].items()}
    metadata = {"format_version": str(FORMAT_VERSION), "facts": json.dumps(facts)}
    metadata["crc32"] = _checksum(tensors, metadata["facts"])
    safetensors.torch.save_file(tensors, path, metadata)


def read_checkpoint(path: Path) -> tuple[dict[str, dict[str, Tensor]], dict[str, Any]]:
    try:
        with safetensors.safe_open(path, "pt") as file:
            metadata = file.metadata()
            check_format(f"The checkpoint {path.name}", int(metadata["format_version"]), FORMAT_VERSION)
            tensors = {key: file.get_tensor(key) for key in file.keys()}  # noqa: SIM118 (the file is not a dict)
        if metadata["crc32"] != _checksum(tensors, metadata["facts"]):
            raise ValueError("its checksum differs")
    except (safetensors.SafetensorError, ValueError, KeyError) as error:
        raise DamagedError(f"The checkpoint {path.name} is damaged ({error}).") from None
    parts: dict[str, dict[str, Tensor]] = {}
    for key, tensor in tensors.items():
        part, name = key.split("/", 1)
        parts.setdefault(part, {})[name] = tensor
    return parts, json.loads(metadata["facts"])


def _checksum(tensors: Mapping[str, Tensor], facts: str) -> str:
    checksum = zlib.crc32(facts.encode())
    for key in sorted(tensors):
        checksum = zlib.crc32(tensors[key].numpy().data, zlib.crc32(key.encode(), checksum))
    return f"{checksum:08x}"
