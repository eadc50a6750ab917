"""A pipeline's form as the user has filled it in: its mistakes, and the command that does the same."""

import shlex
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from typing import Any

import yaml

from aerodet.config.data import DEMO
from aerodet.config.documents import parse_yaml
from aerodet.config.space import Range, Space
from aerodet.data.source import recognisable
from aerodet.errors import UserError
from aerodet.platform.launch import compiled
from aerodet.steps.forms import RESUME, request_of

COMMANDS = {"train": "run", "sweep": "tune", "study": "study"}

inputs_of = cache(compiled.inputs)


class Form:
    def __init__(self, pipeline: str, texts: Mapping[str, str]) -> None:
        """Whatever `texts` leaves out has its default."""
        self.pipeline = pipeline
        self.inputs = {key: each for key, each in inputs_of(pipeline).items() if key != RESUME}
        self.texts = {key: _text(each.default) for key, each in self.inputs.items()} | dict(texts)
        self.errors: dict[str, str] = {}
        self.values = {key: self._value(key, each) for key, each in self.inputs.items()}
        self.space = Space.read(self.values["space"]) if pipeline == "sweep" else None
        if self.space:
            self._edit(self.space)

    def check(self, data_is_here: bool) -> None:
        """Fields are added to the defaults one at a time, and a mistake belongs to the one that brought it."""
        if data_is_here:
            try:
                recognisable(self.values["data"])
            except UserError as error:
                self.errors["data"] = str(error)
        wanted = self.values | {"data": DEMO}
        with suppress(UserError):
            request_of(self.pipeline, wanted)
            return
        good = {key: each.default for key, each in self.inputs.items()}
        for key in sorted(
            wanted, key=lambda key: (key == "settings", key == "own_space", key not in ("space", "study"))
        ):
            try:
                request_of(self.pipeline, good | {key: wanted[key]})
                good[key] = wanted[key]
            except UserError as error:
                self.errors[key] = str(error)

    @property
    def command(self) -> list[str]:
        values, words = dict(self.values), ["aerodet", COMMANDS[self.pipeline]]
        for key in ("space", "study") & values.keys():
            shipped = values.pop(key)
            words.append(values.pop(f"own_{key}") or shipped)
        with suppress(ValueError):
            settings = [word for setting in shlex.split(values.pop("settings")) for word in ("--set", setting)]
            for key, value in values.items():
                if value is False:
                    words.append(f"--no-{key}")
                elif key == "data" or value != self.inputs[key].default:
                    words += [f"--{key.replace('_', '-')}", _text(value)]
            words += settings
        return words

    def _value(self, key: str, input: compiled.Input) -> Any:
        text, kind = self.texts[key], type(input.default)
        if kind is bool:
            return bool(text)
        if input.choices and text not in input.choices:
            self.errors[key] = f"Choose from {', '.join(input.choices)}."
        elif kind is str:
            return text
        elif text:
            with suppress(ValueError):
                if (number := kind(text)) > 0:
                    return number
            self.errors[key] = f"Give a {'whole ' * (kind is int)}number above 0, or leave it empty."
        return input.default

    def _edit(self, space: Space) -> None:
        """The fields `low:KEY`, `high:KEY` and `list:KEY` change the space, unless they were shown for another."""
        document = space.model_dump(mode="json", exclude_unset=True)
        edited = dict(document["parameters"])
        if self.texts.get("shown_space") != self.values["space"]:
            self.texts = {name: text for name, text in self.texts.items() if ":" not in name}
        try:
            for key, values in space.parameters.items():
                if isinstance(values, Range):
                    ends = {
                        end: self.texts.setdefault(f"{end}:{key}", f"{getattr(values, end):g}")
                        for end in ("low", "high")
                    }
                    edited[key] = edited[key] | {end: parse_yaml(text, key) for end, text in ends.items()}
                else:
                    text = self.texts.setdefault(f"list:{key}", ", ".join(map(str, values)))
                    edited[key] = parse_yaml(f"[{text}]", key)
        except UserError as error:
            self.errors["own_space"] = str(error)
        if edited != document["parameters"]:
            text = yaml.safe_dump(
                document | {"parameters": edited}, default_flow_style=True, sort_keys=False, width=9999
            )
            self.values["own_space"] = text.strip()


def _text(value: Any) -> str:
    return f"{value:g}" if isinstance(value, float) and value else str(value or "")
