from kfp import dsl

from components import IMAGE


@dsl.component(base_image=IMAGE, install_kfp_package=False)
def tune(jobs: list[str], report: dsl.Output[dsl.HTML], scores: dsl.Output[dsl.Metrics]) -> list[str]:
    """Searches on Ray Tune, gives the job the best settings, and passes it on."""
    from aerodet.steps.search import search

    scores.metadata.update(search(jobs[0], report.path))
    return jobs


@dsl.component(base_image=IMAGE, install_kfp_package=False)
def compare(run_id: str, report: dsl.Output[dsl.HTML], scores: dsl.Output[dsl.Metrics]) -> str:
    """Trains a study's variants on Ray Tune, writes their table, and passes the run's id on."""
    from aerodet.steps.study import study

    scores.metadata.update(study(run_id, report.path))
    return run_id
