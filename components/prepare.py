"""One component for each form. It opens a run unless one is resumed, and copies the data into the store."""

from kfp import dsl

from components import IMAGE


@dsl.component(base_image=IMAGE, install_kfp_package=False)
def prepare(
    data: str,
    detectors: str,
    epochs: int,
    minutes: float,
    workers: int,
    recipe: str,
    settings: str,
    name: str,
    resume_run_id: str,
    kubeflow_run: str,
    mlflow: dsl.Output[dsl.Markdown],
) -> list[str]:
    """Returns a job for each detector."""
    form = dict(locals())
    from aerodet.steps.forms import open_run
    from aerodet.steps.prepare import prepare

    return prepare(open_run("train", form, form.pop("kubeflow_run"), form.pop("mlflow").path))


@dsl.component(base_image=IMAGE, install_kfp_package=False)
def prepare_sweep(
    data: str,
    space: str,
    own_space: str,
    detector: str,
    trials: int,
    search: str,
    prune: bool,
    epochs: int,
    minutes: float,
    final_epochs: int,
    final_minutes: float,
    workers: int,
    gpus: float,
    recipe: str,
    settings: str,
    name: str,
    resume_run_id: str,
    kubeflow_run: str,
    mlflow: dsl.Output[dsl.Markdown],
) -> list[str]:
    """Returns the one job that will train the best settings."""
    form = dict(locals())
    from aerodet.steps.forms import open_run
    from aerodet.steps.prepare import prepare

    return prepare(open_run("sweep", form, form.pop("kubeflow_run"), form.pop("mlflow").path))


@dsl.component(base_image=IMAGE, install_kfp_package=False)
def prepare_study(
    data: str,
    study: str,
    own_study: str,
    seeds: int,
    epochs: int,
    minutes: float,
    workers: int,
    gpus: float,
    recipe: str,
    protocol: str,
    settings: str,
    resume_run_id: str,
    kubeflow_run: str,
    mlflow: dsl.Output[dsl.Markdown],
) -> str:
    """Returns the run's id."""
    form = dict(locals())
    from aerodet.steps.forms import open_run
    from aerodet.steps.prepare import prepare

    prepare(run := open_run("study", form, form.pop("kubeflow_run"), form.pop("mlflow").path))
    return run.id
