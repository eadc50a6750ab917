"""Scoring a model, or any tool's result files, on a split of a data set."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import cast, get_args

import numpy as np

from aerodet.api.display import track, warn
from aerodet.api.registry import open_model
from aerodet.data.dataset import Sample
from aerodet.data.ingest import files_in
from aerodet.data.source import default_split, read_source
from aerodet.data.visdrone import read_results
from aerodet.errors import UserError
from aerodet.evaluation.predictions import predict_samples
from aerodet.evaluation.protocols import Protocol, Score, score
from aerodet.inference.runtime import Detections


def evaluate(
    data: str | Path,
    *,
    model: str | Path | None = None,
    predictions: str | Path | None = None,
    split: str | None = None,
    protocol: str = "coco500",
) -> Score:
    """Score a model or a folder of VisDrone result files. The split defaults to val, or to the only one there is."""
    if (model is None) == (predictions is None):
        raise UserError("Give either a model or predictions to score.")
    if protocol not in get_args(Protocol):
        raise UserError(f"There is no protocol {protocol!r}; choose {' or '.join(get_args(Protocol))}.")
    split = split or default_split(data)
    folder = None if model is None else open_model(model)
    with tempfile.TemporaryDirectory() as scratch:
        dataset = read_source(data, Path(scratch), only=split)
        samples = dataset.split(split)
        for problem in dataset.problems:
            warn(f"{problem}.")
        if folder is None:
            found = _read_results(Path(str(predictions)).expanduser(), samples)
        else:
            trained_on = folder.trained_on()
            if seen := sum(sample.digest in trained_on for sample in samples):
                warn(f"The model was trained on {seen:,} of these {len(samples):,} images.")
            found = list(predict_samples(folder.predictor(), track(samples, "Predicting"), dataset.classes))
    return score(samples, found, dataset.classes, cast(Protocol, protocol))


def _read_results(folder: Path, samples: Sequence[Sample]) -> list[Detections]:
    if not folder.is_dir():
        raise UserError(f"There is no folder {folder} of VisDrone result files.")
    files = {path.stem: path for path in files_in(folder, {".txt"})}
    stems = [Path(sample.name).stem for sample in samples]
    matched = len(files.keys() & stems)
    if not matched:
        raise UserError(f"No file in {folder} is named after an image of this split, such as {stems[0]}.txt.")
    if matched < len(stems):
        warn(f"{len(stems) - matched:,} of the {len(stems):,} images have no result file, and count as missed.")
    if matched < len(files):
        warn(f"{len(files) - matched:,} result files match no image of this split, and were left out.")
    nothing = Detections(np.empty((0, 4)), np.empty(0), np.empty(0, np.int64))
    return [read_results(files[stem]) if stem in files else nothing for stem in stems]
