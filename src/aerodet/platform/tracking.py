"""Runs and metrics in MLflow. Every call names its run, so nothing depends on MLflow's active one."""

import logging
import os
import re
import socket
import tempfile
import time
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlsplit

import requests
from filelock import FileLock
from mlflow import MlflowClient
from mlflow.entities import Metric, Param, Run, ViewType
from mlflow.exceptions import MlflowException
from mlflow.store.entities import PagedList
from sqlalchemy.exc import SQLAlchemyError

from aerodet.errors import UserError

EXPERIMENT = "aerodet"
PIPELINE_TAG = "aerodet.pipeline"
PARENT_TAG = "mlflow.parentRunId"
KUBEFLOW_TAG = "aerodet.kubeflow"
MOST_RUNS = 50_000
PROBE_SECONDS = 4
DATABASE_PORTS = {"postgresql": 5432, "mysql": 3306, "mssql": 1433}

# It prints a traceback for each error of the database, and then raises that error too.
logging.getLogger("mlflow.store.db.utils").addFilter(lambda record: not record.exc_info)


def metric_name(text: str) -> str:
    """A user's text as one part of a metric's name. MLflow refuses most punctuation, and long names."""
    safe = re.sub(r"[^\w -]", "_", text)[:100]
    # The checksum keeps names apart that differ only in what was replaced.
    return safe if text and safe == text else f"{safe}-{zlib.crc32(text.encode()):08x}"


def without_password(text: str) -> str:
    return re.sub(r"://[^/@\s]*@", "://", text)


class Tracker:
    """A pipeline's run is a parent, with a child for each detector."""

    def __init__(self, uri: str, artifact_root: str) -> None:
        """`artifact_root` is for a tracker without a server; a server has its own."""
        self.uri = uri
        self.has_server = uri.startswith(("http://", "https://"))
        try:
            self._probe()
            self.client = MlflowClient(uri, uri)
            self.experiment_id = self._experiment(None if self.has_server else artifact_root)
        except (OSError, ValueError, MlflowException, SQLAlchemyError) as error:
            reason = "it does not answer" if isinstance(error, OSError) else " ".join(str(error).split())[:200]
            raise UserError(
                without_password(f"The MLflow tracker {uri} cannot be used ({reason}); ")
                + "check MLFLOW_TRACKING_URI, or start it with `aerodet up`."
            ) from None

    def _probe(self) -> None:
        """MLflow's client tries a dead server for minutes, which suits a run but not its start."""
        address = urlsplit(self.uri)
        if self.has_server:
            # Certificates are for MLflow to check, under its own settings. This only looks for life.
            try:
                answer = requests.get(f"{self.uri.rstrip('/')}/health", timeout=PROBE_SECONDS)
            except requests.exceptions.SSLError:
                return
            if answer.status_code >= 500:
                answer.raise_for_status()
        elif address.hostname and (port := address.port or DATABASE_PORTS.get(address.scheme.partition("+")[0])):
            socket.create_connection((address.hostname, port), PROBE_SECONDS).close()
        elif address.scheme == "sqlite":
            # Two first runs at once would both create the tables.
            with FileLock(f"{address.path[1:]}.lock"):
                MlflowClient(self.uri, self.uri).search_registered_models(max_results=1)

    def _experiment(self, artifact_root: str | None) -> str:
        if not self.client.get_experiment_by_name(EXPERIMENT):
            try:
                # The tag opens MLflow's UI in its view for model training.
                tags = {"mlflow.experimentKind": "custom_model_development"}
                return self.client.create_experiment(EXPERIMENT, artifact_root, tags)
            except MlflowException as error:
                if error.error_code != "RESOURCE_ALREADY_EXISTS":
                    raise
        experiment = self.client.get_experiment_by_name(EXPERIMENT)
        if experiment is None or experiment.lifecycle_stage != "active":
            raise ValueError(f"its experiment {EXPERIMENT} is deleted, and needs to be restored")
        return experiment.experiment_id

    def start_run(self, name: str, pipeline: str) -> str:
        return self.client.create_run(self.experiment_id, run_name=name, tags={PIPELINE_TAG: pipeline}).info.run_id

    def runs(self, most: int = MOST_RUNS, page: str | None = None, view: int = ViewType.ACTIVE_ONLY) -> PagedList[Run]:
        """The pipelines' runs, newest first. `page` is the token of the list before."""
        return self._search(f"tags.`{PIPELINE_TAG}` LIKE '%'", most, page, view)

    def tie_to_kubeflow(self, run_id: str, kubeflow_run: str) -> None:
        self.client.set_tag(run_id, f"{KUBEFLOW_TAG}.{kubeflow_run}", "true")
        self.client.set_tag(run_id, KUBEFLOW_TAG, kubeflow_run)

    def run_of_kubeflow(self, kubeflow_run: str) -> str | None:
        """A run that is resumed belongs to several of Kubeflow's."""
        if not re.fullmatch(r"[\w-]+", kubeflow_run):
            return None
        return next((run.info.run_id for run in self._search(f"tags.`{KUBEFLOW_TAG}.{kubeflow_run}` = 'true'")), None)

    def link(self, run_id: str = "", model: str = "", address: str | None = None) -> str:
        """Into MLflow's UI, which browsers may reach by another address than this process does."""
        address = address or os.environ.get("AERODET_MLFLOW_LINK") or without_password(self.uri)
        place = f"models/{model}" if model else f"experiments/{self.experiment_id}/runs/{run_id}"
        return f"{address.rstrip('/')}/#/{quote(place.rstrip('/'))}"

    def child(self, parent_id: str, name: str) -> str:
        """The id of the child with this name, which is made the first time."""
        for run in self._search(f"tags.`{PARENT_TAG}` = '{parent_id}' AND attributes.run_name = '{name}'"):
            return run.info.run_id
        return self.client.create_run(self.experiment_id, run_name=name, tags={PARENT_TAG: parent_id}).info.run_id

    def set_status(self, run_id: str, status: str) -> None:
        """A run that ends takes its unfinished children with it."""
        if status == "RUNNING":
            self.client.update_run(run_id, status)
            return
        unfinished = [child.info.run_id for child in self.children(run_id) if child.info.status == "RUNNING"]
        for each in [*unfinished, run_id]:
            self.client.set_terminated(each, status)

    def log_params(self, run_id: str, params: Mapping[str, Any]) -> None:
        self.client.log_batch(run_id, params=[Param(key, str(value)) for key, value in params.items()])

    def log_metrics(self, run_id: str, metrics: Mapping[str, float], step: int = 0) -> None:
        now = int(time.time() * 1000)
        self.client.log_batch(run_id, [Metric(key, value, now, step) for key, value in metrics.items()])

    def log_file(self, run_id: str, name: str, content: bytes) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            Path(scratch, name).write_bytes(content)
            self.client.log_artifacts(run_id, scratch)

    def children(self, parent_id: str) -> list[Run]:
        return self._search(f"tags.`{PARENT_TAG}` = '{parent_id}'")

    def _search(
        self, condition: str, most: int = MOST_RUNS, page: str | None = None, view: int = ViewType.ACTIVE_ONLY
    ) -> PagedList[Run]:
        return self.client.search_runs([self.experiment_id], condition, view, most, page_token=page)
