"""A data set in memory: the table that every reader fills and everything else reads."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from pydantic import BaseModel

from aerodet.errors import DamagedError, UserError

SPLITS = ("train", "val", "test")
UNSPLIT = ""
"""The split of an image whose data does not name one."""


class Kind(IntEnum):
    """What a labelled box stands for. All but the first are neither a target nor background."""

    OBJECT = 0
    DIFFICULT = 1
    """One object of its class that nobody is expected to find."""
    CROWD = 2
    """Any number of objects of its class."""
    REGION = 3
    """Ignored for all classes. Its label is -1."""


class Location(NamedTuple):
    """Where an image file's bytes lie: a file of their own, or part of a shard."""

    path: Path
    offset: int = 0
    length: int = -1
    digest: str | None = None
    """In a shard, what they must hash to."""

    def read(self) -> bytes:
        if self.digest and not self.path.exists():
            raise damaged(self.path)
        with self.path.open("rb") as file:
            file.seek(self.offset)
            content = file.read(self.length)
        if self.digest and hashlib.sha256(content).hexdigest() != self.digest:
            raise damaged(self.path)
        return content


def damaged(path: Path) -> DamagedError:
    return DamagedError(f"The prepared data {path} is damaged. Resuming the run, or a new one on that data, mends it.")


@dataclass(frozen=True, slots=True)
class Marks:
    """Labelled boxes of any kind."""

    boxes: np.ndarray
    """(n, 4): x1, y1, x2, y2, in float32."""
    labels: np.ndarray
    kinds: np.ndarray

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, rows: np.ndarray | slice) -> Self:
        return type(self)(self.boxes[rows], self.labels[rows], self.kinds[rows])

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        return cls(*(np.concatenate([getattr(part, name) for part in parts]) for name in ("boxes", "labels", "kinds")))


@dataclass(frozen=True, slots=True)
class Sample:
    """One image and its labels. Sizes and corners are in the pixels of the upright image."""

    name: str
    """The file's name, after those of its folders that say more than `images` or `train`."""
    split: str
    location: Location
    digest: str
    """SHA-256 of the file, which is the image's identity across data sets."""
    width: int
    height: int
    marks: Marks
    coco_id: str | None = None
    """What COCO results call the image, if the data is COCO's."""

    @property
    def boxes(self) -> np.ndarray:
        """Of the objects to find."""
        return self.marks.boxes[self.marks.kinds == Kind.OBJECT]

    @property
    def labels(self) -> np.ndarray:
        return self.marks.labels[self.marks.kinds == Kind.OBJECT]

    @property
    def ignored(self) -> np.ndarray:
        """The regions that hold for all classes, (n, 4)."""
        return self.marks.boxes[self.marks.kinds == Kind.REGION]

    @property
    def masked(self) -> np.ndarray:
        """Every box whose inside must not be learnt as background, (n, 4)."""
        return self.marks.boxes[self.marks.kinds != Kind.OBJECT]


class Problem(BaseModel):
    """Something that was left out of the data, or is worth a look."""

    file: str
    line: int | None = None
    message: str
    fatal: bool = False
    """Whether it would make a result wrong, so that the data cannot be used."""

    @classmethod
    def at(cls, file: str | Path, message: str, line: int | None = None, fatal: bool = False) -> Self:
        return cls(file=readable(file), line=line or None, message=readable(message), fatal=fatal)

    def __str__(self) -> str:
        return f"{self.file}{f', line {self.line}' if self.line else ''}: {self.message}"


def readable(name: str | Path) -> str:
    """A file's name may hold bytes that are not UTF-8, which JSON and Parquet refuse."""
    return str(name).encode(errors="backslashreplace").decode()


@dataclass(frozen=True)
class Dataset:
    format: str
    classes: list[str]
    samples: list[Sample]
    problems: list[Problem] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """What was decided for the user, such as how val was made."""
    categories: dict[int, int] = field(default_factory=dict)
    """The label for each number by which result files name a class, or -1 if that class is not scored."""
    made_val: bool = False

    @property
    def generated(self) -> bool:
        return self.format == "generated"

    @property
    def splits(self) -> list[str]:
        present = {sample.split for sample in self.samples}
        return [name for name in SPLITS if name in present]

    def split(self, name: str) -> list[Sample]:
        if samples := [sample for sample in self.samples if sample.split == name]:
            return samples
        raise UserError(f"The data has no {name} split, only {' and '.join(self.splits)}.")

    def counts(self) -> dict[str, dict[str, int]]:
        """The images and the objects of each split."""
        splits = {name: self.split(name) for name in self.splits}
        return {
            name: {"images": len(samples), "boxes": sum(len(sample.labels) for sample in samples)}
            for name, samples in splits.items()
        }

    def require_usable(self) -> None:
        if fatal := [problem for problem in self.problems if problem.fatal]:
            more = f" `aerodet check` lists all {len(fatal):,} such faults." if len(fatal) > 1 else ""
            raise UserError(f"{fatal[0]}.{more}")
