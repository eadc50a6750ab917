from kfp import dsl

from components import IMAGE


@dsl.component(base_image=IMAGE, install_kfp_package=False)
def assess(
    model: str,
    data: str,
    split: str,
    protocol: str,
    run_id: str,
    report: dsl.Output[dsl.HTML],
    scores: dsl.Output[dsl.Metrics],
) -> str:
    """Opens a run unless one is given, scores a registered model on the data, and returns the run's id."""
    from aerodet.steps.assess import assess
    from aerodet.steps.begin import begin_assessment

    run_id = run_id or begin_assessment(data, model, split or None, protocol or None).id
    scores.metadata.update(assess(run_id, report.path))
    return run_id
