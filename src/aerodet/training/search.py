"""Chooses a sweep's next trial. That depends only on the trials so far, so resuming needs no other state."""

import random
from collections.abc import Sequence

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution
from optuna.trial import TrialState, create_trial

from aerodet.config.experiments import Trial
from aerodet.config.schema import DetectorConfig
from aerodet.config.space import Params, Range, Space

RANDOM_TRIALS = 5
"""Before the optuna search begins to learn from results."""
ATTEMPTS = 200

optuna.logging.set_verbosity(optuna.logging.ERROR)


def propose(space: Space, base: DetectorConfig, earlier: Sequence[Trial]) -> Params:
    """Settings that no earlier trial had, if any can be found."""
    tried, seeds = [trial.params for trial in earlier], random.Random(f"{base.train.seed}/{len(earlier)}")
    if space.search == "grid":
        # In a random order, so that a grid that is cut short still covers every key.
        return seeds.choice([params for params in space.grid(base) if params not in tried] or tried)
    seed = seeds.getrandbits(32)
    chance = optuna.create_study(sampler=optuna.samplers.RandomSampler(seed))
    first = chance
    if space.search == "optuna":
        first = _study(space, earlier, optuna.samplers.TPESampler(n_startup_trials=RANDOM_TRIALS, seed=seed))
    for study in [first, *[chance] * ATTEMPTS]:
        if (params := _draw(study.ask(), space, base)) not in tried:
            break
    return params


def importance(space: Space, trials: Sequence[Trial]) -> dict[str, float]:
    """Each key's share in setting the best trials apart, at the first rung, which all reach. Empty for too few."""
    reached = [trial.model_copy(update={"ap": trial.rungs[0], "state": "finished"}) for trial in trials if trial.rungs]
    if len({trial.ap for trial in reached}) < RANDOM_TRIALS:
        return {}
    evaluator = optuna.importance.PedAnovaImportanceEvaluator(target_quantile=0.3)
    return optuna.importance.get_param_importances(_study(space, reached), evaluator=evaluator)


def _distribution(space: Space, key: str) -> BaseDistribution:
    """Optuna sees the share along a range, or the place in a list."""
    values = space.parameters[key]
    return FloatDistribution(0, 1) if isinstance(values, Range) else CategoricalDistribution(range(len(values)))


def _draw(trial: optuna.Trial, space: Space, base: DetectorConfig) -> Params:
    params: Params = {}
    for key in space.ordered:
        values = space.parameters[key]
        if key not in space.effective(params | {key: None}, base):
            continue
        if isinstance(values, Range):
            params[key] = space.value_at(key, trial.suggest_float(key, 0, 1), base)
        else:
            params[key] = values[trial.suggest_categorical(key, range(len(values)))]
    return params


def _study(space: Space, trials: Sequence[Trial], sampler: optuna.samplers.BaseSampler | None = None) -> optuna.Study:
    study = optuna.create_study(direction="maximize", sampler=sampler)
    for trial in trials:
        if trial.state == "running":
            continue
        places: dict[str, float] = {}
        for key, value in trial.params.items():  # the default settings may lie outside the space
            values = space.parameters[key]
            if isinstance(values, list) and value in values:
                places[key] = values.index(value)
            elif isinstance(values, Range) and value is not None and values.low <= value <= values.high:
                places[key] = min(1, values.share(value))
        # A failed trial counts as pruned at once, so that the search leaves its region.
        rungs = [0.0] if trial.state == "failed" else trial.rungs
        study.add_trial(
            create_trial(
                state=TrialState.PRUNED if trial.ap is None else TrialState.COMPLETE,
                value=trial.ap,
                params=places,
                distributions={key: _distribution(space, key) for key in places},
                intermediate_values=dict(enumerate(rungs)),
            )
        )
    return study
