"""What a user says of the data: where it lies, and how to read it."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from aerodet.config.documents import validated
from aerodet.config.schema import Section
from aerodet.errors import UserError

Format = Literal["visdrone", "uavdt", "dota", "coco", "yolo", "voc"]
DEMO = "demo"


class Source(Section):
    path: str = Field(min_length=1)
    format: Format | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_a_path(cls, given: Any) -> Any:
        return {"path": str(given)} if isinstance(given, str | Path) else given

    @field_validator("path", mode="before")
    @classmethod
    def _as_text(cls, path: Any) -> Any:
        return str(path) if isinstance(path, Path) else path

    @property
    def remote(self) -> bool:
        return self.path.startswith("s3://")


class DataSpec(Section):
    sources: list[Source] = Field(min_length=1)
    classes: dict[str, str | None] = Field(default_factory=dict)
    """New names for classes. Those with the same new name merge, and None drops one."""
    group_by: str | None = None
    """A pattern for images' names. Where val has to be made, images with the same match stay together."""

    @field_validator("group_by")
    @classmethod
    def _is_a_pattern(cls, pattern: str | None) -> str | None:
        try:
            re.compile(pattern or "")
        except re.error as error:
            raise ValueError(f"{pattern!r} is not a regular expression ({error})") from None
        return pattern

    @classmethod
    def of(cls, data: "Data", what: str = "The data") -> Self:
        if isinstance(data, cls):
            return data
        if isinstance(data, str | Path):
            data = [data]
        return validated(cls, data if isinstance(data, Mapping) else {"sources": data}, what)

    @property
    def name(self) -> str:
        """The default name in the registry."""
        stems = (re.sub(r"(?i)\.(zip|tgz|tar(\.\w+)?|ya?ml|json)$", "", _telling(each.path)) for each in self.sources)
        return re.sub(r"[^\w.-]+", "-", "-".join(stems)).strip(".-")[:100] or "data"

    def __str__(self) -> str:
        return " + ".join(source.path for source in self.sources)


Data = str | Path | Sequence[str | Path] | Mapping[str, Any] | DataSpec
"""One source, several, or the keys of a `DataSpec`."""


def _telling(path: str) -> str:
    """The last part of a path, unless every data set has one that is called so."""
    common = re.compile(r"(?i)data(set)?\.ya?ml|annotations|.*\.json")
    return next((part for part in reversed(Path(path).parts) if not common.fullmatch(part)), "")


def parse_classes(assignments: Sequence[str]) -> dict[str, str | None]:
    """From `old=new` texts, where an empty new name drops the class."""
    classes = {}
    for assignment in assignments:
        old, equals, new = assignment.rpartition("=")
        if not equals:
            raise UserError(f"{assignment!r} needs the form old=new, or old= to drop the class.")
        classes[old.strip()] = new.strip() or None
    return classes
