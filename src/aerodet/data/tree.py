"""The files of a source, and what their names say: which split they are in, and which belong together."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path, PurePath
from typing import NamedTuple

from aerodet.data.dataset import UNSPLIT, Problem

IMAGE_SUFFIXES = (".bmp", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp")
DRAWN_SUFFIX, DRAWN_VIDEO_SUFFIX = ".boxes.jpg", ".boxes.mp4"
"""Of the pictures that `predict` writes, so that they neither replace an original nor pass for one."""

_SPLIT_WORDS = {
    "train": ("train", "training", "trainval", "trainset"),
    "val": ("val", "valid", "validation", "valset"),
    "test": ("test", "testing", "testset"),
}
_CONTAINER = re.compile(r"(jpeg)?im(a?ge?)s?|labels?|labeltxt.*|annotations?|annfiles|data|obj", re.IGNORECASE)


def visible(name: str) -> bool:
    """False for what operating systems and aerodet itself leave beside users' files."""
    return not name.startswith((".", "__MACOSX")) and not name.endswith((DRAWN_SUFFIX, DRAWN_VIDEO_SUFFIX))


def walk(folder: Path, above: frozenset[Path] = frozenset()) -> Iterator[Path]:
    """The visible files at any depth, in order. Links are followed, except back up."""
    if (real := folder.resolve()) in above:
        return
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        if visible(entry.name):
            yield from walk(folder / entry.name, above | {real}) if entry.is_dir() else [folder / entry.name]


def ending(files: Iterable[Path], *suffixes: str) -> list[Path]:
    return [file for file in files if file.name.lower().endswith(suffixes)]


def composed(name: str) -> str:
    """macOS spells an accent as two characters, and label files spell it as one."""
    return unicodedata.normalize("NFC", name)


def written_path(text: str) -> PurePath:
    """A path as a label file gives it, perhaps on Windows."""
    return PurePath(composed(text.strip().replace("\\", "/")))


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", name.lower())


@cache
def split_named(name: str) -> str:
    """The split that a name such as `valid`, `val2017` or `VisDrone2019-DET-test-dev` stands for."""
    splits = [split for split, words in _SPLIT_WORDS.items() if set(words) & set(_words(name))]
    return splits[0] if len(splits) == 1 else UNSPLIT


class Place(NamedTuple):
    split: str
    folders: tuple[str, ...]
    """Those that tell images apart, unlike `images` or `train`."""


@dataclass(frozen=True)
class Tree:
    root: Path
    chosen: Path | None = None
    """The label file that the user gave in place of a folder."""
    confined: bool = False
    """Whether it came from elsewhere, so that its label files must not point at this machine's other files."""

    @cached_property
    def files(self) -> list[Path]:
        return list(walk(self.root))

    @cached_property
    def images(self) -> list[Path]:
        return ending(self.files, *IMAGE_SUFFIXES)

    @cached_property
    def by_composed_path(self) -> dict[Path, Path]:
        """Each file and folder, under the spelling that label files use."""
        paths = {*self.files, *(file.parent for file in self.files)}
        return {self.root / composed(str(path.relative_to(self.root))): path for path in paths}

    @cached_property
    def place(self) -> Callable[[Path], Place]:
        """What a folder's path says of the files in it."""
        # Folders such as `test_flights` hold whole data sets, so the root names a split only by its last word.
        last_word = [word for word in _words(self.root.name) if word != "dev"][-1:]
        of_root = split_named("".join(last_word))

        @cache
        def place(folder: Path) -> Place:
            parts = folder.relative_to(self.root).parts if folder.is_relative_to(self.root) else folder.parts[-2:]
            split = next(filter(None, map(split_named, reversed(parts))), of_root)
            plain = (part for part in parts if not split_named(part) and not _CONTAINER.fullmatch(part))
            return Place(split, tuple(map(composed, plain)))

        return place

    def name_of(self, image: Path) -> str:
        return "/".join([*self.place(image.parent).folders, composed(image.name)])

    def under(self, pattern: str, suffix: str) -> list[Path]:
        """The files with this suffix below a folder whose name matches."""
        matches = cache(
            lambda folder: any(re.fullmatch(pattern, part, re.I) for part in folder.relative_to(self.root).parts)
        )
        return [file for file in ending(self.files, suffix) if matches(file.parent)]

    def pair(self, images: Sequence[Path], label_files: Sequence[Path]) -> tuple[dict[Path, Path], list[Problem]]:
        """Each image's label file: the one with its stem in the same place, or failing that, in the same split."""
        pairs: dict[Path, Path] = {}
        problems = []
        for depth in (2, 1):
            groups: dict[tuple, tuple[list[Path], list[Path]]] = defaultdict(lambda: ([], []))
            for side, files in enumerate([images, label_files]):
                for file in files:
                    groups[self.place(file.parent)[:depth], composed(file.stem)][side].append(file)
            images, label_files = [], []
            for alike, labels in groups.values():
                if len(alike) == len(labels) == 1:
                    pairs[alike[0]] = labels[0]
                elif alike and labels:
                    first, second, *_ = max(alike, labels, key=len)
                    message = f"has the same stem as {second}, so labels cannot be told apart; keep one of them"
                    problems.append(Problem.at(first, message, fatal=True))
                else:
                    images += alike
                    label_files += labels
        return pairs, problems + [Problem.at(file, "has no image and was left out") for file in label_files]
