"""Parses the YAML that users write, and says what is wrong with it."""

from typing import Any

import yaml
from pydantic import ValidationError

from aerodet.errors import UserError


def explain(error: ValidationError) -> str:
    """Pydantic's first complaint, as a clause that names the dotted key."""
    first = error.errors()[0]
    path = [str(part) for part in first["loc"]]
    if path[:1] in (["backbone"], ["head"]) and len(path) > 2:
        del path[1]  # the section's kind, which pydantic reports as if it were a key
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
