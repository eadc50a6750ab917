"""Everything that needs a GPU, in under 10 minutes and with only the core: tests, speed beside the peer, data wait.

yolo11n and scout-n have about equal arithmetic. The status is 1 if a test fails or a target is missed.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from aerodet.data.source import Reader
from benchmarks.accuracy import measure
from benchmarks.common import DEVICE, RESULTS, hardware, markdown

LEAST_RATIO = 3
MOST_WAIT = 0.05
TEST_FILES = [f"tests/training/test_{name}.py" for name in ("cuda", "feed", "trainer")]
TESTS = [sys.executable, "-m", "pytest", "--quiet", *TEST_FILES, "-k", "cuda"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--minutes", type=float, default=1, help="of each training")
    arguments = parser.parse_args()
    RESULTS.mkdir(exist_ok=True)
    tested = subprocess.run(TESTS, cwd=Path(__file__).parents[1], check=False).returncode == 0

    minutes, rows = arguments.minutes, []
    with tempfile.TemporaryDirectory() as scratch:
        data = Reader(Path(scratch)).read(arguments.data)
        for run in (f"yolo11n:{minutes}", f"scout-n:{minutes}", f"scout-n:{minutes}:train.cuda_graphs=true"):
            rows.append(measure(run, data, Path(tempfile.mkdtemp(dir=scratch))))
    peer, default, _ = rows
    cells = (
        [
            row.label,
            f"{row.pixels_a_second / 1e6:.1f}",
            f"{row.pixels_a_second / peer.pixels_a_second:.1f}",
            "-" if row.data_wait is None else f"{row.data_wait:.1%}",
            f"{100 * row.score.ap50:.1f}",
        ]
        for row in rows
    )
    print(f"{hardware()}\n\n{markdown(['trainer', 'megapixels/s', 'times the peer', 'data wait', 'AP50'], cells)}")

    targets = {
        "there is a GPU": DEVICE.type == "cuda",
        "the CUDA tests pass": tested,
        f"{LEAST_RATIO} times the peer's pixels a second": default.pixels_a_second
        >= LEAST_RATIO * peer.pixels_a_second,
        f"data wait under {MOST_WAIT:.0%}": (default.data_wait or 0) < MOST_WAIT,
    }
    if missed := [target for target, met in targets.items() if not met]:
        raise SystemExit(f"Not met: {'; '.join(missed)}.")


if __name__ == "__main__":
    main()
