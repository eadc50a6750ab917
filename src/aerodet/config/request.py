"""What a user asks of a run, checked before any work starts."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, Self, get_args

from pydantic import NonNegativeInt

from aerodet.config.data import Data, DataSpec
from aerodet.config.detectors import load_detectors
from aerodet.config.documents import validated
from aerodet.config.schema import Budget, DetectorConfig, Recipe, Section
from aerodet.errors import UserError

DEFAULT_DETECTORS = "scout-n,mfp-yolo,mfefnet"
DEFAULT_MINUTES = 10
MODEL_NAME = re.compile(r"\w[\w.-]{0,99}")


def checked_budget(epochs: int | None, minutes: float | None) -> Budget | None:
    if epochs is not None and minutes is not None:
        raise UserError("Give the budget in epochs or in minutes, not both.")
    if epochs is None and minutes is None:
        return None
    return validated(Budget, {"epochs": epochs, "minutes": minutes}, "The budget")


class Request(Section):
    """It holds the detectors' whole configs, so a resumed run does not depend on files that may have changed."""

    data: DataSpec
    name: str
    detectors: list[DetectorConfig]
    recipe: Recipe
    budget: Budget | None
    """None leaves it to the recipe."""
    workers: NonNegativeInt
    """0 stands for one on each GPU, or one in all where there is no GPU."""

    @classmethod
    def checked(
        cls,
        data: Data,
        *,
        detectors: str | Sequence[str] = DEFAULT_DETECTORS,
        epochs: int | None = None,
        minutes: float | None = None,
        workers: int | None = None,
        recipe: str = "fast",
        settings: Mapping[str, Any] | None = None,
        name: str | None = None,
    ) -> Self:
        if recipe not in get_args(Recipe):
            raise UserError(f"There is no recipe {recipe!r}; choose fast or paper.")
        if workers is not None and workers < 1:
            raise UserError(f"A run needs at least 1 worker, not {workers}.")
        budget = checked_budget(epochs, minutes)
        spec = DataSpec.of(data)
        name = spec.name if name is None else name
        if not MODEL_NAME.fullmatch(name):
            raise UserError(f"The name {name!r} should be up to 100 letters, digits, dots, dashes and underscores.")
        if isinstance(detectors, str):
            detectors = [part.strip() for part in detectors.split(",") if part.strip()]
        configs = load_detectors(detectors, settings, "paper" if recipe == "paper" else "fast")
        fields = {"data": spec, "name": name, "detectors": configs, "recipe": recipe, "budget": budget}
        return validated(cls, fields | {"workers": workers or 0}, "The request")

    def params(self) -> dict[str, object]:
        """What MLflow shows of it."""
        detectors = ",".join(config.name for config in self.detectors)
        asked = {"data": self.data, "name": self.name, "recipe": self.recipe}
        return asked | {"detectors": detectors, "budget": self.budget or "default"}

    def detector(self, name: str) -> DetectorConfig:
        return next(config for config in self.detectors if config.name == name)

    def budget_of(self, config: DetectorConfig) -> Budget:
        if self.budget:
            return self.budget
        if self.recipe == "paper" and config.paper:
            return Budget(epochs=config.paper.epochs)
        return Budget(minutes=DEFAULT_MINUTES)


class Assessment(Section):
    """What a user asks of the evaluate pipeline."""

    data: DataSpec
    model: str
    """As `name/3`, since an alias can move."""
    split: str | None
    protocol: str | None

    @property
    def name(self) -> str:
        return f"{self.model} on {self.data.name}"

    def params(self) -> dict[str, object]:
        return {"data": self.data, "model": self.model}
