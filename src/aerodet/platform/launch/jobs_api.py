"""Carries out an order on a standing Ray cluster, through its Jobs API."""

import os
import time
from contextlib import suppress
from itertools import count

from ray.job_submission import JobStatus, JobSubmissionClient

from aerodet.errors import AerodetError, UserError
from aerodet.platform.launch.order import ENTRYPOINT, ORDER_VARIABLE, Order

POLL_SECONDS = 2
PATIENCE_SECONDS = 300


def connect() -> JobSubmissionClient:
    if not (url := os.environ.get("AERODET_RAY_URL", "")).startswith(("http://", "https://")):
        raise UserError("With AERODET_LAUNCHER=jobs, AERODET_RAY_URL must be the cluster's, such as http://head:8265.")
    token = os.environ.get("RAY_AUTH_TOKEN")
    try:
        return JobSubmissionClient(url, headers={"Authorization": f"Bearer {token}"} if token else None)
    except Exception as error:  # Ray raises plain and unrelated types for a refusal
        reason = str(error).strip().splitlines()[0][:200]
        raise UserError(f"The Ray cluster {url} cannot be used ({reason}); check it and RAY_AUTH_TOKEN.") from None


def carry_out(order: Order) -> None:
    """Returns when the job has succeeded. However else this ends, the job is stopped."""
    client = connect()
    job = _attach_or_submit(client, order)
    shown, heard = 0, time.monotonic()
    try:
        while True:
            try:
                info, log = client.get_job_info(job), client.get_job_logs(job)
            except OSError:
                if time.monotonic() > heard + PATIENCE_SECONDS:
                    raise
            else:
                print(log[shown:], end="", flush=True)
                shown, heard = len(log), time.monotonic()
                if info.status.is_terminal():
                    break
            time.sleep(POLL_SECONDS)
    except BaseException:
        with suppress(OSError):
            client.stop_job(job)
        raise
    if info.status != JobStatus.SUCCEEDED:
        raise AerodetError(f"The Ray job {job} is {info.status}: {(info.message or '').strip()[-500:]}")


def _attach_or_submit(client: JobSubmissionClient, order: Order) -> str:
    """An id cannot be used twice, so attempts are numbered."""
    statuses = {job.submission_id: job.status for job in client.list_jobs()}
    names = (f"{order.name}-{attempt}" for attempt in count())
    name = next(name for name in names if name not in statuses or not statuses[name].is_terminal())
    if name not in statuses:
        # Anyone who can list jobs sees these variables, so the cluster has its own for the store and for MLflow.
        variables = {ORDER_VARIABLE: order.model_dump_json()}
        client.submit_job(entrypoint=ENTRYPOINT, submission_id=name, runtime_env={"env_vars": variables})
    return name
