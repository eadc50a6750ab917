"""A Kubeflow Pipelines host, through the kfp client."""

import hashlib
import json
import os
import sys
import tempfile
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from aerodet.errors import UserError

EXPERIMENT = "aerodet"
MOST_LISTED = 200


@dataclass(frozen=True)
class Kubeflow:
    """The token defaults to AERODET_KUBEFLOW_TOKEN. Multi-user Kubeflow needs it and a profile's namespace."""

    url: str
    namespace: str | None = None
    token: str | None = field(default=None, repr=False)

    @classmethod
    def of(cls, host: "str | Kubeflow") -> "Kubeflow":
        return cls(host) if isinstance(host, str) else host

    @cached_property
    def _client(self) -> Any:
        import kfp
        import requests

        if not self.url.startswith(("http://", "https://")):
            raise UserError(f"The host should be a URL such as http://localhost:8080, not {self.url!r}.")
        token = self.token or os.environ.get("AERODET_KUBEFLOW_TOKEN")
        # The client would try a dead host for minutes.
        requests.get(f"{self.url.rstrip('/')}/apis/v2beta1/healthz", timeout=5, allow_redirects=False)
        with warnings.catch_warnings(action="ignore", category=FutureWarning):
            return kfp.Client(self.url.rstrip("/"), existing_token=token, namespace=self.namespace or "")

    @contextmanager
    def _asking(self) -> Iterator[Any]:
        from kfp_server_api import ApiException
        from urllib3.exceptions import HTTPError

        try:
            with redirect_stdout(sys.stderr):  # the client prints links
                yield self._client
        except ApiException as error:
            hint = "; check the namespace and the token" * (error.status in (401, 403))
            said = " ".join(str(error.body or error.reason).split())[:300]
            raise UserError(f"Kubeflow at {self.url} answered {error.status} ({said}){hint}.") from None
        except (OSError, HTTPError):
            raise UserError(f"Kubeflow at {self.url} does not answer.") from None

    def link(self, run_id: str = "") -> str:
        return f"{self.url.rstrip('/')}/#/runs{f'/details/{run_id}' * bool(run_id)}"

    def upload(self, pipeline: str, text: str) -> str:
        """Make this the newest version of the pipeline, unless it is. Returns the version's name."""
        digest = hashlib.sha256(text.encode()).hexdigest()[:12]
        with self._asking() as client, tempfile.TemporaryDirectory() as scratch:
            (file := Path(scratch, "pipeline.yaml")).write_text(text)
            found = self._pipeline_id(pipeline)
            if found is None:
                made = client.upload_pipeline(str(file), f"aerodet-{pipeline}", namespace=self.namespace)
                found = made.pipeline_id
            versions = client.list_pipeline_versions(found, page_size=1, sort_by="created_at desc")
            if (newest := versions.pipeline_versions[0].display_name).endswith(digest):
                return newest
            name = f"aerodet-{pipeline}-{versions.total_size}-{digest}"
            client.upload_pipeline_version(str(file), name, found)
            return name

    def submit(self, pipeline: str, title: str, form: Mapping[str, Any]) -> str:
        """Start the newest version, and return the run's id."""
        with self._asking() as client:
            if (found := self._pipeline_id(pipeline)) is None:
                raise UserError(
                    f"{self.url} has no aerodet-{pipeline}; first run `aerodet upload --image REF --host URL`."
                )
            (newest,) = client.list_pipeline_versions(found, page_size=1, sort_by="created_at desc").pipeline_versions
            return client.run_pipeline(
                client.create_experiment(EXPERIMENT, namespace=self.namespace).experiment_id,
                f"{pipeline}: {title}",
                params=dict(form),
                pipeline_id=found,
                version_id=newest.pipeline_version_id,
            ).run_id

    def run(self, run_id: str) -> Any:
        with self._asking() as client:
            return client.get_run(run_id)

    def runs(self) -> list[Any]:
        """Those that were submitted from here, newest first."""
        with self._asking() as client:
            experiment = client.create_experiment(EXPERIMENT, namespace=self.namespace).experiment_id
            return (
                client.list_runs(page_size=MOST_LISTED, sort_by="created_at desc", experiment_id=experiment).runs or []
            )

    def cancel(self, run_id: str) -> None:
        with self._asking() as client:
            client.terminate_run(run_id)

    def _pipeline_id(self, pipeline: str) -> str | None:
        # The client's own look-up leaves out the namespace, and so misses a profile's pipelines.
        named = {"predicates": [{"operation": "EQUALS", "key": "display_name", "stringValue": f"aerodet-{pipeline}"}]}
        found = self._client.list_pipelines(filter=json.dumps(named), namespace=self.namespace).pipelines
        return found[0].pipeline_id if found else None
