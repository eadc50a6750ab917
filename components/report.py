from kfp import dsl

from components import IMAGE


@dsl.component(base_image=IMAGE, install_kfp_package=False)
def report(jobs: list[str], report: dsl.Output[dsl.HTML], scores: dsl.Output[dsl.Metrics]) -> str:
    """Writes the run's report beside its best detector's scores, and returns the run's result as JSON."""
    from aerodet.steps import report as step

    result, figures = step.report(jobs, report.path)
    scores.metadata.update(figures)
    return result.model_dump_json()
