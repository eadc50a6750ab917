"""A run's files in the store. Steps share nothing else, and whoever follows the run reads them here."""

import json
import re
import time
from functools import cached_property
from typing import NoReturn, Self

from pydantic import BaseModel

from aerodet.config.experiments import Study, Sweep, Trial
from aerodet.config.request import Assessment, Request
from aerodet.errors import AerodetError, UserError, check_format
from aerodet.platform.workspace import Workspace

FORMAT_VERSION = 1
REQUESTS: dict[str, type[Request | Assessment]] = {
    "train": Request,
    "sweep": Sweep,
    "study": Study,
    "evaluate": Assessment,
}
REPORT_FILE = "report.html"
TRIALS_FILE = "trials.html"
BEST_FILE = "best.yaml"


class Activity(BaseModel):
    """What the run is doing now."""

    label: str
    done: float | None = None
    seconds_left: float | None = None
    detail: str = ""


class Failure(BaseModel):
    message: str
    users_mistake: bool = False

    @classmethod
    def of(cls, error: AerodetError) -> Self:
        return cls(message=str(error), users_mistake=isinstance(error, UserError))

    def throw(self) -> NoReturn:
        raise (UserError if self.users_mistake else AerodetError)(self.message)


class Cancellation(BaseModel):
    """Asks whoever executes the run to stop it."""


class PreparedData(BaseModel):
    hash: str

    @property
    def key(self) -> str:
        return f"data/{self.hash}"

    @property
    def suspicion_key(self) -> str:
        """Of an empty file that is there while the copy is thought to be damaged."""
        return f"suspect/{self.hash}"


class Standing(BaseModel):
    """A registered version and its score."""

    detector: str
    version: int
    protocol: str
    ap: float
    ap50: float


class Result(BaseModel):
    run_id: str
    name: str
    generated_data: bool
    detectors: list[Standing]
    """This run's, best first."""
    champion: Standing
    """The registry's, which may be from an earlier run."""
    picture: str
    """Predictions of this run's best detector."""
    report: str


class Search(BaseModel):
    trials: list[Trial]
    """Best first."""
    best: Trial


class SweepResult(Result, Search):
    trials_report: str
    detector_file: str


class StudyRow(BaseModel):
    """Scores are means over the seeds that finished, and a spread is their standard deviation."""

    name: str
    split: str
    seeds: int
    failed: int
    ap50: float | None
    ap50_spread: float | None
    ap: float | None
    ap_spread: float | None
    published_ap50: float | None
    parameters: int
    gflops: float
    latency_ms: float | None
    note: str


class StudyResult(BaseModel):
    run_id: str
    title: str
    protocol: str
    budget: str
    generated_data: bool
    overrides: list[str]
    published_on: str
    rows: list[StudyRow]
    report: str


class RunFolder:
    """A folder of the store that holds at most one record of each type."""

    def __init__(self, workspace: Workspace, key: str) -> None:
        self.workspace = workspace
        self.store = workspace.store
        self.key = key

    def _key_of(self, kind: type[BaseModel]) -> str:
        return f"{self.key}/{kind.__name__.lower()}.json"

    def get[Record: BaseModel](self, kind: type[Record]) -> Record | None:
        content = self.store.read(self._key_of(kind))
        return None if content is None else kind.model_validate_json(content)

    def require[Record: BaseModel](self, kind: type[Record]) -> Record:
        if (record := self.get(kind)) is None:
            raise UserError(f"The store {self.store.uri} has no {self._key_of(kind)}.")
        return record

    def put(self, record: BaseModel) -> None:
        self.store.write(self._key_of(type(record)), record.model_dump_json(indent=2).encode())

    def remove(self, kind: type[BaseModel]) -> None:
        self.store.delete(self._key_of(kind))


class Run(RunFolder):
    """Its id is that of its MLflow run."""

    def __init__(self, workspace: Workspace, id: str) -> None:
        if not re.fullmatch(r"[0-9a-f]{32}", id):
            raise UserError(f"There is no run {id!r}.")
        super().__init__(workspace, f"runs/{id}")
        self.id = id
        self.report_key = f"{self.key}/{REPORT_FILE}"

    @classmethod
    def create(cls, workspace: Workspace, request: Request | Assessment) -> Self:
        run = cls(workspace, workspace.tracker.start_run(request.name, _pipeline_of(request)))
        run.ask(request)
        workspace.tracker.log_params(run.id, request.params())
        return run

    @classmethod
    def at(cls, key: str) -> Self:
        return cls(Workspace(), key.split("/")[1])

    def ask(self, request: Request | Assessment) -> None:
        # The keys that a request leaves unset are the ones that the recipe may choose, so they stay unset.
        asked = request.model_dump(mode="json", exclude_unset=True)
        document = {"format_version": FORMAT_VERSION, "pipeline": _pipeline_of(request), "request": asked}
        self.store.write(f"{self.key}/request.json", json.dumps(document, indent=2).encode())
        self.request = request

    @cached_property
    def request(self) -> Request | Assessment:
        if (content := self.store.read(f"{self.key}/request.json")) is None:
            raise UserError(f"The store {self.store.uri} has no run {self.id}.")
        document = json.loads(content)
        check_format(f"The run {self.id}", document["format_version"], FORMAT_VERSION)
        return REQUESTS[document["pipeline"]].model_validate(document["request"])

    @property
    def training(self) -> Request:
        """The request of a run that trains."""
        assert isinstance(self.request, Request)
        return self.request

    @property
    def pipeline(self) -> str:
        return _pipeline_of(self.request)

    def publish(self, name: str, content: bytes) -> None:
        """Keep a file for people to look at, in the store and in MLflow."""
        self.store.write(f"{self.key}/{name}", content)
        self.workspace.tracker.log_file(self.id, name, content)

    def say(self, sentence: str) -> None:
        """Tell whoever follows the run, and the step's log."""
        print(sentence, flush=True)
        self.store.write(f"{self.key}/notes/{time.time_ns()}.txt", sentence.encode())

    def note_keys(self) -> list[str]:
        return self.store.keys(f"{self.key}/notes")


def _pipeline_of(request: Request | Assessment) -> str:
    return next(name for name, kind in REQUESTS.items() if type(request) is kind)
