"""What a user asks of a sweep or a study, and what becomes of each trial."""

from collections.abc import Mapping
from typing import Any, Literal, Self, get_args

from pydantic import BaseModel, Field, NonNegativeFloat, PositiveInt

from aerodet.assets import STUDIES
from aerodet.config.data import Data, DataSpec
from aerodet.config.detectors import load_detector, with_settings
from aerodet.config.documents import read_named, validated
from aerodet.config.request import DEFAULT_MINUTES, Request, checked_budget
from aerodet.config.schema import Budget, DetectorConfig, Recipe, Section
from aerodet.config.space import MOST_TRIALS, Method, Params, Space
from aerodet.errors import UserError

TRIAL_MINUTES = 2


class Sweep(Request):
    """Its one detector has the default settings. The budget is that of a trial that runs to its end."""

    space: Space
    trials: int = Field(ge=1, le=MOST_TRIALS)
    prune: bool
    gpus: NonNegativeFloat
    """For each worker. 0 stands for one if there are any."""
    final: Budget | None
    """None keeps the best trial's own weights."""

    @classmethod
    def of(
        cls,
        space: str | Mapping[str, Any],
        data: Data,
        *,
        detector: str | None = None,
        trials: int | None = None,
        search: str | None = None,
        prune: bool = True,
        gpus: float | None = None,
        final_epochs: int | None = None,
        final_minutes: float | None = None,
        **options: Any,
    ) -> Self:
        """`options` are those of a run."""
        chosen = Space.read(space)
        if search not in (None, *get_args(Method)):
            raise UserError(f"There is no search {search!r}; choose optuna, random or grid.")
        chosen = chosen.model_copy(update={"search": search or chosen.search})
        request = Request.checked(data, detectors=[detector or chosen.detector], **options)
        chosen.check(base := request.detectors[0])
        if chosen.search == "grid" or all(isinstance(values, list) for values in chosen.parameters.values()):
            default = chosen.defaults(base)
            whole = 1 + sum(params != default for params in chosen.grid(base))
            trials = min(whole, (whole if chosen.search == "grid" else chosen.trials) if trials is None else trials)
        final = checked_budget(final_epochs, final_minutes)
        if request.budget is None and request.recipe == "fast":
            request = request.model_copy(update={"budget": Budget(minutes=TRIAL_MINUTES)})
            final = final or Budget(minutes=DEFAULT_MINUTES)
        own = {"space": chosen, "trials": chosen.trials if trials is None else trials, "prune": prune, "final": final}
        return validated(cls, dict(request) | own | {"gpus": _share_of_gpu(gpus, request)}, "The sweep")

    def config_of(self, trial: "Trial") -> DetectorConfig:
        return with_settings(self.detectors[0], trial.params if trial.number else {})

    def params(self) -> dict[str, object]:
        searched = {"space": ",".join(self.space.parameters), "search": self.space.search, "trials": self.trials}
        return super().params() | searched


class Row(Section):
    name: str
    detector: str | None = None
    settings: dict[str, Any] = Field(default_factory=dict)
    split: Literal["val", "test"] = "val"
    published: float | None = Field(None, ge=0, le=100)
    """mAP50 in percent, as papers print it."""
    note: str = ""


class Table(Section):
    """A study's file."""

    title: str
    paper: str = ""
    published_on: str = ""
    detector: str
    recipe: Recipe = "fast"
    protocol: str = "coco500"
    settings: dict[str, Any] = Field(default_factory=dict)
    rows: list[Row] = Field(min_length=1)


class Study(Request):
    """It has a detector for each row of its table."""

    table: Table
    seeds: PositiveInt
    protocol: str
    gpus: NonNegativeFloat
    overrides: list[str]
    """Where the user departs from the table."""

    @classmethod
    def of(
        cls,
        study: str | Mapping[str, Any],
        data: Data,
        *,
        seeds: int = 3,
        recipe: str | None = None,
        protocol: str | None = None,
        gpus: float | None = None,
        settings: Mapping[str, Any] | None = None,
        **options: Any,
    ) -> Self:
        """`options` are those of a run."""
        table, settings = read_named(Table, study, STUDIES, "study"), dict(settings or {})
        request = Request.checked(data, detectors=[table.detector], recipe=recipe or table.recipe, **options)
        if varied := [key for key in settings if any(key in row.settings for row in table.rows)]:
            raise UserError(f"The study varies {varied[0]} itself, so it cannot be set.")
        configs = [
            load_detector(row.detector or table.detector, table.settings | settings | row.settings, request.recipe)
            for row in table.rows
        ]
        if seeds * len(configs) > MOST_TRIALS:
            raise UserError(f"A study can have up to {MOST_TRIALS:,} trials, not {seeds * len(configs):,}.")

        overrides = [f"{key}={value}" for key, value in settings.items() if table.settings.get(key) != value]
        pinned = {"recipe": (request.recipe, table.recipe), "protocol": (protocol or table.protocol, table.protocol)}
        overrides += [f"{name} {own} instead of {theirs}" for name, (own, theirs) in pinned.items() if own != theirs]
        published = configs[0].paper and table.recipe == "paper" and Budget(epochs=configs[0].paper.epochs)
        if published and (budget := request.budget_of(configs[0])) != published:
            overrides.append(f"{budget} instead of {published}")
        own = {"detectors": configs, "table": table, "seeds": seeds, "protocol": protocol or table.protocol}
        own |= {"name": f"{DataSpec.of(data).name}: {table.title}", "overrides": overrides}
        return validated(cls, dict(request) | own | {"gpus": _share_of_gpu(gpus, request)}, "The study")

    @property
    def trials(self) -> int:
        return self.seeds * len(self.detectors)

    def row_of(self, trial: int) -> int:
        """Every row is trained once before any is trained again."""
        return trial % len(self.detectors)

    def seed_of(self, trial: int) -> int:
        return self.detectors[self.row_of(trial)].train.seed + trial // len(self.detectors)

    def config_of(self, trial: "Trial") -> DetectorConfig:
        return with_settings(self.detectors[self.row_of(trial.number)], {"train.seed": self.seed_of(trial.number)})

    def params(self) -> dict[str, object]:
        detectors = ",".join(dict.fromkeys(config.name for config in self.detectors))
        return super().params() | {"detectors": detectors, "seeds": self.seeds, "protocol": self.protocol}


class Trial(BaseModel):
    number: int
    """A sweep's trial 0 has the default settings."""
    params: Params
    state: Literal["running", "finished", "pruned", "failed"] = "running"
    ap: float | None = None
    ap50: float | None = None
    """Both on the whole split, so only a finished trial has them."""
    curve: dict[float, float] = {}
    """AP on the watched images, by the share of the budget."""
    rungs: list[float] = []
    """The points of the curve at which trials are compared."""
    seconds: float = 0.0
    """Of training and scoring."""
    error: str | None = None

    @property
    def rank(self) -> tuple[int, float]:
        """Lower is better. One that came further is better than any that was stopped earlier."""
        if self.ap is not None:
            return -1000, -self.ap
        return (-len(self.rungs), -self.rungs[-1]) if self.rungs and self.state != "failed" else (0, 0)


def _share_of_gpu(gpus: float | None, request: Request) -> float:
    if gpus is not None and not 0 < gpus <= 1:
        raise UserError(f"A worker takes a GPU or a share of one, so above 0 and up to 1, not {gpus:g}.")
    if gpus is not None and gpus < 1 < request.workers:
        raise UserError("The workers of one trial cannot share a GPU; give trials one worker, or whole GPUs.")
    return gpus or 0.0
