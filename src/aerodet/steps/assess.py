"""The evaluate pipeline's one step: a registered model on any data, with a report."""

from functools import partial
from pathlib import Path

from aerodet.config.request import Assessment
from aerodet.data.summary import Summary
from aerodet.evaluation.predictions import to_parquet
from aerodet.platform.registry import CHAMPION
from aerodet.platform.run import REPORT_FILE, Run
from aerodet.report.page import render
from aerodet.steps.contest import Challenger
from aerodet.steps.job import step, with_progress
from aerodet.steps.launch import launch
from aerodet.steps.metrics import headline, metrics
from aerodet.steps.report import compare
from aerodet.steps.scoring import Evaluation, Scoring, splits_to_read


def assess(run: Run, page: str) -> dict[str, float]:
    """Returns the headline figures. It moves no alias."""
    with step(run, "Evaluating"):
        if not run.get(Evaluation):
            launch(run_assess, run)
        run.store.download(run.report_key, Path(page))
        run.workspace.tracker.set_status(run.id, "FINISHED")
        evaluation = run.require(Evaluation)
        return headline([evaluation, *evaluation.others])


def run_assess(run_key: str) -> None:
    run = Run.at(run_key)
    workspace, registry, asked = run.workspace, run.workspace.registry, run.request
    assert isinstance(asked, Assessment)
    with workspace.reader(splits_to_read(asked.split)) as reader:
        data, version = reader.read(asked.data), registry.find(asked.model)
        model, scoring = registry.open(version), Scoring.of(data, asked.split, asked.protocol, run.say)
        entrant = scoring.of_model(asked.model, model, partial(with_progress, run, f"Evaluating {asked.model}"))
        run.store.write(f"{run.key}/predictions.parquet", to_parquet(entrant.samples, entrant.predictions))

        notes: list[str] = []
        champion, comparison = registry.holder(version.name, CHAMPION), None
        if champion and champion.version != version.version:
            own = Challenger(version, model, entrant.samples, data.classes, entrant.predictions, registry, run.say)
            comparison = compare(own, champion, notes)
        html = render(asked.name, scoring.split, [entrant], Summary.of(data, str(asked.data)), comparison, notes)
    run.publish(REPORT_FILE, html.encode())
    workspace.tracker.log_metrics(run.id, metrics(entrant.scores))
    run.put(scoring.evaluation(entrant).model_copy(update={"run_id": run.id, "report": run.report_key}))
