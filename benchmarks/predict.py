"""From JPEG files to boxes in a warm process: each model on each engine, with its AP50, and the peer beside them.

Models are folders, such as those that benchmarks.accuracy keeps; a .pt file is the peer's.
"""

import argparse
import shutil
import tempfile
import time
from collections.abc import Iterator, Sequence
from itertools import cycle, islice
from pathlib import Path

import aerodet
from aerodet.data.dataset import Dataset
from aerodet.data.source import Reader
from aerodet.evaluation.predictions import predict_samples
from aerodet.evaluation.protocols import score
from aerodet.inference.folder import ModelFolder
from aerodet.inference.runtime import Predictor
from benchmarks import peer
from benchmarks.common import hardware, markdown

CONFIDENCE = 0.25
SECONDS = 4


def images_a_second(predictor: Predictor, files: Sequence[Path]) -> float:
    """Over about `SECONDS`, on images spread through the set."""

    def rate(count: int) -> float:
        chosen = list(islice(cycle(files[:: max(1, len(files) // count)]), count))
        began = time.perf_counter()
        list(predictor.stream(chosen, CONFIDENCE))
        return count / (time.perf_counter() - began)

    rate(2)  # compiles the graph
    return rate(max(4, 2 * round(rate(2) * SECONDS / 2)))


def predictors(model: ModelFolder, source: str, scratch: Path, int8: bool) -> Iterator[tuple[str, Predictor]]:
    yield "folded, eager PyTorch (fp32)", model.in_pytorch()
    yield (default := model.predictor()).engine.name, default
    if int8:
        yield (
            "INT8 export",
            aerodet.load(aerodet.export(model.path, scratch, format="int8", data=source, most_loss=1).path),
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("models", nargs="+", type=Path)
    parser.add_argument("--int8", action="store_true", help="also each model's INT8 export")
    parser.add_argument("--scored", type=int, default=10**9, help="score on at most so many val images")
    arguments = parser.parse_args()
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        data: Dataset = Reader(Path(scratch), only_for=("val",)).read(arguments.data)
        val = data.split("val")
        files, scored = [sample.location.path for sample in val], val[:: -(-len(val) // arguments.scored)]
        for path in arguments.models:
            folder = Path(tempfile.mkdtemp(dir=scratch))
            if path.suffix == ".pt":
                shutil.copy(path, folder / "weights.pt")
                rates = peer.run(
                    "peer_predict_program.py", {"files": list(map(str, files)), "folder": str(files[0].parent)}, folder
                )
                rows += [["Ultralytics yolo11n", "640", name, f"{rate:.2f}", "-"] for name, rate in rates.items()]
                continue
            model = ModelFolder.open(path)
            for name, predictor in predictors(model, arguments.data, folder, arguments.int8):
                ap50 = score(scored, list(predict_samples(predictor, scored, data.classes)), data.classes).ap50
                figures = f"{images_a_second(predictor, files):.2f}", f"{100 * ap50:.2f}"
                rows.append([model.plan.detector.name, str(model.plan.image_size), name, *figures])
    print(f"{hardware()}\n\n{markdown(['model', 'size', 'engine', 'images/s', f'AP50 on {len(scored)} images'], rows)}")


if __name__ == "__main__":
    main()
