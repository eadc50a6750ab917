"""Renames, merges and drops classes, and joins data sets by the names of theirs."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from aerodet.data.dataset import Dataset, Kind, Marks, Problem

_REGION_NAME = re.compile(r"(?i)don'?t[ _-]?care|ignored[ _-]regions?")
_REGION, _DROPPED = -1, -2


def relabel(data: Dataset, renames: Mapping[str, str | None], order: Sequence[str] | None = None) -> Dataset:
    """A class that is called DontCare or `ignored regions` becomes ignored regions. `order` lists the new classes."""
    names = [renames.get(name, name) for name in data.classes]
    wanted = dict.fromkeys(names if order is None else order)
    classes = [name for name in wanted if name is not None and not _REGION_NAME.fullmatch(name)]
    numbers = {name: number for number, name in enumerate(classes)}
    # The last entry serves the regions, whose label is -1.
    labels = np.array([_DROPPED if name is None else numbers.get(name, _REGION) for name in names] + [_REGION])

    samples = data.samples
    if labels[:-1].tolist() != list(range(len(names))):
        samples = [replace(sample, marks=_relabelled(sample.marks, labels)) for sample in samples]
    categories = {number: max(int(labels[label]), -1) for number, label in data.categories.items()}
    return replace(data, classes=classes, samples=samples, categories=categories)


def _relabelled(marks: Marks, labels: np.ndarray) -> Marks:
    new = labels[marks.labels]
    return Marks(marks.boxes, new, np.where(new == _REGION, np.uint8(Kind.REGION), marks.kinds))[new != _DROPPED]


def join(parts: Mapping[str, Dataset]) -> Dataset:
    """The keys say where each part is from."""
    first, *others = parts.values()
    if not others:
        return first
    classes = list(dict.fromkeys(name for part in parts.values() for name in part.classes))
    problems = [problem for part in parts.values() for problem in part.problems]
    for source, part in parts.items():
        if lacking := [name for name in classes if name not in part.classes]:
            message = f"does not label {', '.join(lacking)}, so any in its images are learnt as background"
            problems.append(Problem.at(source, message))
    return Dataset(
        format=first.format if all(part.format == first.format for part in others) else "joined",
        classes=classes,
        samples=[sample for part in parts.values() for sample in relabel(part, {}, classes).samples],
        problems=problems,
        notes=[note for part in parts.values() for note in part.notes],
        categories={number + 1: number for number in range(len(classes))},
    )
