from kfp import dsl


def step(task: dsl.PipelineTask, title: str) -> dsl.PipelineTask:
    # Kubeflow caches by arguments, which say nothing of changed files. Steps find their own earlier work.
    return task.set_display_name(title).set_caching_options(False)
