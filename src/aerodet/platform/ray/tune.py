"""Runs numbered trials on Ray Tune, and stops the unpromising ones early."""

import logging
import pickle
import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from ray import tune
from ray.tune.schedulers import ASHAScheduler
from ray.tune.search import Searcher

from aerodet.platform.ray.shape import Shape
from aerodet.platform.ray.train import Work, run_alone, run_on_team

type OnTeam = Callable[[Work], None]
type Advance = Callable[[int, int, OnTeam], float | None]
"""Trains a trial up to a rung, and returns its score there, or None if it cannot go on."""

# ASHA lets the best third pass each rung, so each rung is three times as far as the one before.
REDUCTION = 3
PRUNING_RUNGS = (1 / 6, 1 / 2, 1.0)
LEAST_SCORE = 0.001
"""Lower scores are noise, and count as equal."""
RETRIES = 1


def run_trials(
    count: int,
    shape: Shape,
    rungs: Sequence[float],
    prune: bool,
    begin: Callable[[int], None],
    advance: Advance,
    end: Callable[[int, str | None], None],
) -> None:
    """`advance` runs on the cluster. `begin` and `end`, which gets the error of a trial that died, run here."""

    def train(config: dict[str, int]) -> None:
        # A team lives for one rung, so none is left holding resources when the trial is stopped.
        on_team = partial(run_alone if shape.workers == 1 else run_on_team, shape=shape)
        for rung in range(len(rungs)):
            if (score := advance(config["number"], rung, on_team)) is None:
                return
            score *= score >= LEAST_SCORE
            tune.report({"score": score, "spent": round(rungs[rung] / rungs[0]), "last": rung == len(rungs) - 1})

    logging.getLogger("ray.tune.analysis").setLevel(logging.ERROR)  # it would miss the metrics that MLflow has
    # A trial that only directs a team must hold no core, or the team might never find its own.
    bundle = shape.resources if shape.workers == 1 else {"memory": 1e6}
    with tempfile.TemporaryDirectory() as scratch:  # what is worth keeping goes to the store
        tune.Tuner(
            tune.with_resources(train, tune.PlacementGroupFactory([bundle])),
            tune_config=tune.TuneConfig(
                search_alg=_Numbers(begin),
                scheduler=_Pruner(round(rungs[-1] / rungs[0])) if prune else None,
                num_samples=count,
                max_concurrent_trials=shape.teams,
                reuse_actors=True,
            ),
            run_config=tune.RunConfig(
                name="trials",
                storage_path=scratch,
                failure_config=tune.FailureConfig(max_failures=RETRIES),
                callbacks=[_Ends(end)],
                verbose=0,
            ),
        ).fit()


class _Unsaved:
    """Tune pickles its parts, for a resume that is not used here. These hold clients, which cannot be pickled."""

    def __getstate__(self) -> dict[str, Any]:
        return {}


class _Numbers(_Unsaved, Searcher):
    """Tune gets only a trial's number. Its settings are in the store, which also outlives a killed sweep."""

    def __init__(self, begin: Callable[[int], None]) -> None:
        super().__init__("score", "max")
        self.begin = begin
        self.next = 0

    def suggest(self, trial_id: str) -> dict[str, int]:
        self.begin(self.next)
        self.next += 1
        return {"number": self.next - 1}

    def on_trial_complete(self, trial_id: str, result: Any = None, error: bool = False) -> None:
        pass

    def save(self, checkpoint_path: str) -> None:
        with open(checkpoint_path, "wb"):  # noqa: PTH123 (Tune expects a file, and there is nothing to put in it)
            pass


class _Pruner(ASHAScheduler):
    """Trial 0 is the yardstick, so it always runs to the end."""

    def __init__(self, most: int) -> None:
        super().__init__("spent", "score", "max", max_t=most, grace_period=1, reduction_factor=REDUCTION)

    def on_trial_result(self, tune_controller: Any, trial: Any, result: dict[str, Any]) -> str:
        decision = super().on_trial_result(tune_controller, trial, result)
        return self.CONTINUE if trial.config["number"] == 0 or result.get("last") else decision


class _Ends(_Unsaved, tune.Callback):
    def __init__(self, end: Callable[[int, str | None], None]) -> None:
        self.end = end

    def on_trial_complete(self, iteration: int, trials: Any, trial: Any, **info: Any) -> None:
        self.end(trial.config["number"], None)

    def on_trial_error(self, iteration: int, trials: Any, trial: Any, **info: Any) -> None:
        # Not `get_pickled_error`, which reads a copy that Tune makes only now and then.
        file = trial.pickled_error_file
        error = pickle.loads(Path(file).read_bytes()) if file else RuntimeError()
        cause = getattr(error, "cause", None) or error
        lines = str(cause).strip().splitlines() or ["its process died"]
        self.end(trial.config["number"], f"{type(cause).__name__}: {lines[0]}")
