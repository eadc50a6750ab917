"""The study pipeline's main step: every row of a table, over several seeds."""

import statistics
from collections.abc import Sequence
from pathlib import Path

from aerodet.config.experiments import Study, Trial
from aerodet.config.plan import Plan
from aerodet.config.space import Params
from aerodet.platform.ray.cluster import ray_session
from aerodet.platform.run import REPORT_FILE, Activity, Run, StudyResult, StudyRow
from aerodet.platform.tracking import metric_name
from aerodet.platform.workspace import Workspace
from aerodet.steps.job import TrialFolder, step
from aerodet.steps.launch import launch


def study(run_id: str, page: str) -> dict[str, float]:
    """Returns each row's mean AP50."""
    run = Run(Workspace(), run_id)
    with step(run, "Running trials"):
        if not run.get(StudyResult):
            launch(run_study, run)
        run.store.download(run.report_key, Path(page))
        rows = run.require(StudyResult).rows
        figures = {f"ap50/{metric_name(row.name)}": row.ap50 for row in rows if row.ap50 is not None}
        run.workspace.tracker.log_metrics(run.id, figures)
        run.workspace.tracker.set_status(run.id, "FINISHED")
        return figures


def run_study(run_key: str) -> None:
    run = Run.at(run_key)
    asked = run.request
    assert isinstance(asked, Study)

    def describe(earlier: Sequence[Trial]) -> Params:
        number = len(earlier)
        return {"row": asked.table.rows[asked.row_of(number)].name, "train.seed": asked.seed_of(number)}

    with ray_session():
        from aerodet.platform.ray.task import on_one_worker
        from aerodet.report.trials import render_study
        from aerodet.steps.trials import Trials

        data = TrialFolder(run, 0).data
        for row in asked.table.rows:
            data.split(row.split)  # a missing split is refused before any training
        trials = Trials(run, asked, describe).run_all()
        run.put(Activity(label="Timing the networks"))
        rows = on_one_worker(_rows, run.id, trials)

    plan = run.require(Plan)
    result = StudyResult(
        run_id=run.id,
        title=asked.table.title,
        protocol=asked.protocol,
        budget=f"{plan.budget} ({plan.steps:,} steps)",
        generated_data=data.generated,
        overrides=asked.overrides,
        published_on=asked.table.published_on,
        rows=rows,
        report=run.report_key,
    )
    run.publish(REPORT_FILE, render_study(asked, result.model_dump(), trials).encode())
    run.put(result)


def _rows(run_id: str, trials: list[Trial]) -> list[StudyRow]:
    """Timed one after another once all training is over, so that nothing else disturbs them."""
    from aerodet.inference.pytorch import network_seconds
    from aerodet.nn.cost import measure_cost

    run, rows = Run(Workspace(), run_id), []
    asked = run.request
    assert isinstance(asked, Study)
    for index, row in enumerate(asked.table.rows):
        own = [trial for trial in trials if asked.row_of(trial.number) == index]
        ap50s = [trial.ap50 for trial in own if trial.ap50 is not None]
        aps = [trial.ap for trial in own if trial.ap is not None]
        plan = TrialFolder(run, index).get(Plan)
        cost = measure_cost(asked.detectors[index], len(run.require(Plan).classes))
        rows.append(
            StudyRow(
                name=row.name,
                split=row.split,
                seeds=len(aps),
                failed=len(own) - len(aps),
                ap50=statistics.fmean(ap50s) if aps else None,
                ap50_spread=statistics.stdev(ap50s) if len(aps) > 1 else None,
                ap=statistics.fmean(aps) if aps else None,
                ap_spread=statistics.stdev(aps) if len(aps) > 1 else None,
                published_ap50=None if row.published is None else round(row.published / 100, 6),
                parameters=cost.parameters,
                gflops=cost.gflops,
                latency_ms=1000 * network_seconds(plan) if plan else None,
                note=row.note,
            )
        )
    return rows
