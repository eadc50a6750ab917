"""The reports of a sweep and of a study."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from aerodet.config.experiments import Study, Sweep, Trial
from aerodet.config.plan import Plan
from aerodet.config.space import Range
from aerodet.report.charts import LineChart
from aerodet.report.templates import TEMPLATES


class Axis(NamedTuple):
    """Of the parallel coordinates. Heights run from 0 at the bottom to 1."""

    name: str
    ticks: list[tuple[float, str]]
    heights: dict[int, float]
    """By trial."""


def render_sweep(sweep: Sweep, plan: Plan, ranked: Sequence[Trial], importance: Mapping[str, float]) -> str:
    scored = [trial for trial in ranked if trial.rungs]
    first = {trial.number: 100 * trial.rungs[0] for trial in scored}
    axes = [_axis(key, sweep.space.parameters[key], scored) for key in sweep.space.ordered]
    return TEMPLATES.get_template("sweep.html").render(
        sweep=sweep,
        plan=plan,
        ranked=ranked,
        default=next(trial for trial in ranked if trial.number == 0),
        curves=_curves({trial.number: trial for trial in reversed(scored)}),
        importance=importance,
        axes=[*axes, _numbers("AP at the first rung", first, Range(low=0, high=max(*first.values(), 0.1)))],
    )


def render_study(study: Study, result: Mapping[str, Any], trials: Sequence[Trial]) -> str:
    first_seed = {row.name: trial for row, trial in zip(study.table.rows, trials, strict=False) if trial.curve}
    failed = [trial for trial in trials if trial.error]
    return TEMPLATES.get_template("study.html").render(study=study, curves=_curves(first_seed), failed=failed, **result)


def _curves(trials: Mapping[Any, Trial]) -> LineChart:
    lines = {name: [(100 * x, 100 * y) for x, y in sorted(trial.curve.items())] for name, trial in trials.items()}
    return LineChart.of(lines, "share of the budget, %", "AP on part of val, %")


def _axis(key: str, values: Range | list[Any], trials: Sequence[Trial]) -> Axis:
    had = {trial.number: trial.params[key] for trial in trials if trial.params.get(key) is not None}
    if isinstance(values, Range):
        return _numbers(key, had, values)
    names = list(dict.fromkeys(map(str, [*values, *had.values()])))
    height = {name: (place + 0.5) / len(names) for place, name in enumerate(names)}
    return Axis(key, [(height[name], name) for name in names], {n: height[str(value)] for n, value in had.items()})


def _numbers(name: str, values: Mapping[int, float], span: Range) -> Axis:
    low, high = min([span.low, *values.values()]), max([span.high, *values.values()])
    span = Range(low=low, high=high, log=span.log and low > 0)
    ticks = [(share, f"{span.at(share):.3g}") for share in (0, 0.25, 0.5, 0.75, 1)]
    return Axis(name, ticks, {number: span.share(value) for number, value in values.items()})
