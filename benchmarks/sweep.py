"""What pruning saves: the same random trials with and without it, and what a trial costs beyond its own work."""

import argparse
import os
import tempfile

import aerodet
from aerodet.platform.workspace import Workspace
from benchmarks.common import hardware, markdown


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--trials", type=int, default=16)
    parser.add_argument("--minutes", type=float, default=0.5)
    parser.add_argument("--home", help="a workspace in which to keep the runs and their reports")
    arguments = parser.parse_args()
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["AERODET_HOME"] = arguments.home or scratch
        for prune in (True, False):
            options = {"trials": arguments.trials, "minutes": arguments.minutes, "settings": {"image_size": 640}}
            result = aerodet.tune("scout", arguments.data, search="random", prune=prune, **options)
            children = [
                run.info for run in Workspace().tracker.children(result.run_id) if run.info.run_name != "scout-n"
            ]
            work, best = sum(trial.seconds for trial in result.trials), result.best
            # From the first trial's start to the last one's end, in each of the places that run trials at once.
            first = min(child.start_time for child in children)
            places = min(len(os.sched_getaffinity(0)), len(children))
            held = sum(sorted(child.end_time - first for child in children)[-places:]) / 1000
            default = next(trial for trial in result.trials if trial.number == 0)
            scores = [f"{100 * (trial.ap or 0):.2f} / {100 * (trial.ap50 or 0):.1f}" for trial in (best, default)]
            rows.append(
                [
                    "ASHA" if prune else "none",
                    f"{work:.0f}",
                    f"{(held - work) / len(children):.1f}",
                    best.number,
                    *scores,
                ]
            )
    header = [
        "pruning",
        "training and scoring, s",
        "more for each trial, s",
        "winner",
        "its AP / AP50",
        "the default's",
    ]
    print(f"{hardware()}\n\n{markdown(header, rows)}")


if __name__ == "__main__":
    main()
