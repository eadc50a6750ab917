"""Parses the YAML that users write, and says what is wrong with it."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml
from pydantic import BaseModel, ValidationError

from aerodet.assets import names_in
from aerodet.errors import UserError, nearest


def read_named[Document: BaseModel](
    kind: type[Document], given: str | Path | Mapping[str, Any], shipped: Path, noun: str
) -> Document:
    """From the name of a file in the folder `shipped`, from the path of a user's own, or from its text or keys."""
    if isinstance(given, str) and (given.startswith("{") or "\n" in given):
        given = parse_yaml(given, f"The {noun}")
    if not isinstance(given, str | Path):
        return validated(kind, given, f"The {noun}")
    names = names_in(shipped)
    path = shipped / f"{given}.yaml" if given in names else Path(given).expanduser()
    if not os.path.isfile(path):  # noqa: PTH113 (Path would raise for a name that is too long)
        raise UserError(
            f"There is no {noun} or {noun} file {str(given)!r}; choose from {', '.join(names)}; "
            f"the nearest is {nearest(str(given).lower(), names)}."
        )
    return validated(kind, parse_yaml(path.read_bytes(), str(path)), f"The {noun} file {path}")


def validated[Document: BaseModel](kind: type[Document], document: Any, what: str) -> Document:
    if not isinstance(document, Mapping):
        raise UserError(f"{what} should hold keys such as {', '.join(list(kind.model_fields)[:4])}.")
    try:
        return kind.model_validate(document)
    except ValidationError as error:
        raise UserError(f"{what} cannot be used: {explain(error)}.") from None


def explain(error: ValidationError) -> str:
    """Pydantic's first complaint, as a clause that names the dotted key."""
    first = error.errors()[0]
    path = [str(part) for part in first["loc"]]
    if path[:1] in (["backbone"], ["head"]) and len(path) > 2:
        del path[1]  # the section's kind, which pydantic reports as if it were a key
    if path[:1] == ["parameters"] and len(path) > 2:
        del path[2]  # likewise whether it is a range or a list
    key = ".".join(path)
    if first["type"] == "extra_forbidden":
        return f"{key} is not one of its keys"
    message = (
        first["msg"].removeprefix("Value error, ").replace("Input should", "should").replace("String should", "should")
    )
    if first["type"] in ("value_error", "missing", "union_tag_invalid"):
        return f"{key}: {message}" if key else message
    return f"{key} {message}, not {first['input']!r}"


class _Loader(yaml.SafeLoader):
    """YAML forbids a repeated key, but PyYAML would keep the last in silence."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        keys = [key.value for key, _ in node.value]
        for key, _ in node.value:
            if keys.count(key.value) > 1:
                raise yaml.MarkedYAMLError(problem=f"{key.value} is given twice", problem_mark=key.start_mark)
        return super().construct_mapping(node, deep)


def parse_yaml(text: str | bytes, what: str) -> Any:
    try:
        return yaml.load(text, _Loader)
    except yaml.YAMLError as error:
        raise UserError(f"{what} is not valid YAML: {' '.join(str(error).split())}") from None
