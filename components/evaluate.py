from kfp import dsl

from components import IMAGE


@dsl.component(base_image=IMAGE, install_kfp_package=False)
def evaluate(job: str, scores: dsl.Output[dsl.Metrics]) -> str:
    """Scores the job's model on val and test, and passes the job on."""
    from aerodet.steps.evaluate import evaluate

    scores.metadata.update(evaluate(job))
    return job
