"""Predicting on images and videos, into pictures or result files."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from aerodet.api.display import track, warn
from aerodet.api.outputs import OUTPUTS, Found
from aerodet.api.registry import open_model
from aerodet.data.media import Frame, Media
from aerodet.errors import UserError
from aerodet.inference.runtime import Detections, ImageError, Predictor, opened


class Predicted(BaseModel):
    out: Path
    engine: str
    images: int = 0
    """With the frames of videos."""
    detections: int = 0
    unreadable: list[Path] = []


def predict(
    model: str | Path,
    source: str | Path,
    out: str | Path,
    *,
    confidence: float | None = None,
    format: str = "picture",
    engine: str | None = None,
) -> Predicted:
    """Write into `out` what is found in the image or video `source`, or in each one in that folder and below it."""
    if format not in OUTPUTS:
        raise UserError(f"There is no format {format!r}; choose from {', '.join(OUTPUTS)}.")
    if confidence is not None and not 0 <= confidence <= 1:
        raise UserError(f"The confidence runs from 0 to 1, not {confidence:g}.")
    media, target = Media(Path(source).expanduser().absolute()), Path(out).expanduser().resolve()
    if target.is_file():
        raise UserError(f"{target} is a file; give a folder to write into.")
    folder = open_model(model)
    output = OUTPUTS[format](target, folder.plan.classes, "trained on generated data:" * folder.generated_data)
    output.check(media)
    predictor = folder.predictor(engine)
    result = Predicted(out=target, engine=predictor.engine.name)

    def work(predictor: Predictor, frame: Frame) -> tuple[Found, Any] | tuple[Frame, ImageError]:
        try:
            with opened(frame.image, predictor.sizing.long_side) as pixels:
                found = Found(frame, predictor.detect(pixels, confidence), pixels.width, pixels.height)
            del pixels  # drawing decodes a huge image again, smaller
            return found, output.make(found)
        except ImageError as error:
            return frame, ImageError("it is not a readable video") if frame.file in media.videos else error

    with output.writing():
        for found, made in predictor.overlapped(work, track(media, "Predicting")):
            if isinstance(found, Found):
                output.add(found, made)
                result.images += 1
                result.detections += len(found.detections)
            elif len(media.files) == 1:
                raise UserError(f"{found.file} cannot be used: {made}.")
            else:
                warn(f"{found.file} was skipped: {made}.")
                result.unreadable.append(found.file)
        if not result.images:
            raise UserError(f"None of the files in {source} could be read.")
    return result


def detect(
    predictor: Predictor, source: str | Path, confidence: float | None = None
) -> Iterator[tuple[Frame, Detections]]:
    """Each image or frame of a file or folder, with what is found in it. An unreadable file is reported and skipped."""

    def work(predictor: Predictor, frame: Frame) -> tuple[Frame, Detections] | None:
        try:
            return frame, predictor(frame.image, confidence)
        except ImageError as error:
            warn(f"{frame.file} was skipped: {error}.")
            return None

    return filter(None, predictor.overlapped(work, Media(Path(source).expanduser().absolute())))
