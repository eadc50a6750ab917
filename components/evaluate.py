from kfp import dsl

from components import IMAGE


@dsl.component(base_image=IMAGE, install_kfp_package=False)
def evaluate(run_id: str, data: str, detector: str, model: str, scores: dsl.Output[dsl.Metrics]) -> str:
    """Scores a detector's model on the val split, and returns the detector's name."""
    from aerodet.steps.evaluate import evaluate

    scores.metadata.update(evaluate(run_id, data, detector, model))
    return detector
