"""What a data set holds and what is wrong with it."""

from typing import Self

import numpy as np
from pydantic import BaseModel

from aerodet import boxes as geometry
from aerodet.data.dataset import Dataset, Kind, Marks, Problem, Sample
from aerodet.inference.draw import SHEET_CELL_WIDTH, draw, jpeg, sheet, spread
from aerodet.inference.runtime import Detections, decode

PICTURED_IMAGES = 6


class SplitSummary(BaseModel):
    images: int
    boxes: int
    """The objects to find."""
    by_class: dict[str, int]
    by_size: dict[str, int]
    ignored_regions: int
    crowd_or_difficult: int

    @classmethod
    def of(cls, samples: list[Sample], classes: list[str]) -> Self:
        marks = Marks.join([sample.marks for sample in samples])
        objects = marks[marks.kinds == Kind.OBJECT]
        sizes = np.searchsorted([high for _, high in geometry.SIZES.values()], geometry.areas(objects.boxes))
        regions = int((marks.kinds == Kind.REGION).sum())
        return cls(
            images=len(samples),
            boxes=len(objects),
            by_class=dict(zip(classes, np.bincount(objects.labels, minlength=len(classes)).tolist(), strict=True)),
            by_size=dict(zip(geometry.SIZES, np.bincount(sizes, minlength=3).tolist(), strict=True)),
            ignored_regions=regions,
            crowd_or_difficult=len(marks) - len(objects) - regions,
        )


class Summary(BaseModel):
    format: str
    classes: list[str]
    splits: dict[str, SplitSummary]
    notes: list[str]
    problems: list[Problem]
    """The fatal ones first."""
    usable: bool
    picture: str | None = None

    @classmethod
    def of(cls, data: Dataset, source: str) -> Self:
        splits = {name: SplitSummary.of(data.split(name), data.classes) for name in data.splits}
        problems = sorted(data.problems, key=lambda problem: not problem.fatal)
        for lacking, holding, effect in [("val", "train", "is not scored"), ("train", "val", "cannot be learnt")]:
            for name in data.classes if {lacking, holding} <= splits.keys() else ():
                if splits[holding].by_class[name] and not splits[lacking].by_class[name]:
                    problems.append(Problem.at(source, f"the class {name!r} is missing from {lacking}, so it {effect}"))
        return cls(
            format=data.format,
            classes=data.classes,
            splits=splits,
            notes=data.notes,
            problems=problems,
            usable=not any(problem.fatal for problem in problems),
        )


def sample_picture(data: Dataset) -> bytes:
    """Some images with their boxes, as a JPEG file. What is ignored is grey."""
    labelled = [sample for sample in data.samples if len(sample.marks)] or data.samples
    pictures = []
    for sample in (labelled[index] for index in spread(len(labelled), PICTURED_IMAGES)):
        objects = Detections(sample.boxes, np.ones(len(sample.boxes)), sample.labels)
        caption = f"{sample.split}, {sample.name}:"
        image = decode(sample.location.read())
        pictures.append(draw(image, objects, data.classes, caption, greyed=sample.masked, side=SHEET_CELL_WIDTH))
    return jpeg(sheet(pictures))
