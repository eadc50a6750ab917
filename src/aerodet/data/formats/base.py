"""What a reader gives, and the parts that several readers share."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from aerodet.data.dataset import UNSPLIT, Kind, Problem, readable
from aerodet.data.tree import Tree, composed

MOST_BOXES = 100_000
"""In one image."""
MOST_FAULTS_A_FILE = 10

Row = tuple[float, float, float, float, int, Kind, int]
"""x1, y1, x2, y2, label, kind, and the line in the label file, or 0."""


class BadFile(Exception):
    """A label file cannot be read at all. The message goes on from the file's name."""


class Entry(NamedTuple):
    """An image file and its labels as they were written, before any check."""

    image: Path
    name: str
    split: str
    label_file: Path
    rows: np.ndarray
    relative: bool = False
    """Whether the corners are shares of the image's sides."""
    size: tuple[float, float] | None = None
    """The width and height that the labels were drawn on, if they say."""
    coco_id: str | None = None


def table(rows: Sequence[Row]) -> np.ndarray:
    return np.array(rows, np.float64).reshape(-1, 7)


@dataclass
class Reading:
    """What a reader has found so far."""

    tree: Tree
    classes: dict[str, int] = field(default_factory=dict)
    categories: dict[int, int] | None = None
    """Set by a format whose classes have numbers of their own."""
    declared: bool = True
    """Whether the data gives the order of its classes. Otherwise they are sorted by name."""
    entries: list[Entry] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)

    def label(self, name: str) -> int:
        return self.classes.setdefault(composed(name.strip()), len(self.classes))

    def entry(self, image: Path, label_file: Path, rows: Sequence[Row], split: str | None = None) -> Entry:
        split = split or self.tree.place(image.parent).split
        return Entry(image, self.tree.name_of(image), split, label_file, table(rows))

    def report(self, file: Path, message: str, line: int | None = None, fatal: bool = False) -> None:
        self.problems.append(Problem.at(file, message, line, fatal))

    @contextmanager
    def opening(self, file: Path) -> Iterator[None]:
        """Makes a file that cannot be read a fatal problem, so that one check shows them all."""
        try:
            yield
        except BadFile as error:
            self.report(file, str(error), fatal=True)
        except UnicodeDecodeError:
            self.report(file, "is not UTF-8 text; save it as UTF-8", fatal=True)
        except OSError as error:
            self.report(file, f"cannot be read ({error.strerror})", fatal=True)

    def parse_lines(
        self, file: Path, parse: Callable[[str, int], Row | None], expected: str, most: int | None = MOST_BOXES
    ) -> list[Row]:
        """`parse` gets each line that is not blank and its number, and raises ValueError if it is not as expected."""
        rows: list[Row] = []
        faults = 0
        with self.opening(file), file.open(encoding="utf-8-sig") as lines:
            for number, line in numbered(lines):
                if most and len(rows) > most:  # enough for the image to be refused
                    break
                try:
                    if row := parse(line, number):
                        rows.append(row)
                except ValueError:
                    self.report(file, f"expected {expected}, but found {line[:80]!r}", number, fatal=True)
                    if (faults := faults + 1) == MOST_FAULTS_A_FILE:
                        break
        return rows

    def paired(self, label_files: Sequence[Path], images: Sequence[Path] | None = None) -> dict[Path, Path]:
        pairs, problems = self.tree.pair(self.tree.images if images is None else images, label_files)
        self.problems += problems
        return dict(sorted(pairs.items(), key=lambda pair: str(pair[0])))

    def leave_out(self, images: Iterable[Path], reason: str) -> None:
        """Report images that are not used, in one problem for each folder that holds several."""
        images = list(images)
        examples = {image.parent: image for image in reversed(images)}
        for folder, count in Counter(image.parent for image in images).items():
            if count == 1:
                self.report(examples[folder], f"was left out: {reason}")
            else:
                self.report(folder, f"{count:,} images, such as {examples[folder].name}, were left out: {reason}")

    def forget_training(self) -> None:
        """Drop the images that are not scored, with the problems of their files."""

        def files(entries: Iterable[Entry]) -> set[str]:
            return {readable(file) for entry in entries for file in (entry.image, entry.label_file)}

        scored = [entry for entry in self.entries if entry.split not in ("train", UNSPLIT)]
        forgotten = files(self.entries) - files(scored)
        self.entries, self.problems = scored, [problem for problem in self.problems if problem.file not in forgotten]

    def require_labels(self, pairs: dict[Path, Path]) -> None:
        """For formats that have a file for every image, so that a missing one is a damaged copy."""
        labelled = {image.parent for image in pairs}
        unpaired = [image for image in self.tree.images if image not in pairs]
        self.leave_out((image for image in unpaired if image.parent not in labelled), "no labels were found")
        for image in unpaired:
            if image.parent in labelled:
                message = f"has no {image.stem}.txt of its own; an empty file marks an image without objects"
                self.report(image, message, fatal=True)


def numbered(lines: Iterable[str]) -> Iterator[tuple[int, str]]:
    """The lines that are not blank, stripped, with their numbers."""
    return ((number, text) for number, line in enumerate(lines, 1) if (text := line.strip()))


def listed(file: Path) -> list[tuple[int, str]]:
    """The entries of a file that has one on each line."""
    return list(numbered(file.read_text("utf-8-sig").splitlines()))


def enclosing(points: Sequence[float]) -> tuple[float, float, float, float]:
    """The upright box around x1, y1, x2, y2 and so on."""
    xs, ys = points[::2], points[1::2]
    if not abs(sum(points)) < np.inf:  # min and max would pass over a NaN
        raise ValueError
    return min(xs), min(ys), max(xs), max(ys)
