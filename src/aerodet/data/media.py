"""The images and videos that a user wants predictions for."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from aerodet.data.tree import IMAGE_SUFFIXES, ending, walk
from aerodet.errors import UserError

VIDEO_SUFFIXES = (".avi", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".webm")


class Frame(NamedTuple):
    file: Path
    name: Path
    """Of the file, within the source."""
    number: int = 0
    """In a video, from 1."""
    pixels: np.ndarray | None = None

    @property
    def image(self) -> Path | np.ndarray:
        return self.file if self.pixels is None else self.pixels

    def output(self, suffix: str) -> Path:
        """A video's frames go into a folder of its name."""
        return self.name.with_suffix("") / f"{self.number:07}{suffix}" if self.number else self.name.with_suffix(suffix)


class Media:
    """A file, or the files in a folder and below it."""

    def __init__(self, source: Path) -> None:
        if not source.exists():
            raise UserError(f"There is no file or folder {source}.")
        root = source if source.is_dir() else source.parent
        files = ending(walk(source), *IMAGE_SUFFIXES, *VIDEO_SUFFIXES) if source.is_dir() else [source]
        if not files:
            raise UserError(f"{source} holds no images or videos.")
        self.files = [Frame(file, file.relative_to(root)) for file in files]
        self.videos = set(ending(files, *VIDEO_SUFFIXES))

    def __len__(self) -> int:
        """As the videos' headers have it."""
        return len(self.files) + sum(max(1, int(fact(video, cv2.CAP_PROP_FRAME_COUNT))) - 1 for video in self.videos)

    def __iter__(self) -> Iterator[Frame]:
        for entry in self.files:
            number = 0
            if entry.file in self.videos:
                video = cv2.VideoCapture(str(entry.file), cv2.CAP_FFMPEG)
                while (frame := video.read()[1]) is not None:
                    number += 1
                    yield entry._replace(number=number, pixels=cv2.cvtColor(frame, cv2.COLOR_BGR2RGB))
            if not number:  # an image, or a video with no frame, which then counts as unreadable
                yield entry


def fact(video: Path, which: int) -> float:
    return cv2.VideoCapture(str(video), cv2.CAP_FFMPEG).get(which)
