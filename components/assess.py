from kfp import dsl

from components import IMAGE


@dsl.component(base_image=IMAGE, install_kfp_package=False)
def assess(
    model: str,
    data: str,
    split: str,
    protocol: str,
    resume_run_id: str,
    kubeflow_run: str,
    mlflow: dsl.Output[dsl.Markdown],
    report: dsl.Output[dsl.HTML],
    scores: dsl.Output[dsl.Metrics],
) -> str:
    """Opens a run unless one is resumed, scores a registered model on the data, and returns the run's id."""
    form = dict(locals())
    from aerodet.steps.assess import assess
    from aerodet.steps.forms import open_run

    run = open_run("evaluate", form, kubeflow_run, mlflow.path)
    scores.metadata.update(assess(run, report.path))
    return run.id
