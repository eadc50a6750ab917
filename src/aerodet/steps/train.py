"""Trains one detector on Ray Train, and leaves a model folder in the store."""

from functools import partial

from aerodet.config.request import Request
from aerodet.platform.ray.cluster import local_ray
from aerodet.platform.run import Failure
from aerodet.steps.job import Job, step


def train(job_key: str) -> None:
    """A detector that cannot be trained leaves its failure instead, so that the others go on."""
    job = Job.at(job_key)
    if job.trained:
        return
    job.remove(Failure)
    with step(job.run, f"Training {job.detector}"), local_ray():
        from aerodet.platform.ray.train import run_on_team
        from aerodet.steps.worker import train_in_team

        run_on_team(partial(train_in_team, job_key), job.run.require(Request).workers)
