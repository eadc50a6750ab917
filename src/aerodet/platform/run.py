"""A run's files in the store. Steps share nothing else, and whoever follows the run reads them here."""

import time
from typing import NoReturn, Self, TypeVar

from pydantic import BaseModel

from aerodet.config.request import Assessment, Request
from aerodet.errors import AerodetError, UserError
from aerodet.platform.workspace import Workspace

Record = TypeVar("Record", bound=BaseModel)

PIPELINES: dict[type, str] = {Request: "train", Assessment: "evaluate"}
REPORT_FILE = "report.html"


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


class RunFolder:
    """A folder of the store that holds at most one record of each type."""

    def __init__(self, workspace: Workspace, key: str) -> None:
        self.workspace = workspace
        self.store = workspace.store
        self.key = key

    def _key_of(self, kind: type[BaseModel]) -> str:
        return f"{self.key}/{kind.__name__.lower()}.json"

    def get(self, kind: type[Record]) -> Record | None:
        content = self.store.read(self._key_of(kind))
        return None if content is None else kind.model_validate_json(content)

    def require(self, kind: type[Record]) -> Record:
        if (record := self.get(kind)) is None:
            raise UserError(f"The store {self.store.uri} has no {self._key_of(kind)}.")
        return record

    def put(self, record: BaseModel) -> None:
        # The keys that a request leaves unset are the ones that the recipe may choose, so they stay unset.
        text = record.model_dump_json(indent=2, exclude_unset=isinstance(record, Request))
        self.store.write(self._key_of(type(record)), text.encode())

    def remove(self, kind: type[BaseModel]) -> None:
        self.store.delete(self._key_of(kind))


class Run(RunFolder):
    """Its id is that of its MLflow run."""

    def __init__(self, workspace: Workspace, id: str) -> None:
        super().__init__(workspace, f"runs/{id}")
        self.id = id
        self.report_key = f"{self.key}/{REPORT_FILE}"

    @classmethod
    def create(cls, workspace: Workspace, request: Request | Assessment) -> Self:
        run = cls(workspace, workspace.tracker.start_run(request.name, PIPELINES[type(request)]))
        run.put(request)
        workspace.tracker.log_params(run.id, request.params())
        return run

    @property
    def pipeline(self) -> str:
        return PIPELINES[type(self.get(Assessment) or self.require(Request))]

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
