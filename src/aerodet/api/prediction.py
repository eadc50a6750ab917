"""Predicting on image files, into pictures or result files."""

from collections import Counter
from pathlib import Path

from pydantic import BaseModel

from aerodet.api.display import track, warn
from aerodet.api.registry import open_model
from aerodet.data.tree import DRAWN_SUFFIX, IMAGE_SUFFIXES, ending, walk
from aerodet.errors import UserError
from aerodet.evaluation.results import holds_results, write_results
from aerodet.inference.draw import draw, jpeg
from aerodet.inference.runtime import ImageError, decode

SUFFIXES = {"picture": DRAWN_SUFFIX, "visdrone": ".txt"}


class Predicted(BaseModel):
    out: Path
    images: int = 0
    detections: int = 0
    unreadable: list[Path] = []


def predict(
    model: str | Path,
    source: str | Path,
    out: str | Path,
    *,
    confidence: float | None = None,
    format: str = "picture",
) -> Predicted:
    """Write one file into `out` for the image `source`, or for each image in that folder and those below it."""
    if format not in SUFFIXES:
        raise UserError(f"There is no format {format!r}; choose {' or '.join(SUFFIXES)}.")
    if confidence is not None and not 0 <= confidence <= 1:
        raise UserError(f"The confidence runs from 0 to 1, not {confidence:g}.")
    result = Predicted(out=Path(out).expanduser().resolve())
    targets = _targets(Path(source).expanduser().absolute(), result.out, SUFFIXES[format])
    folder = open_model(model)
    predictor = folder.predictor()
    caption = "trained on generated data:" if folder.generated_data else ""

    for file, target in track(targets.items(), "Predicting"):
        try:
            image = decode(file.read_bytes())
        except (ImageError, OSError) as error:
            if len(targets) == 1:
                raise UserError(f"{file} cannot be used: {error}.") from None
            warn(f"{file} was skipped: {error}.")
            result.unreadable.append(file)
            continue
        found = predictor(image, confidence)
        target.parent.mkdir(parents=True, exist_ok=True)
        if format == "visdrone":
            write_results(target, found)
        else:
            target.write_bytes(jpeg(draw(image, found, predictor.classes, caption)))
        result.images += 1
        result.detections += len(found)
    if not result.images:
        raise UserError(f"None of the images in {source} could be read.")
    return result


def _targets(source: Path, out: Path, suffix: str) -> dict[Path, Path]:
    """Each image, and the file to write for it."""
    if not source.exists():
        raise UserError(f"There is no file or folder {source}.")
    if out.is_file():
        raise UserError(f"{out} is a file; give a folder to write into.")
    root, names = (source, _images_below(source)) if source.is_dir() else (source.parent, [Path(source.name)])
    if not names:
        raise UserError(f"{source} holds no images.")

    targets = {root / name: out / name.with_suffix(suffix) for name in names}
    for target, uses in Counter(targets.values()).items():
        if uses > 1:
            raise UserError(f"{uses} images differ only in their suffix, and would share {target}; rename them.")
        if suffix == SUFFIXES["visdrone"] and target.exists() and not holds_results(target):
            raise UserError(f"{target} is not a result file, and would be replaced; give another output folder.")
    return targets


def _images_below(folder: Path) -> list[Path]:
    return [path.relative_to(folder) for path in ending(walk(folder), *IMAGE_SUFFIXES)]
