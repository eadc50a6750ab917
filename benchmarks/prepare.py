"""The prepare step on many real images: the first time, on the same data again, and its peak of memory.

DATA is in VisDrone's layout. Its files are copied until there are enough, each with some bytes of its own at the end.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

from aerodet.config.request import Request
from aerodet.steps.begin import begin
from benchmarks.common import hardware, markdown

# It collects garbage and ends as a pipeline's step does, but pays for its own imports.
STEP = """
import sys
from aerodet.platform.processes import collect_garbage_rarely, exit_now
collect_garbage_rarely()
from aerodet.steps.prepare import Run, prepare
prepare(Run.at(sys.argv[1]))
exit_now()
"""


def multiply(source: Path, target: Path, images: int) -> int:
    """Returns the images' bytes."""
    total = 0
    for number, image in enumerate(islice(cycle(sorted(source.glob("*/images/*"))), images)):
        folder, stem = target / image.parents[1].name, f"{image.stem}_{number}"
        for name in ("images", "annotations"):
            (folder / name).mkdir(parents=True, exist_ok=True)
        total += (folder / "images" / f"{stem}.jpg").write_bytes(image.read_bytes() + str(number).encode())
        shutil.copyfile(image.parents[1] / "annotations" / f"{image.stem}.txt", folder / "annotations" / f"{stem}.txt")
    return total


def timed(*arguments: str) -> tuple[float, float]:
    """Seconds from the start of a process to its end, and its peak in MB."""
    began = time.perf_counter()
    process = subprocess.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{arguments} failed.")
    return time.perf_counter() - began, usage.ru_maxrss * 1024 / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("images", nargs="*", type=int, default=[6471, 64710])
    arguments = parser.parse_args()
    rows = []
    for images in arguments.images:
        with tempfile.TemporaryDirectory() as scratch:
            size = multiply(arguments.data, data := Path(scratch, "data"), images)
            os.sync()
            os.environ.update(AERODET_HOME=scratch, AERODET_STORE=f"{scratch}/store")
            os.environ["MLFLOW_TRACKING_URI"] = f"sqlite:///{scratch}/mlflow.db"
            (first, peak), (again, _) = (timed("-c", STEP, begin(Request.checked(data)).key) for _ in range(2))
            check, _ = timed("-m", "aerodet", "check", str(data))
            rows.append([f"{images:,}", *(f"{each:.1f}" for each in (size / 1e9, first, again, check)), f"{peak:.0f}"])
    header = ["images", "GB", "first, s", "again, s", "`aerodet check` after that, s", "peak MB"]
    print(f"{hardware()}\n\n{markdown(header, rows)}")


if __name__ == "__main__":
    main()
