"""Training detectors, searching their settings, and comparing variants."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from aerodet.api import cluster
from aerodet.api.execution import execute, outcome
from aerodet.config.data import Data
from aerodet.config.request import DEFAULT_DETECTORS
from aerodet.data.source import recognisable
from aerodet.platform.launch.kubeflow import Kubeflow
from aerodet.platform.run import Result, StudyResult, SweepResult
from aerodet.steps.begin import begin
from aerodet.steps.forms import REQUEST_MAKERS

Host = str | Kubeflow | None


def run(
    data: Data,
    *,
    detectors: str | Sequence[str] = DEFAULT_DETECTORS,
    epochs: int | None = None,
    minutes: float | None = None,
    workers: int | None = None,
    recipe: str = "fast",
    settings: Mapping[str, Any] | None = None,
    name: str | None = None,
    host: Host = None,
) -> Result:
    """Prepare the data, train and evaluate each detector, register them, and wait for the end.

    The budget, in epochs or in minutes, is each detector's. `settings` holds dotted keys, as `--set` takes them.
    """
    return _start("train", **locals())


def tune(
    space: str | Path | Mapping[str, Any],
    data: Data,
    *,
    detector: str | None = None,
    trials: int | None = None,
    search: str | None = None,
    prune: bool = True,
    epochs: int | None = None,
    minutes: float | None = None,
    final_epochs: int | None = None,
    final_minutes: float | None = None,
    workers: int | None = None,
    gpus: float | None = None,
    recipe: str = "fast",
    settings: Mapping[str, Any] | None = None,
    name: str | None = None,
    host: Host = None,
) -> SweepResult:
    """Search a space, then train, evaluate and register the best settings. The budget and workers are each trial's."""
    return _start("sweep", **locals())


def study(
    study: str | Path | Mapping[str, Any],
    data: Data,
    *,
    seeds: int = 3,
    epochs: int | None = None,
    minutes: float | None = None,
    workers: int | None = None,
    gpus: float | None = None,
    recipe: str | None = None,
    protocol: str | None = None,
    settings: Mapping[str, Any] | None = None,
    host: Host = None,
) -> StudyResult:
    """Train each variant of a table over several seeds, and compare them. Nothing is registered."""
    return _start("study", **locals())


def _start(pipeline: str, data: Data, host: Host, **options: Any) -> Any:
    if host:
        kubeflow = Kubeflow.of(host)
        return cluster.follow(kubeflow, cluster.submit(kubeflow, pipeline, data, options))
    execute(started := begin(REQUEST_MAKERS[pipeline](data=recognisable(data), **options)))
    return outcome(started)
