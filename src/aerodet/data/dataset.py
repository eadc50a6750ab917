"""A data set in memory: the table that every reader fills and everything else reads."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from aerodet.errors import UserError


class Location(NamedTuple):
    """Where an image file's bytes lie: a file of their own, or part of a shard."""

    path: Path
    offset: int = 0
    length: int = -1

    def read(self) -> bytes:
        with self.path.open("rb") as file:
            file.seek(self.offset)
            return file.read(self.length)


@dataclass(frozen=True)
class Sample:
    """One image and its labels. Sizes and corners are in the pixels of the upright image."""

    name: str
    split: str
    location: Location
    digest: str
    """SHA-256 of the file, which is the image's identity across data sets."""
    width: int
    height: int
    boxes: np.ndarray
    labels: np.ndarray
    ignored: np.ndarray
    """Regions, (n, 4), that are neither object nor background for any class."""


class Problem(NamedTuple):
    """Something that was left out of the data, or is worth a look."""

    file: str
    line: int | None
    message: str

    def __str__(self) -> str:
        return f"{self.file}{f', line {self.line}' if self.line else ''}: {self.message}"


@dataclass(frozen=True)
class Dataset:
    format: str
    classes: list[str]
    samples: list[Sample]
    problems: list[Problem] = field(default_factory=list)

    @property
    def generated(self) -> bool:
        return self.format == "generated"

    @property
    def splits(self) -> list[str]:
        return sorted({sample.split for sample in self.samples})

    def split(self, name: str) -> list[Sample]:
        if samples := [sample for sample in self.samples if sample.split == name]:
            return samples
        raise UserError(f"The data has no {name} split, only {' and '.join(self.splits)}.")

    def counts(self) -> dict[str, dict[str, int]]:
        """The images and the objects of each split."""
        splits = {name: self.split(name) for name in self.splits}
        return {
            name: {"images": len(samples), "boxes": sum(len(sample.boxes) for sample in samples)}
            for name, samples in splits.items()
        }
