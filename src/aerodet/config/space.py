"""A search space: the keys that a sweep varies, and the values that each may take."""

import json
import math
from collections.abc import Iterator, Mapping
from itertools import product
from typing import Annotated, Any, Literal, Self

from pydantic import Discriminator, Field, PositiveInt, Tag, model_validator

from aerodet.assets import SPACES
from aerodet.config.detectors import DEPENDS_ON, flatten, with_settings
from aerodet.config.documents import read_named
from aerodet.config.schema import DetectorConfig, Section
from aerodet.errors import UserError

Method = Literal["optuna", "random", "grid"]
Params = dict[str, Any]

MOST_TRIALS = 1000


class Range(Section):
    low: float
    high: float
    log: bool = False
    points: int = Field(3, ge=2, le=MOST_TRIALS)
    """In a grid."""

    @model_validator(mode="after")
    def _is_a_range(self) -> Self:
        if self.low >= self.high:
            raise ValueError("low must be below high")
        if self.log and self.low <= 0:
            raise ValueError("a log range must start above 0")
        return self

    def at(self, share: float) -> float:
        value = self.low * (self.high / self.low) ** share if self.log else self.low + share * (self.high - self.low)
        return min(max(float(f"{value:.3g}"), self.low), self.high)

    def share(self, value: float) -> float:
        if not self.log:
            return (value - self.low) / (self.high - self.low)
        return math.log(value / self.low) / math.log(self.high / self.low) if value > 0 else -math.inf


Values = Annotated[
    Annotated[Range, Tag("range")] | Annotated[list[Any], Field(min_length=1), Tag("list")],
    Discriminator(lambda given: "range" if isinstance(given, dict | Range) else "list"),
]


class Space(Section):
    detector: str
    search: Method = "optuna"
    trials: PositiveInt = 16
    """Unless the search is a grid, which is tried whole."""
    parameters: dict[str, Values] = Field(min_length=1)

    @classmethod
    def read(cls, space: "str | Mapping[str, Any]") -> Self:
        """From a shipped name, a file, or a file's keys."""
        return read_named(cls, space, SPACES, "space")

    @property
    def ordered(self) -> list[str]:
        """A key that depends on another comes after it."""
        return sorted(self.parameters, key=lambda key: key in DEPENDS_ON)

    def effective(self, params: Params, base: DetectorConfig) -> Params:
        """Without the keys that the others leave with no effect, as another box loss does γ."""
        values = flatten(base) | params
        idle = {key for key, (other, needed) in DEPENDS_ON.items() if values.get(other) not in needed}
        return {key: value for key, value in params.items() if key not in idle}

    def defaults(self, base: DetectorConfig) -> Params:
        values = json.loads(json.dumps(flatten(base)))  # with lists for tuples, as in a file
        return self.effective({key: values[key] for key in self.parameters}, base)

    def value_at(self, key: str, share: float, base: DetectorConfig) -> float:
        """A point of a range, rounded if the key takes whole numbers."""
        values = self.parameters[key]
        assert isinstance(values, Range)
        return round(values.at(share)) if type(flatten(base).get(key)) is int else values.at(share)

    def choices(self, key: str, base: DetectorConfig) -> list[Any]:
        values = self.parameters[key]
        if isinstance(values, list):
            return values
        return [self.value_at(key, point / (values.points - 1), base) for point in range(values.points)]

    def grid(self, base: DetectorConfig) -> Iterator[Params]:
        choices = [self.choices(key, base) for key in self.parameters]
        if math.prod(map(len, choices)) > 100 * MOST_TRIALS:
            raise UserError("The grid has too many points; search it with optuna or random.")
        seen = set()
        for values in product(*choices):
            params = self.effective(dict(zip(self.parameters, values, strict=True)), base)
            if repr(params) not in seen:
                seen.add(repr(params))
                yield params

    def check(self, base: DetectorConfig) -> None:
        """Every value must suit the detector, and every key must be able to have an effect."""
        for key in self.parameters:
            company = {}
            other, needed = DEPENDS_ON.get(key, ("", []))
            if other in self.parameters:
                offered = self.choices(other, base)
                company = {other: next((value for value in offered if value in needed), offered[0])}
            if isinstance(self.parameters[key], Range) and key in ("image_size", "train.crop"):
                raise UserError(f"{key} takes multiples of 32, so give it a list of values and not a range.")
            for value in self.choices(key, base):
                with_settings(base, company | {key: value})
