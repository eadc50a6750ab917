"""What the pipelines share."""

from typing import Any

from kfp import dsl, kubernetes

from aerodet.platform.launch.manifest import SETTINGS_NAME, USER
from components import IMAGE
from components.evaluate import evaluate
from components.register import register
from components.report import report
from components.train import train

SETTINGS = [
    "AERODET_CLUSTER",
    "AERODET_LAUNCHER",
    "AERODET_MLFLOW_LINK",
    "AERODET_RAY_URL",
    "AERODET_STORE",
    "AWS_ENDPOINT_URL",
    "MLFLOW_TRACKING_URI",
]
SECRETS = ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "MLFLOW_TRACKING_PASSWORD", "MLFLOW_TRACKING_USERNAME"]
RETRIES = 2


def step(task: dsl.PipelineTask, title: str, *, launches: bool = False) -> dsl.PipelineTask:
    """A step that only launches its work and waits for it is a small pod, and is retried."""
    # Kubeflow caches by arguments, which say nothing of changed files. Steps find their own earlier work.
    task.set_display_name(title).set_caching_options(False).set_env_variable("AERODET_IMAGE", IMAGE)
    task.set_cpu_request("250m" if launches else "1").set_memory_request("1Gi" if launches else "4Gi")
    if launches:
        task.set_retry(RETRIES, backoff_duration="30s")
        kubernetes.use_secret_as_env(task, "aerodet-ray", {"RAY_AUTH_TOKEN": "RAY_AUTH_TOKEN"}, optional=True)
    kubernetes.use_config_map_as_env(task, SETTINGS_NAME, {name: name for name in SETTINGS})
    kubernetes.use_secret_as_env(task, SETTINGS_NAME, {name: name for name in SECRETS})
    kubernetes.use_field_path_as_env(task, "AERODET_NAMESPACE", "metadata.namespace")
    kubernetes.add_pod_label(task, "app.kubernetes.io/name", "aerodet-step")
    return kubernetes.set_security_context(task, run_as_user=USER, run_as_non_root=True)


def with_form(component: Any, form: dict[str, Any]) -> dsl.PipelineTask:
    return component(**form, kubeflow_run=dsl.PIPELINE_JOB_ID_PLACEHOLDER)


def train_and_register(jobs: Any) -> Any:
    # A job's key is the loop's only input, because kfp.local gives the loop's item for any other task's output.
    with dsl.ParallelFor(jobs, name="Each detector") as job:
        trained = step(train(job=job), "Train", launches=True)
        evaluated = step(evaluate(job=trained.output), "Evaluate", launches=True)
    registered = step(register(jobs=dsl.Collected(evaluated.outputs["Output"])), "Register")
    return step(report(jobs=registered.output), "Report").outputs["Output"]


def offer(pipeline: Any, **choices: list[str]) -> None:
    """Make drop-downs of some inputs. The SDK has no way to say so, but Kubeflow reads it."""
    for name, values in choices.items():
        for value in values:
            pipeline.pipeline_spec.root.input_definitions.parameters[name].literals.add().string_value = value
