"""Prints the result of any pipeline."""

from typing import TYPE_CHECKING, Any

from aerodet.cli.app import percent, print_json, print_table
from aerodet.cli.scoring import print_evaluation

if TYPE_CHECKING:
    from aerodet.platform.run import Result, StudyResult, SweepResult


def print_result(result: Any, json: bool) -> None:
    from aerodet.platform.run import Result, StudyResult, SweepResult
    from aerodet.steps.scoring import Evaluation

    match result:
        case _ if json:
            print_json(result)
        case SweepResult():
            _print_sweep(result)
            _print_training(result)
        case Result():
            _print_training(result)
        case StudyResult():
            _print_study(result)
        case Evaluation():
            print_evaluation(result)
        case _:
            print(f"The run has finished: {result.link}")


def _print_sweep(result: "SweepResult") -> None:
    keys = list(dict.fromkeys(key for trial in result.trials for key in trial.params))
    rows = (
        [f"{trial.number}{' (default)' * (trial.number == 0)}", trial.state, percent(trial.ap), percent(trial.ap50)]
        + [trial.params.get(key, "-") for key in keys]
        for trial in result.trials
    )
    print()
    print_table(["trial", "state", "AP", "AP50", *keys], rows)
    print(f"\nThe sweep's report: {result.trials_report}")
    print(f"The best settings, for `aerodet run --detectors`: {result.detector_file}")


def _print_study(result: "StudyResult") -> None:
    def spread(mean: float | None, deviation: float | None) -> str:
        return percent(mean) + ("" if deviation is None else f" ± {percent(deviation)}")

    print(
        f"\n{result.title}: {result.budget}{' on generated data' * result.generated_data}, protocol {result.protocol}"
    )
    if result.overrides:
        print(f"Overridden: {'; '.join(result.overrides)}")
    print()
    rows = (
        [
            row.name,
            row.split,
            f"{row.seeds}{f' ({row.failed} failed)' * bool(row.failed)}",
            spread(row.ap50, row.ap50_spread),
            percent(row.published_ap50),
            spread(row.ap, row.ap_spread),
            f"{row.parameters:,}",
            f"{row.gflops:.1f}",
            "-" if row.latency_ms is None else f"{row.latency_ms:.1f}",
            row.note,
        ]
        for row in result.rows
    )
    print_table(["variant", "split", "seeds", "AP50", "published", "AP", "parameters", "GFLOPs", "ms", ""], rows)
    if result.published_on:
        print(f"\nThe published figures come from {result.published_on}. Less than that does not reproduce them.")
    print(f"The report: {result.report}")


def _print_training(result: "Result") -> None:
    name, champion = result.name, result.champion
    print()
    rows = ([f"{name}/{s.version}", s.detector, percent(s.ap), percent(s.ap50), s.protocol] for s in result.detectors)
    print_table(["version", "detector", "AP", "AP50", "protocol"], rows)
    origin = "" if champion in result.detectors else ", from an earlier run"
    print(
        f"\n{name}@champion is {name}/{champion.version} ({champion.detector}{origin}): AP {percent(champion.ap)}, "
        f"AP50 {percent(champion.ap50)} ({champion.protocol}){' on generated data' * result.generated_data}."
    )
    print(f"A picture of {result.detectors[0].detector}'s predictions: {result.picture}")
    print(f"The report: {result.report}")
    print("\nNext:")
    print(f"  aerodet predict {name} IMAGES --out predictions")
    print(f"  aerodet pull {name} --out {name}-model")
    if result.generated_data:
        print(f"  aerodet eval --data demo --model {name}")
        print("  aerodet run --data YOUR_DATA --minutes 10")
